"""Choosing how to meet several conditions at once. Planners cannot: their statistics mix the values of all variables."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from orchestrator.processes.models import Instance

FEW = 10_000
# With this many hits among so many instances, a walk from the newest soon fills a page.
SAMPLE, HITS_MIN = 5000, 15


@dataclass(frozen=True)
class Sieve:
    """Rows that each name an instance which meets one condition."""

    rows: QuerySet[Any]
    is_indexed: bool = True


class First(Subquery):
    """Read in full before the query around it, which is then planned for a handful of rows."""

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="(SELECT unnest(ARRAY(%(subquery)s)))")


def through(sieves: list[Sieve], few: QuerySet[Any] | None, column: str = "id") -> Q:
    """`few` is from `few_through`, and `column` holds the id of the instance."""
    tests = [Exists(sieve.rows.filter(instance=OuterRef(column))) for sieve in sieves if sieve.rows is not few]
    return Q(*tests) if few is None else Q((f"{column}__in", First(few.values("instance"))), *tests)


def few_through(sieves: list[Sieve], before: int | None = None) -> QuerySet[Any] | None:
    """Rows that name few instances, among them all that pass. None if many pass."""
    finest, fewest = None, FEW
    for sieve in sieves:
        if sieve.is_indexed and (size := sieve.rows.values("instance")[:fewest].count()) < fewest:
            finest, fewest = sieve.rows, size
    if finest is not None or not sieves or are_dense(sieves, before):
        return finest
    return sieves[0].rows.filter(*(Q(instance__in=sieve.rows.values("instance")) for sieve in sieves[1:]))


def are_dense(sieves: list[Sieve], before: int | None) -> bool:
    ids = Instance.objects.order_by("-id").values("id")
    sample = (ids.filter(id__lt=before) if before else ids)[:SAMPLE]
    return Instance.objects.filter(through(sieves, None), id__in=First(sample))[:HITS_MIN].count() == HITS_MIN
