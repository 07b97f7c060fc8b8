"""What can be asked of one root instance.

A `token` names one visit to an element, or one wait. It is unique within the root instance and all that it calls.
"""

from msgspec import Struct

from bpmn.feel import Variables


class CancelToken(Struct, frozen=True):
    """With all that is inside it."""

    token: int


class CancelElement(Struct, frozen=True):
    """Every token at an element of one process of the tree."""

    element: str
    call: int = 0


class StartAt(Struct, frozen=True, kw_only=True):
    """A new token. The subprocesses around it are opened where they do not run, and their events are armed."""

    call: int = 0
    inside: int | None = None
    """The token of a running scope, or `call` for the process. The scopes from there on are opened anew."""
    variables: Variables = {}
    local_variables: Variables = {}


class StartBefore(StartAt, frozen=True):
    element: str
    one_item: bool = False
    """Of a multi-instance, in place of the whole."""


class StartAfter(StartAt, frozen=True):
    element: str


class StartOnFlow(StartAt, frozen=True):
    flow: str


Move = CancelToken | CancelElement | StartBefore | StartAfter | StartOnFlow


class Start(Struct, frozen=True):
    version: int
    variables: Variables = {}
    business_key: str = ""
    element: str | None = None
    """The start event; by default the plain one."""
    moves: tuple[Move, ...] = ()
    """Where to begin, in place of any start event."""
    instance: str = ""
    """Its id, for expressions that ask."""
    started_by: str | None = None


class Complete(Struct, frozen=True):
    """A job or task is done, a timer is due, or a message or signal has come."""

    token: int
    variables: Variables = {}
    local_variables: Variables = {}


class ThrowError(Struct, frozen=True):
    """A job or task ends in a BPMN error."""

    token: int
    code: str
    message: str = ""
    variables: Variables = {}


class SetVariables(Struct, frozen=True):
    """Write variables as seen from a token, or from a called process; by default from the root."""

    variables: Variables = {}
    removed: tuple[str, ...] = ()
    token: int = 0
    local: bool = False


class Retry(Struct, frozen=True):
    """Try again what raised the incident on this token."""

    token: int


class Cancel(Struct, frozen=True):
    """End the root instance and all that it calls."""


class Assigned(Struct, frozen=True):
    """An open task has changed hands."""

    token: int
    user: str | None


class Modify(Struct, frozen=True):
    """All of these in order, and only then does anything run."""

    changes: tuple[SetVariables | Move, ...]


class Migrate(Struct, frozen=True):
    version: int
    mapping: dict[str, str]
    """The id that each element has in that version."""
    renewed: frozenset[str] = frozenset()
    """Mapped events that begin to wait afresh, as the new version defines them."""
    call: int = 0


Command = Start | Complete | ThrowError | SetVariables | Retry | Cancel | Assigned | Modify | Migrate
