"""What goes to the helper process, and what comes back."""

from dataclasses import dataclass, field
from datetime import datetime

from bpmn.errors import Finding
from bpmn.feel import Value, Variables


@dataclass(frozen=True)
class CaseResult:
    file: str
    name: str
    failure: Finding | None
    """The first difference. Its `element` is the address of the cell."""


@dataclass(frozen=True)
class Coverage:
    """Of one process's elements, or the rules of one decision or rule file."""

    kind: str
    key: str
    file: str
    total: int
    missed: dict[str, str]
    """By id, what to call each that no case reached."""


@dataclass(frozen=True)
class Report:
    cases: list[CaseResult]
    coverage: list[Coverage]

    @property
    def failures(self) -> list[Finding]:
        return [case.failure for case in self.cases if case.failure]


@dataclass(frozen=True)
class Action:
    """As in a sheet: `Action("Answer", "review", {"verdict": "fraud"}, {"as": "anna"})`, `Action("Wait", "2 days")`."""

    label: str
    subject: Value
    values: Variables = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Offer:
    """Something that can be done next, with the label, subject and key of its action."""

    label: str
    subject: str
    name: str
    key: str = ""
    process: str = ""
    element: str = ""
    details: Variables = field(default_factory=dict)
    """A task's assignee, groups, priority and due; a job's topic; an event's fields; a decision's inputs."""
    form: Variables | None = None
    """A task's `schema` and `data`, as form-js takes them."""


@dataclass(frozen=True)
class InstanceState:
    process: str
    file: str
    key: str
    state: str
    end: str | None
    variables: Variables
    marks: dict[str, dict[str, int]]
    """Counts by id of what is `taken`, `active` and `failed`, as the diagram viewer takes them."""


@dataclass(frozen=True)
class IncidentState:
    process: str
    element: str
    cause: str


@dataclass(frozen=True)
class Decided:
    decision: str
    rules: tuple[str, ...]
    result: Value


@dataclass(frozen=True)
class State:
    now: datetime
    instances: list[InstanceState]
    offers: list[Offer]
    incidents: list[IncidentState]
    decisions: list[Decided]
    events: list[Variables]
    refusals: dict[int, str]
    """By its index, why an action was refused. It changed nothing, and the later ones were still done."""
