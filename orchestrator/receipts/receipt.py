"""A receipt, and the ways to come by one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bpmn.engine.effects import MessageSent, VariablesChanged
from bpmn.errors import NotFound
from bpmn.feel import Variables
from orchestrator import catalog, events
from orchestrator.cases.case import open_case
from orchestrator.catalog.models import Version
from orchestrator.events import stored
from orchestrator.events.declared import publications
from orchestrator.events.models import Event as EventRow
from orchestrator.monitors.causes import alerts_for
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import history, standing
from orchestrator.processes.alerts import Alert
from orchestrator.processes.models import HeldMessage, Instance
from orchestrator.processes.narration import Entry, Story, name_in
from orchestrator.receipts.cases import CaseOutcome, Tree, candidates
from orchestrator.receipts.parts import Part, context_in, parts_of, position_in
from orchestrator.rules import Event
from orchestrator.rules.rule_file import Publication
from orchestrator.rules.times import DEFAULT_ZONE

ANALYSTS = Role.DESIGNER, Role.SERVICE
PARTS_MAX, STEPS_MAX, CALLED_MAX = 100, 200, 10
Fate = Literal["logged", "erased", "expired"]


@dataclass(frozen=True)
class Way:
    """The path of one instance on one version of its diagram."""

    version: Version
    leg: history.Leg

    @property
    def passed(self) -> list[tuple[str, str]]:
        return [(id, name_in(self.version, id)) for id in self.leg.path.completed]


@dataclass(frozen=True)
class Run:
    """What one root instance computed and decided."""

    tree: Tree

    @property
    def version(self) -> Version:
        return catalog.current().version(self.tree.instance.version_id)

    @cached_property
    def all_parts(self) -> list[Part]:
        return parts_of(self.tree.instance.id, self.tree.acts)

    @property
    def parts(self) -> list[Part]:
        return self.all_parts[-PARTS_MAX:]

    @cached_property
    def ways(self) -> list[Way]:
        """One whose version has been removed is left out."""
        called = Instance.objects.filter(root=self.tree.instance).defer("snapshot").order_by("id")[:CALLED_MAX]
        ways = []
        for instance in (self.tree.instance, *called):
            for leg in history.legs_in(self.tree.steps, instance.version_id, instance.call):
                with suppress(NotFound):
                    ways.append(Way(catalog.current().version(leg.version), leg))
        return ways

    @property
    def entries(self) -> list[Entry]:
        """The oldest first. Their remarks and changes may hold what a person typed."""
        return Story(self.tree.instance, self.tree.steps).latest(STEPS_MAX)[::-1]

    @property
    def event_copy(self) -> Variables:
        """The first that it was given."""
        facts = (fact for step in self.tree.steps for fact in step.facts if isinstance(fact, VariablesChanged))
        return next((context_in(fact.variables, "event") for fact in facts if position_in(fact.variables)), {})


@dataclass(frozen=True)
class Receipt:
    position: int | None
    """Of its event, if it has one."""
    fate: Fate | None
    logged: Event | None
    runs: list[Run]
    cases: list[CaseOutcome]

    @cached_property
    def event(self) -> Variables | None:
        """As the process was told it, which outlasts the log's."""
        copies = (copy for run in self.runs if (copy := run.event_copy).get("position") == self.position)
        return next(copies, None) or (self.logged.as_variables(DEFAULT_ZONE) if self.logged else None)

    @cached_property
    def origin(self) -> Alert | None:
        """Which rule derived the event, and from what."""
        found = alerts_for([self.logged.position], DEFAULT_ZONE).get(self.logged.position) if self.logged else None
        return Alert(0, found, closed=False) if found else None

    @property
    def absence(self) -> str:
        """Why there is no decision to show."""
        if self.fate == "erased":
            return "the event that was decided on has been erased, and its receipt with it"
        if self.runs or self.cases:
            return ""
        if self.logged is None:
            return "this event and its decision have passed their retention periods"
        if HeldMessage.objects.filter(event=self.position).exists():
            return "this event's message is held, so nothing has been decided yet"
        if not any(isinstance(route, Publication) for route in publications().get(self.logged.type, ())):
            return f"no process is told of a {self.logged.type}"
        return "no instance has this event: it was loaded as history, or its instance has expired or was erased"


