"""Finding instances by where they are, where they have been, and what their variables hold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Q, QuerySet
from django.db.models import Value as Text
from django.db.models.functions import StrIndex

from bpmn.feel import Value
from orchestrator import clock
from orchestrator.processes import listing
from orchestrator.processes.causes import open_incidents
from orchestrator.processes.listing import Filter
from orchestrator.processes.models import Instance, Job, Timer
from orchestrator.reports.conditions import Condition, check_searchable, may_hold
from orchestrator.reports.cycles import ended_in
from orchestrator.reports.figures import versions_of
from orchestrator.reports.following import freshen
from orchestrator.reports.models import Path, Stay, Trace
from orchestrator.reports.periods import Period, to_ms
from orchestrator.reports.sieves import Sieve, each_of, finest_of, through

# How many of the newest instances a first page looks at, where no index narrows its conditions.
FIRST_LOOK = 50_000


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
    started_since: datetime | None = None
    started_until: datetime | None = None
    topic: str = ""
    """Of a job that it has, other than in an incident."""
    late: bool = False
    """It has a timer that is due."""
    suspended: bool = False
    first: int | None = None
    """The id of the oldest instance to look at."""

    def sifted(self, found: QuerySet[Instance]) -> tuple[QuerySet[Instance], bool]:
        sieves = [sieve.since(self.first) if self.first else sieve for sieve in sieves_of(self)]
        test, are_few = (each_of(sieves), True) if self.picks_few else through(sieves, before=self.before)
        found = found.filter(id__gte=self.first) if self.first and not are_few else found
        return found.filter(test, Q(suspended=True) if self.suspended else Q()), are_few


@dataclass(frozen=True)
class Page:
    rows: list[listing.Row]
    older: int | None
    """The `before` of the next page."""
    is_partial: bool
    """It has room for more, but has not looked at the instances before `older`."""


def read_page(wanted: Search) -> Page:
    """Proving that nothing matches can mean reading every value of a variable. A first page leaves that to the next."""
    first = None
    if wanted.conditions and not (wanted.before or wanted.picks_few):
        first = first_to_look_at(wanted)
    rows, older = listing.read_page(replace(wanted, first=first))
    return Page(rows, older or first, is_partial=bool(first and not older))


def first_to_look_at(wanted: Search) -> int | None:
    newest = listing.matching(Filter(wanted.process)).values_list("id", flat=True)
    edge = list(newest[FIRST_LOOK - 1 : FIRST_LOOK + 1])
    return edge[0] if len(edge) == 2 and not finest_of(sieves_of(wanted)) else None


def narrowed(comparisons: Iterable[tuple[str, str, Value]], column: str) -> Q:
    """Leaves out instances that cannot meet these. While the index is behind, it leaves out none."""
    sieves = [Sieve(terms) for comparison in comparisons if (terms := may_hold(*comparison)) is not None]
    return through(sieves, column)[0] if sieves and freshen() else Q()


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
        paths = paths.alias(place=StrIndex("elements", Text(f" {wanted.passed} "))).filter(place__gt=0)
        sieves.append(Sieve(Trace.objects.filter(path__in=paths)))
    if wanted.path:
        sieves.append(Sieve(Trace.objects.filter(path=wanted.path)))
    if wanted.topic:
        sieves.append(Sieve(Job.objects.filter(topic=wanted.topic).exclude(available_at=None)))
    if wanted.late:
        sieves.append(Sieve(Timer.objects.filter(due__lte=clock.now())))
    if wanted.started_since or wanted.started_until:
        bounds = {"started_ms__gte": wanted.started_since, "started_ms__lt": wanted.started_until}
        started = Trace.objects.filter(**{lookup: to_ms(bound) for lookup, bound in bounds.items() if bound})
        sieves.append(Sieve(started, is_indexed=False))
    if wanted.ended:
        sieves.append(Sieve(ended_in(versions, wanted.ended)))
    elif wanted.version:
        sieves.append(Sieve(Trace.objects.filter(version=wanted.version)))
    return sieves
