"""A process as the engine needs it. Only the reader changes these objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, TypeAlias

from bpmn.errors import Finding
from bpmn.expressions import Program
from bpmn.feel import Expression, Value
from bpmn.forms import FormSource

if TYPE_CHECKING:
    from bpmn.diagram.human_work import HumanWork
    from bpmn.diagram.task_rows import RowFacts

Formula = Callable[[Mapping[str, Value]], Value]
TimerForm = Literal["timeDate", "timeDuration", "timeCycle"]
ResultShape = Literal["natural", "singleEntry", "singleResult", "collectEntries", "resultList", "variables"]


@dataclass(frozen=True)
class Constant:
    """A formula that is known without running the process."""

    value: Value

    def __call__(self, scope: Mapping[str, Value]) -> Value:
        return self.value


@dataclass(frozen=True)
class Assignment:
    """One input or output mapping. A target of several names is a path into a context."""

    target: tuple[str, ...]
    source: Formula
    hides: bool = True
    """Whether the mappings after it see its result even where the name was in use. In Camunda 7 they do not."""


@dataclass(frozen=True)
class Message:
    name: Formula
    key: Formula | None = None
    key_is_optional: bool = False
    """Whether the business key stands in for a key that is null."""


@dataclass(frozen=True)
class Signal:
    name: Formula


@dataclass(frozen=True)
class Timer:
    form: TimerForm
    when: Formula
    calendar: Formula | None = None


@dataclass(frozen=True)
class Conditional:
    condition: Expression
    variable: str | None = None
    changes: tuple[str, ...] = ()
    """Which of "create", "update" and "delete" make it look again; by default all."""


@dataclass(frozen=True)
class Raised:
    """An event that travels outwards through the scopes. A catcher with no code takes any of its kind."""

    kind: Literal["error", "escalation", "cancel"]
    code: Formula | None = None
    message: Formula | None = None
    code_variable: str | None = None
    message_variable: str | None = None


@dataclass(frozen=True)
class Compensation:
    activity: str | None = None
    wait: bool = True


@dataclass(frozen=True)
class Link:
    name: str


@dataclass(frozen=True)
class Terminate:
    whole: bool = False
    """It ends the root process, and not only its own scope."""


Event = Message | Signal | Timer | Conditional | Raised | Compensation | Link | Terminate


@dataclass(frozen=True)
class Job:
    topic: Formula
    attempts: Formula | None = None
    headers: dict[str, str] = field(default_factory=dict)
    is_camunda7: bool = False
    """Its headers are extension properties, which Camunda 7's workers do not expect among their variables."""
    parameters: tuple[Assignment, ...] = ()
    """Variables for the worker alone, which hide nothing from the process."""


@dataclass(frozen=True)
class Script:
    formula: Formula | Program
    result: str | None


class Moment(IntEnum):
    """When in a visit a hook runs."""

    BEFORE_INPUTS = 0
    START = 1
    END = 2
    AFTER_OUTPUTS = 3
    TAKE = 4


@dataclass(frozen=True)
class Hook:
    """Work beside an element's own, which the visit waits for: a listener, a pre- or post-script, a call to Java."""

    moment: Moment
    work: Job | Script
    event: str = ""
    """The listener's, such as "start" or "create"."""
    flow: str | None = None
    """It runs only if this flow is taken."""
    answer: str | None = None
    """The name under which a formula looks for the worker's result."""
    may_be_null: bool = False
    of_task: bool = False
    whole: bool = False
    """In a loop, it runs once and not for each item."""
    line: int | None = None
    interrupted: "Element | None" = None
    """The activity that it speaks for, if it runs on that one's boundary event."""


@dataclass(frozen=True)
class Decide:
    decision: Formula
    result: str | None
    shape: ResultShape = "natural"


@dataclass(frozen=True)
class Passing:
    """Variables that cross between a caller and the process that it calls."""

    only: Assignment | None = None
    """Without it, all of them."""
    local: bool = False
    """Whether the caller's side is the call activity's own variables."""


@dataclass(frozen=True)
class Call:
    process: Formula
    given: tuple[Passing, ...]
    returned: tuple[Passing, ...]
    inherits_key: bool
    business_key: Formula | None = None
    returns_on_throw: bool = False
    """Whether an error or escalation brings what is `returned`, in place of its own variables."""


@dataclass(frozen=True)
class AdHoc:
    sequential: bool
    cancels_remaining: bool
    until: Expression | None
    chosen: Formula | None


