"""What `apply` can be asked to do. Each command carries its actor, who is checked under the lock."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from bpmn.engine import commands as orders
from bpmn.feel import Variables, dumps, loads
from orchestrator.people.actors import SYSTEM, Actor

TIME_TO_LIVE = timedelta(hours=1)


class Command(Struct, frozen=True, kw_only=True):
    actor: Actor = SYSTEM
    types: Variables | None = None
    """For callers whose variables have types: by name, what was declared, or None where the value says it all."""


class Placed(Struct, frozen=True):
    """The result of a start or a message."""

    instance: int | None
    """None for a message that is held."""
    started: bool = False
    repeated: bool = False


class Started(Placed, frozen=True, kw_only=True):
    """A start that no message or signal can take further in its transaction, so it need not be read back."""

    process: str
    number: int
    version: int
    has_ended: bool


class StartProcess(Command, frozen=True):
    process: str | int
    """A key, for its newest version, or the id of a version."""
    variables: Variables = {}
    business_key: str = ""
    id: str | None = None
    """Makes it safe to send again."""
    element: str | None = None
    moves: tuple[orders.Move, ...] = ()
    """Where to begin, in place of a start event."""


class SendMessage(Command, frozen=True):
    """Goes to the instance that waits for it, else starts one, else is held."""

    name: str
    key: str = ""
    variables: Variables = {}
    id: str | None = None
    time_to_live: timedelta = TIME_TO_LIVE
    business_key: str | None = None
    """For an instance that it starts; by default the key."""
    event: int | None = None


class Correlate(Command, frozen=True):
    """A message that is addressed by a search, and never held. It goes to the one match, else starts an instance."""

    name: str
    variables: Variables = {}
    local_variables: Variables = {}
    business_key: str | None = None
    instance: int | None = None
    keys: Variables = {}
    """Values that the receiver's process must have."""
    local_keys: Variables = {}
    """Values that must be visible where the receiver waits."""
    to_all: bool = False
    """Goes to every match, and to the start event too."""


class Correlated(Struct, frozen=True):
    instance: int
    token: int | None
    """None for an instance that it started."""


class SendSignal(Command, frozen=True):
    name: str
    variables: Variables = {}
    sender: int | None = None
    """A root instance that has had it already."""
    subscriptions: list[int] | None = None
    """For the rest of a long broadcast: the ids of the first and the last subscription that it is for."""


class Intervention(Command, frozen=True, kw_only=True):
    """Its reason goes into the instance's history. An admin's is in the audit log too, unless its batch is."""

    reason: str = ""
    batch: int | None = None


class OnInstance(Intervention, frozen=True):
    id: int


class SetVariables(OnInstance, frozen=True):
    variables: Variables = {}
    removed: tuple[str, ...] = ()
    token: int | None = None
    local: bool = False


class CancelInstance(OnInstance, frozen=True):
    """A root, with all that it calls."""


class SuspendInstance(OnInstance, frozen=True):
    """Or resume it."""

    suspended: bool = True


class RepairInstance(OnInstance, frozen=True):
    """Variable edits and token moves, all or none. Its result is the `Difference` that they make."""

    changes: tuple[orders.SetVariables | orders.Move, ...]
    mark: str | None = None
    """Of the instance as it was seen. Refused if it has moved since."""


class MigrationPlan(Struct, frozen=True):
    source: int
    target: int
    """Ids of versions."""
    mapping: dict[str, str] = {}
    """Elements of the source, and what each is in the target."""
    by_id: bool = True
    """Whether the other elements map to those with the same id."""
    renewed: tuple[str, ...] = ()
    """Mapped events that begin to wait afresh, as the target defines them."""


class MigrateInstance(OnInstance, frozen=True):
    """What it calls, or what called it, stays on its own version."""

    plan: MigrationPlan


class OnJob(Command, frozen=True):
    """Refused unless this worker's is the last claim. Ours give the attempt too; Camunda's clients cannot."""

    id: int
    worker: str
    attempt: int | None = None


class CompleteJob(OnJob, frozen=True, kw_only=True):
    variables: Variables = {}
    local_variables: Variables = {}


class ThrowJobError(OnJob, frozen=True, kw_only=True):
    code: str
    message: str = ""
    variables: Variables = {}


class FailJob(OnJob, frozen=True, kw_only=True):
    error: str
    details: str | None = None
    attempts_left: int | None = None
    """By default one fewer than before. None left raises an incident."""
    delay: timedelta | None = None
    """By default a back-off that doubles."""


class SetJobAttempts(Intervention, frozen=True):
    id: int
    attempts_left: int


class OnTask(Command, frozen=True):
    id: int


class ClaimTask(OnTask, frozen=True):
    """Refused if someone else has it."""

    user: str | None = None
    """By default the actor."""


class AssignTask(OnTask, frozen=True):
    """Give it to someone, whoever has it, or release it."""

    user: str | None


class SetCandidate(OnTask, frozen=True):
    """Offer it to a user or group, or withdraw the offer."""

    name: str
    is_group: bool
    offered: bool


class CompleteTask(OnTask, frozen=True):
    variables: Variables = {}
    through_form: bool = False
    """Take only valid answers to the task's form. That always holds for an actor who is not trusted."""
    alerts_shown: int | None = None
    """How many of the case's `alerts` the person had before them."""
    evidence_seen: int | None = None
    """`Task.evidence` as the person was shown it. Refused if more has come since."""


class ThrowTaskError(OnTask, frozen=True):
    code: str
    message: str = ""
    variables: Variables = {}


class FireTimer(Command, frozen=True):
    id: int
    only_if_due: bool = False


class ParkTimer(Command, frozen=True):
    """Turn a timer that cannot fire into an incident."""

    id: int
    cause: str


class MoveTimer(Intervention, frozen=True):
    id: int
    due: datetime


class Deliver(Command, frozen=True):
    """A message or signal, to one subscription."""

    id: int
    variables: Variables = {}
    local_variables: Variables = {}


class RetryIncident(Intervention, frozen=True):
    id: int


class ReleaseHeld(Command, frozen=True):
    """Place the held messages with this name and key, oldest first, for as long as something takes them."""

    name: str
    key: str


class OnMessage(Command, frozen=True):
    id: int
    expired: bool = False
    """Whether the id is that of an expired message, or of a held one."""
    reason: str = ""


class ResendMessage(OnMessage, frozen=True):
    """An expired one is sent afresh. A held one is placed now, ahead of any that are older, or else stays."""

    key: str | None = None
    """A corrected key, under which either is sent afresh."""


class DiscardMessage(OnMessage, frozen=True):
    pass


RESENDABLE = {kind.__name__: kind for kind in (SendMessage, SendSignal, Deliver, CompleteJob, ThrowJobError)}


def stored(command: Command) -> str:
    """A sending or a report that has to wait, as text."""
    return dumps([type(command).__name__, asdict(command) | {"actor": command.actor.name}])


def restored(text: str) -> Any:
    kind, fields = loads(text)
    return RESENDABLE[kind](**fields | {"actor": Actor(fields["actor"], SYSTEM.roles)})
