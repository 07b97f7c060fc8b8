"""What a step did, in order. Storage writes history and waits from these alone.

`call` tells which process of the tree an effect belongs to: 0 for the root, else the token of its call activity.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bpmn.feel import Value, Variables

KEY_LENGTH_MAX = 255
"""Of a correlation key, and of all other text that storage indexes."""

WaitKind = Literal["job", "task", "timer", "subscription", "incident"]


class ElementEntered(Struct, frozen=True):
    call: int
    token: int
    element: str
    scope: int
    """The token of the enclosing subprocess or multi-instance body, else `call`."""
    body: bool = False
    """This visit is the whole of a loop or multi-instance. Each of its items is a visit of the same element."""


class ElementLeft(Struct, frozen=True):
    call: int
    token: int
    element: str
    cancelled: bool = False
    body: bool = False


class FlowTaken(Struct, frozen=True):
    call: int
    flow: str


class VariablesChanged(Struct, frozen=True):
    call: int
    scope: int
    """The token that owns the variables; `call` for those of the process itself."""
    variables: Variables
    removed: tuple[str, ...] = ()


class DecisionEvaluated(Struct, frozen=True):
    call: int
    token: int
    element: str
    decision: str
    rules: tuple[str, ...]
    result: Value
    record: Value = None
    """What it and each decision that it required read, matched and gave."""


class ProcessCalled(Struct, frozen=True):
    call: int
    caller: int
    version: int
    business_key: str


class ProcessMigrated(Struct, frozen=True):
    call: int
    source: int
    target: int
    moved: list[tuple[int, str]]
    """The tokens whose element has another id from now on."""
    tasks: list[tuple[int, str, str | None]]
    """The token, name and form of each open task that the target version names otherwise."""


class ProcessEnded(Struct, frozen=True):
    call: int
    element: str | None
    """The last element that it reached; None if it was cancelled."""


class Wait(Struct, frozen=True):
    """Something that lasts until a `WaitEnded` names its token."""

    call: int
    token: int
    element: str


class JobCreated(Wait, frozen=True):
    topic: str
    attempts_max: int | None = None


class TaskCreated(Wait, frozen=True):
    name: str
    form: str | None = None
    assignee: str | None = None
    candidate_users: tuple[str, ...] = ()
    candidate_groups: tuple[str, ...] = ()
    priority: int = 50
    due: datetime | None = None
    due_explained: str = ""
    follow_up: datetime | None = None
    escalate_to: tuple[str, ...] = ()
    four_eyes: tuple[str, ...] = ()
    """Empty also where its condition does not hold."""


class TimerSet(Wait, frozen=True):
    due: datetime


class Subscribed(Wait, frozen=True):
    kind: Literal["message", "signal"]
    name: str
    key: str
    """A message's declared correlation key, else the instance's business key. Empty for a signal."""


class IncidentRaised(Wait, frozen=True):
    cause: str


class WaitEnded(Struct, frozen=True):
    """Told for every wait, whether it was completed, retried or cancelled."""

    kind: WaitKind
    token: int


class Sent(Struct, frozen=True):
    call: int
    token: int
    element: str


class MessageSent(Sent, frozen=True):
    name: str
    key: str
    variables: Variables


class SignalSent(Sent, frozen=True):
    """For other root instances: those who wait inside this one have had it already."""

    name: str
    variables: Variables


Effect = (
    ElementEntered
    | ElementLeft
    | FlowTaken
    | VariablesChanged
    | DecisionEvaluated
    | ProcessCalled
    | ProcessMigrated
    | ProcessEnded
    | JobCreated
    | TaskCreated
    | TimerSet
    | Subscribed
    | IncidentRaised
    | WaitEnded
    | MessageSent
    | SignalSent
)
