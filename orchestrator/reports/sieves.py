"""Choosing how to meet several conditions at once. A planner cannot, as its statistics mix all variables."""

from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Exists, F, Max, OuterRef, Q, QuerySet, Subquery

from orchestrator.processes.models import Instance

FEW = 10_000
# With this many hits among so many instances, a walk from the newest soon fills a page.
SAMPLE, HITS_MIN = 5000, 15


@dataclass(frozen=True)
class Sieve:
    """Rows that each name an instance which meets one condition."""

    rows: QuerySet[Any]
    is_indexed: bool = True

    @property
    def instances(self) -> QuerySet[Any]:
        return self.rows.values_list("instance", flat=True)

    def since(self, first: int) -> "Sieve":
        """An index of values cannot pick out a stretch of instances, so it is not asked how few these are."""
        return Sieve(self.rows.filter(instance__gte=first), is_indexed=False)


class First(Subquery):
    """Read in full before the query around it, which is then planned for a handful of rows."""

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        sql, parameters = self.as_sql(compiler, connection)
        return f"(SELECT unnest(ARRAY{sql}))", parameters


def through(sieves: list[Sieve], column: str = "id", before: int | None = None) -> tuple[Q, bool]:
    """The condition on a column of instances' ids, and whether few meet it. `before` is where a walk would begin."""
    if finest := finest_of(sieves):
        others = [sieve for sieve in sieves if sieve is not finest]
        return Q((f"{column}__in", First(finest.instances))) & each_of(others, column), True
    if not sieves or are_dense(sieves, before):
        return each_of(sieves, column), False
    # Each lets many through. So either few pass them all, or those that do are old, and a walk can begin there.
    common = sieves[0].instances.filter(*(Q(instance__in=sieve.instances) for sieve in sieves[1:]))
    if len(ids := list(common[:FEW])) < FEW:
        return Q((f"{column}__in", ids)), True
    newest = common.aggregate(newest=Max(F("instance") + 0, output_field=BigIntegerField()))["newest"] or 0
    return Q((f"{column}__lte", newest)) & each_of(sieves, column, newest), False


def finest_of(sieves: list[Sieve]) -> Sieve | None:
    """The one that lets fewest through, if those are few."""
    finest, fewest = None, FEW
    for sieve in sieves:
        if sieve.is_indexed and (size := sieve.instances[:fewest].count()) < fewest:
            finest, fewest = sieve, size
    return finest


def each_of(sieves: list[Sieve], column: str = "id", up_to: int | None = None) -> Q:
    bound = Q() if up_to is None else Q(instance__lte=up_to)
    return Q(*(Exists(sieve.rows.filter(bound, instance=OuterRef(column))) for sieve in sieves))


def are_dense(sieves: list[Sieve], before: int | None) -> bool:
    ids = Instance.objects.order_by("-id").values("id")
    sample = (ids.filter(id__lt=before) if before else ids)[:SAMPLE]
    return Instance.objects.filter(each_of(sieves), id__in=First(sample))[:HITS_MIN].count() == HITS_MIN
