"""What happened to an instance: one stored step for each command."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from msgspec import Raw, Struct, json
from msgspec.structs import astuple

from bpmn.engine import effects
from bpmn.feel import Value, Variables, dumps, loads
from orchestrator.processes.growth import ListGrown, Restorer
from orchestrator.processes.models import Step


class Noted(Struct, frozen=True):
    """What the engine does not know of: who took a task, why a job failed, why an instance was cancelled."""

    details: Variables


# The letters are the stored format.
KINDS: dict[str, type[Struct]] = {
    "e": effects.ElementEntered,
    "l": effects.ElementLeft,
    "f": effects.FlowTaken,
    "c": effects.ProcessCalled,
    "x": effects.ProcessEnded,
    "i": effects.IncidentRaised,
    "v": effects.VariablesChanged,
    "g": ListGrown,
    "d": effects.DecisionEvaluated,
    "m": effects.MessageSent,
    "s": effects.SignalSent,
    "n": Noted,
    "r": effects.ProcessMigrated,
}
PLAIN = {KINDS[letter]: letter for letter in "elfcxi"}
WITH_VALUES = {KINDS[letter]: letter for letter in "vgdmsnr"}


def encoded(facts: Iterable[Struct]) -> str:
    """Waits are left out, as they follow from the elements."""
    rows: list[object] = []
    for fact in facts:
        if letter := PLAIN.get(type(fact)):
            rows.append((letter, *astuple(fact)))
        elif letter := WITH_VALUES.get(type(fact)):
            rows.append(Raw(dumps([letter, *astuple(fact)])))
    return json.encode(rows).decode()


@dataclass(frozen=True)
class PastStep:
    id: int
    at: datetime
    actor: str
    action: str
    facts: list[Struct]


def steps_of(root: int) -> list[PastStep]:
    return read_steps(Step.objects.filter(root=root).order_by("id"))


def read_steps(steps: Iterable[Step]) -> list[PastStep]:
    """All those of one root, in order."""
    restorer = Restorer()

    def decoded(facts: str) -> list[Struct]:
        return [restorer.restored(KINDS[letter](*fields)) for letter, *fields in loads(facts)]

    return [PastStep(step.id, step.at, step.actor, step.action, decoded(step.facts)) for step in steps]


@dataclass
class Visit:
    """One token's stay at one element."""

    call: int
    token: int
    scope: int
    element: str
    entered_at: datetime
    left_at: datetime | None = None
    cancelled: bool = False
    body: bool = False
    """The whole of a loop or multi-instance, whose items are visits too."""


def visits_in(steps: Iterable[PastStep]) -> list[Visit]:
    visits: dict[int, Visit] = {}
    for step in steps:
        for fact in step.facts:
            if isinstance(fact, effects.ElementEntered):
                visits[fact.token] = Visit(fact.call, fact.token, fact.scope, fact.element, step.at, body=fact.body)
            elif isinstance(fact, effects.ElementLeft):
                visits[fact.token].left_at, visits[fact.token].cancelled = step.at, fact.cancelled
            elif isinstance(fact, effects.ProcessMigrated):
                for token, element in fact.moved:
                    if token in visits:
                        visits[token].element = element
    return list(visits.values())


@dataclass
class PastVariable:
    """A variable of one scope, with the last value that it had."""

    call: int
    scope: int
    name: str
    created_at: datetime
    value: Value = None
    removed: bool = False


def variables_in(steps: Iterable[PastStep]) -> list[PastVariable]:
    variables: dict[tuple[int, int, str], PastVariable] = {}
    for step in steps:
        for fact in step.facts:
            if isinstance(fact, effects.VariablesChanged):
                for name in (*fact.variables, *fact.removed):
                    place = fact.call, fact.scope, name
                    variable = variables.setdefault(place, PastVariable(*place, step.at))
                    variable.value, variable.removed = fact.variables.get(name, variable.value), name in fact.removed
    return list(variables.values())


@dataclass(frozen=True)
class Path:
    """The way of one instance through its diagram, as counts by element id."""

    completed: Counter[str]
    active: Counter[str]
    flows: Counter[str]

    @property
    def marks(self) -> dict[str, dict[str, int]]:
        """As pictures and the viewer take it."""
        return {"taken": dict(self.completed + self.flows), "active": dict(self.active)}


def path_in(steps: list[PastStep], call: int = 0) -> Path:
    visits = [visit for visit in visits_in(steps) if visit.call == call]
    facts = (fact for step in steps for fact in step.facts)
    return Path(
        completed=Counter(visit.element for visit in visits if visit.left_at and not visit.cancelled),
        active=Counter(visit.element for visit in visits if not visit.left_at),
        flows=Counter(fact.flow for fact in facts if isinstance(fact, effects.FlowTaken) and fact.call == call),
    )


@dataclass(frozen=True)
class Leg:
    """The part of an instance's way that it went on one version."""

    version: int
    since: datetime
    until: datetime | None
    """When it was migrated."""
    path: Path
    """Its `active` are where it was then."""


def legs_in(steps: list[PastStep], version: int, call: int = 0) -> list[Leg]:
    """Oldest first. `version` is the one that the instance has now."""
    legs, tokens = [], dict[int, str]()
    since, completed, flows = None, Counter[str](), Counter[str]()
    for step in steps:
        for fact in step.facts:
            if getattr(fact, "call", None) != call:
                continue
            since = since or step.at
            match fact:
                case effects.ElementEntered():
                    tokens[fact.token] = fact.element
                case effects.ElementLeft():
                    del tokens[fact.token]
                    completed.update(() if fact.cancelled else [fact.element])
                case effects.FlowTaken():
                    flows[fact.flow] += 1
                case effects.ProcessMigrated():
                    legs.append(Leg(fact.source, since, step.at, Path(completed, Counter(tokens.values()), flows)))
                    since, completed, flows = step.at, Counter(), Counter()
                    tokens |= {token: element for token, element in fact.moved if token in tokens}
    return [*legs, Leg(version, since, None, Path(completed, Counter(tokens.values()), flows))] if since else legs