Work: TypeAlias = "Job | Script | Decide | HumanWork | Call | AdHoc"


@dataclass(frozen=True)
class MultiInstance:
    sequential: bool
    until: Expression | None
    count: Formula | None = None
    collection: Formula | None = None
    item: str | None = None
    first_index: int = 0
    index: str = "loopCounter"
    output_collection: str | None = None
    output: Formula | None = None
    output_variable: str | None = None
    """The variable that `output` reads, which each item must have to itself."""
    needs_output: bool = False
    """An item that has not set that variable is then a fault, and does not give null."""
    takes_dict: bool = False
    """A dict's values are then the items, and the outputs go under the same keys."""


@dataclass(frozen=True)
class StandardLoop:
    condition: Expression | None
    test_before: bool
    maximum: int | None


@dataclass(frozen=True)
class Flow:
    id: str
    """Empty for the jump between two link events."""
    source: str
    target: str
    condition: Expression | None = None
    line: int | None = None


@dataclass(eq=False)
class Element:
    id: str
    name: str
    kind: str
    line: int | None

    incoming: list[Flow] = field(default_factory=list)
    outgoing: list[Flow] = field(default_factory=list)
    default: str | None = None
    tokens_needed: int = 1
    tokens_made: int = 1
    activation: Expression | None = None

    work: "Work | None" = None
    loop: MultiInstance | StandardLoop | None = None
    skip: Expression | None = None
    """Flowable's, which counts only in an instance that has switched it on."""
    inputs: tuple[Assignment, ...] = ()
    outputs: tuple[Assignment, ...] = ()
    keeps_results: bool = False
    """Results and payloads stay local, so that only `outputs` go out."""

    hooks: tuple[Hook, ...] = ()
    """Those of one moment run in this order."""
    on_interruption: tuple[Hook, ...] = ()
    """For the reader, which gives them to the boundary events."""

    payload: Formula | None = None
    """What a thrown event carries, in place of its inputs."""
    payload_variable: str | None = None
    """Where a caught event's variables go, as one value."""
    takes: tuple[str, ...] | None = None
    gives: tuple[str, ...] | None = None
    """The only variables that cross to and from a process that is called."""

    catches: tuple[Event, ...] = ()
    throws: tuple[Event, ...] = ()
    needs_all: bool = False
    interrupting: bool = True
    boundaries: list["Element"] = field(default_factory=list)
    undone_by: "Element | None" = None
    for_compensation: bool = False

    children: list["Element"] = field(default_factory=list)
    triggered_by_event: bool = False

    @property
    def has_task_listeners(self) -> bool:
        return any(hook.of_task for hook in self.hooks + self.on_interruption)

    @property
    def start_events(self) -> list["Element"]:
        return [child for child in self.children if child.kind == "startEvent"]

    @property
    def entries(self) -> list["Element"]:
        """The children that get a token when no event says where to begin."""
        if self.start_events:
            return [start for start in self.start_events if not start.catches]
        return [child for child in self.children if child.is_unreached]

    @property
    def is_unreached(self) -> bool:
        """Whether neither a flow nor an event leads here."""
        by_event = self.kind in ("startEvent", "boundaryEvent") or self.triggered_by_event or self.for_compensation
        return not (self.incoming or by_event or any(isinstance(event, Link) for event in self.catches))


@dataclass(frozen=True)
class StartTrigger:
    element: str
    kind: Literal["plain", "message", "signal", "timer", "conditional"]
    name: str = ""
    """Of the message or signal."""
    event: Event | None = None


@dataclass(frozen=True)
class Reference:
    """Something outside the diagram that an element names."""

    kind: Literal["topic", "form", "decision", "process", "message", "calendar"]
    key: str
    element: str
    line: int | None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Process:
    key: str
    name: str
    body: Element
    elements: dict[str, Element]
    starts: list[StartTrigger]
    references: list[Reference]
    properties: dict[str, str]
    """Its extension properties, in the order written."""
    row: "RowFacts"
    asks_execution: bool
    """Whether any expression needs facts such as the instance's id. The others do not pay for them."""

    def name_of(self, id: str) -> str:
        """An element that has no name, or that this version lacks, goes by its id."""
        return (id in self.elements and self.elements[id].name) or id


@dataclass(frozen=True)
class Diagram:
    processes: list[Process]
    warnings: list[Finding]
    forms: list[FormSource]
    """Those that are written in the diagram itself."""
