"""Finding instances by where they are, where they have been, and what their variables hold."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import StrIndex

from orchestrator.processes.causes import open_incidents
from orchestrator.processes.listing import Filter
from orchestrator.processes.models import Instance
from orchestrator.reports.conditions import Condition, check_searchable
from orchestrator.reports.cycles import ended_in
from orchestrator.reports.figures import versions_of
from orchestrator.reports.models import Path, Stay, Trace
from orchestrator.reports.periods import Period

FEW = 10_000


@dataclass(frozen=True)
class Search(Filter):
    """For the functions of `processes.listing`. It reads the reports' indexes, so call `following.freshen` first."""

    version: int | None = None
    """The id of one."""
    at: str = ""
    """An element where it has a token now or, with `incident`, an incident."""
    passed: str = ""
    """An element that it has reached."""
    path: int | None = None
    ended: Period | None = None
    conditions: tuple[Condition, ...] = ()

    def sifted(self, found: QuerySet[Instance]) -> tuple[QuerySet[Instance], bool]:
        sieves = sieves_of(self)
        finest = None if self.picks_few else finest_of(sieves)
        for sieve in sieves:
            found = found.filter(sieve.as_test if sieve.is_indexed and sieve is not finest else sieve.as_source)
        return found, self.picks_few or finest is not None


@dataclass(frozen=True)
class Sieve:
    """Rows that each name an instance which meets one part of a filter."""

    rows: QuerySet[Any]
    is_indexed: bool = True

    @property
    def as_source(self) -> Q:
        return Q(id__in=self.rows.values("instance"))

    @property
    def as_test(self) -> Q:
        return Q(Exists(self.rows.filter(instance=OuterRef("id"))))


def sieves_of(wanted: Search) -> list[Sieve]:
    versions = [wanted.version] if wanted.version else versions_of(wanted.process)
    check_searchable(wanted.conditions, versions_of())
    sieves = [Sieve(condition.terms(), condition.operator not in ("~", "!=")) for condition in wanted.conditions]
    if wanted.at and wanted.incident:
        sieves.append(Sieve(open_incidents().filter(element=wanted.at), is_indexed=False))
    elif wanted.at:
        sieves.append(Sieve(Stay.objects.filter(version__in=versions, element=wanted.at)))
    if wanted.passed:
        paths = Path.objects.filter(process=wanted.process) if wanted.process else Path.objects.all()
        # Not `contains`, which ignores letter case on SQLite.
        paths = paths.alias(place=StrIndex("elements", Value(f" {wanted.passed} "))).filter(place__gt=0)
        sieves.append(Sieve(Trace.objects.filter(path__in=paths)))
    if wanted.path:
        sieves.append(Sieve(Trace.objects.filter(path=wanted.path)))
    if wanted.ended:
        sieves.append(Sieve(ended_in(versions, wanted.ended)))
    elif wanted.version:
        sieves.append(Sieve(Trace.objects.filter(version=wanted.version)))
    return sieves


def finest_of(sieves: list[Sieve]) -> Sieve | None:
    """One that lets few through. Planners cannot tell, as their statistics mix the values of all variables."""
    finest, fewest = None, FEW
    for sieve in sieves:
        if sieve.is_indexed and (size := sieve.rows.values("instance")[:fewest].count()) < fewest:
            finest, fewest = sieve, size
    return finest