def events_with_id(id: str, by: Actor, type: str = "") -> list[tuple[str, int]]:
    """The type and position of each: an id is unique only within a type."""
    by.require(*ANALYSTS)
    types = [type] if type else list(events.event_types())
    if not (id + type).isprintable():
        return []
    return list(EventRow.objects.filter(type__in=types, event_id=id).order_by("type").values_list("type", "position"))


def of_event(position: int, by: Actor) -> Receipt:
    by.require(*ANALYSTS)
    receipt = assembled(position, started_by(position), by)
    if receipt.fate == "expired" and not receipt.runs:
        raise NotFound(f"there is no event at position {position}; it may have passed its retention period")
    return receipt


def of_instance(id: int, by: Actor) -> Receipt:
    by.require(*ANALYSTS)
    instance = standing.find_instance(id)
    return of_root(instance.root or instance, by)


def of_case(task: int, alert: int | None, by: Actor) -> Receipt:
    """Through a task that the actor may see: of one alert, or of what the case's own process decided."""
    by.require(Role.HANDLER, Role.LEAD)
    case = open_case(task, by)
    if alert is None:
        return of_root(case.task.root, by)
    if not (found := case.alerts and case.alerts.numbered(alert)):
        raise NotFound(f"this case has no alert {alert}")
    if found.position is None:
        return of_root(case.task.root, by)
    return assembled(found.position, started_by(found.position), by, [case.task.root])


def of_root(root: Instance, by: Actor) -> Receipt:
    """If it is a case, then with the answers to all its alerts."""
    receipt = assembled(root.event, [root], by)
    cases = [CaseOutcome(case.tree) if case.tree.instance == root else case for case in receipt.cases]
    return replace(receipt, cases=cases)


def started_by(position: int) -> list[Instance]:
    return sorted(Instance.objects.filter(event=position).defer("snapshot"), key=lambda instance: instance.id)


def assembled(position: int | None, roots: list[Instance], by: Actor, cases: Iterable[Instance] = ()) -> Receipt:
    runs = [Run(Tree(root, by)) for root in roots]
    read = [found for run in runs for part in run.parts if (found := position_in(part.act.seen))]
    position = position or next(iter(read), None)
    # An instance that the event did not start outlives its erasure, and has a copy in which only a name is blotted.
    if EventRow.objects.filter(position__in={position or 0, *read}, time_us=None).exists():
        return Receipt(position, "erased", None, [], [])
    logged = next(iter(stored.at_positions([position])), None) if position else None
    own = [CaseOutcome(run.tree, position=position) for run in runs if run.tree.tasks]
    fate: Fate | None = "logged" if logged else "expired" if position else None
    return Receipt(position, fate, logged, runs, [*own, *reached(position, logged, runs, by, cases)])


def reached(
    position: int | None, logged: Event | None, runs: list[Run], by: Actor, known: Iterable[Instance]
) -> Iterator[CaseOutcome]:
    """The other instances with human work that the event, or a message from one of the runs, came to."""
    steps = [step for run in runs for step in run.tree.steps]
    sent = [(step, fact) for step in steps for fact in step.facts if isinstance(fact, MessageSent)][:CALLED_MAX]
    found = [*known, *(root for step, fact in sent for root in candidates(fact.key, step.at))]
    for route in publications().get(logged.type, ()) if logged else ():
        if logged and isinstance(route, Publication) and route.correlate:
            found += candidates(logged.key(route.correlate), None)
    own = {run.tree.instance.id for run in runs}
    for _, root in sorted({root.id: root for root in found if root.id not in own}.items()):
        tree = Tree(root, by)
        if tree.tasks and (arrival := tree.arrival_of(position, [fact.variables for _, fact in sent])):
            yield CaseOutcome(tree, arrival, position)
