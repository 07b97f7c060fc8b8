"""Finding instances among millions. Each filter has an index, and nothing counts or sorts them all."""

from collections import defaultdict
from dataclasses import dataclass, replace

from django.db.models import Case, Count, F, Q, QuerySet, When

from orchestrator import catalog
from orchestrator.catalog.models import Kind, Version
from orchestrator.processes import causes
from orchestrator.processes.models import Instance, State
from orchestrator.processes.narration import name_in

PAGE_SIZE = 50
COUNT_MAX = 10_000


@dataclass(frozen=True)
class Filter:
    process: str = ""
    state: str = ""
    business_key: str = ""
    incident: bool = False
    cause: int | None = None
    """An incident, standing for all with its cause."""
    before: int | None = None

    @property
    def picks_few(self) -> bool:
        return bool(self.business_key or self.incident or self.cause)

    def sifted(self, found: QuerySet[Instance]) -> tuple[QuerySet[Instance], bool]:
        """Those that meet the further conditions of a subclass, and whether they are known to be few."""
        return found, self.picks_few


def matching(wanted: Filter) -> QuerySet[Instance]:
    """The newest first."""
    found = Instance.objects.defer("snapshot").order_by("-id")
    if wanted.before:
        found = found.filter(id__lt=wanted.before)
    if wanted.business_key:
        found = found.filter(business_key=wanted.business_key)
    if wanted.incident or wanted.cause:
        incidents = causes.alike(wanted.cause) if wanted.cause else causes.open_incidents()
        found = found.filter(id__in=incidents.values("instance"))
    found, are_few = wanted.sifted(found)
    if are_few:
        # The other columns are hidden from the planner, which would walk their indexes instead.
        found = found.filter(opaque(process=wanted.process)) if wanted.process else found
        return (found.filter(opaque(state=wanted.state)) if wanted.state else found).order_by((F("id") + 0).desc())
    if wanted.process:
        found = found.filter(process=wanted.process)
    if wanted.state == State.ACTIVE:
        return found.filter(ended_at=None)
    return found.filter(state=wanted.state) if wanted.state else found


def newest(wanted: Filter, count: int) -> list[Instance]:
    if wanted.process or wanted.picks_few or wanted.state not in (State.ACTIVE, State.CANCELLED):
        return list(matching(wanted)[:count])
    # The indexes of these states begin with the process. Asked for all at once, a planner walks the whole table.
    keys = Version.objects.filter(kind=Kind.PROCESS).values_list("key", flat=True).distinct()
    ids = [id for key in keys for id in matching(replace(wanted, process=key)).values_list("id", flat=True)[:count]]
    return list(matching(Filter()).filter(id__in=sorted(ids)[-count:]))


def opaque(**values: str) -> Case:
    """A planner takes it that half of the rows pass."""
    return Case(When(Q(**values), then=True), default=False)


@dataclass(frozen=True)
class Row:
    instance: Instance
    version: Version
    incident_at: list[str]

    @property
    def end(self) -> str:
        return name_in(self.version, self.instance.end_element) if self.instance.end_element else ""


def read_page(wanted: Filter) -> tuple[list[Row], int | None]:
    """With the `before` of the next page, if there is one."""
    found = newest(wanted, PAGE_SIZE + 1)
    shown = found[:PAGE_SIZE]
    stopped = defaultdict(list)
    incidents = causes.open_incidents().filter(root__in={instance.tree for instance in shown})
    for instance, element in incidents.values_list("instance", "element").distinct():
        stopped[instance].append(element)
    version = catalog.current().version
    rows = [Row(i, version(i.version_id), [name_in(version(i.version_id), e) for e in stopped[i.id]]) for i in shown]
    return rows, shown[-1].id if len(found) > PAGE_SIZE else None


@dataclass(frozen=True)
class Tally:
    """Counts of instances stop just past COUNT_MAX."""

    version: Version
    active: int
    started: int
    incidents: int
    latest: Instance | None


def tallies() -> list[Tally]:
    by_process = causes.open_incidents().values_list("instance__process").annotate(Count("id"))
    incidents = dict(by_process)
    return [
        Tally(
            version,
            active=count(Filter(version.key, State.ACTIVE)),
            started=count(Filter(version.key)),
            incidents=incidents.get(version.key, 0),
            latest=matching(Filter(version.key)).first(),
        )
        for version in catalog.live(Kind.PROCESS)
    ]


def count(wanted: Filter) -> int:
    return matching(wanted).values("id")[: COUNT_MAX + 1].count()
