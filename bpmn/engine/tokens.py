"""SpiffWorkflow's task, made light enough to be loaded and saved at every step."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final

from SpiffWorkflow import TaskState
from SpiffWorkflow.task import Task

from bpmn.diagram.model import Flow
from bpmn.engine.effects import WaitEnded, WaitKind
from bpmn.feel import Variables

if TYPE_CHECKING:
    from bpmn.engine.instance import Instance
    from bpmn.engine.specs.base import Spec

# How far a visit has come. A retry resumes there, so nothing happens twice. Snapshots hold these numbers.
NEW: Final = 0
ENTERED: Final = 1
ARMED: Final = 2
WORKING: Final = 3
DONE: Final = 4
MAPPED: Final = 5
ENDED: Final = 6


class Fault(Exception):
    """Why a token cannot go on. It becomes an incident."""


class Token(Task):  # type: ignore[misc]
    """One visit to an element, or one wait.

    Spiff's `children` are the tokens that follow this one, made only when it completes. Containment is a second tree:
    a token lives in its `scope`, among that one's `inner` tokens or its `listeners`. `data` holds the token's own
    variables, never a copy of its parent's.

    A process has a token too. Its id is minus that of the call activity, which makes it 0 for the root.
    """

    _parent = None
    triggered = False
    thread_id = 0
    last_state_change = 0.0

    stage: int = NEW
    wait: WaitKind | None = None
    weight = 0
    """The bytes that it holds, counted against the limit on variables."""
    alive = True
    route: list[Flow]
    cause = ""
    version = 0
    """Of the definition, on the token of a process."""

    def __init__(self, instance: "Instance", spec: "Spec", scope: "Token | None", number: int) -> None:
        # Task.__init__ would draw a UUID, read the wall clock and link the token to a finished past.
        self.id = number
        self.workflow = instance
        self.task_spec = spec
        self.data: Variables = {}
        self.internal_data: dict[str, Any] = {}
        self._children: list[int] = []
        self._state = TaskState.FUTURE
        self.inner: dict[int, Token] = {}
        self.listeners: dict[int, Token] = {}
        self.scope: Token = scope or self
        self.call: int = self.scope.call if number > 0 else -number
        instance.tasks[number] = self
        if scope is not None:
            (scope.listeners if spec.listens else scope.inner)[number] = self

    def _set_state(self, value: int) -> None:
        # What a token does may cancel it, and Task.run would then mark it as started again.
        if self.alive:
            self._state = value

    def _add_child(self, task_spec: "Spec", state: int = TaskState.FUTURE) -> "Token":
        child = self.scope.spawn(task_spec)
        self._children.append(child.id)
        return child

    def spawn(self, spec: "Spec") -> "Token":
        """A new token inside this one."""
        instance = self.workflow
        instance.last_id += 1
        return Token(instance, spec, self, instance.last_id)

    def launch(self, spec: "Spec") -> "Token":
        """A new token inside this one, which will run in its turn."""
        token = self.spawn(spec)
        spec._update(token)
        return token

    @property
    def process(self) -> "Token":
        return self.workflow.tasks[-self.call]

    @property
    def shown_id(self) -> int:
        """The id by which effects name this token as a scope."""
        token = self
        while token.id > 0 and not token.task_spec.shown:
            token = token.scope
        return abs(token.id)

    def outwards(self) -> Iterator["Token"]:
        """This token and all that enclose it, through call activities up to the root."""
        token = self
        yield token
        while token.id:
            token = token.scope
            yield token

    def descendants(self) -> list["Token"]:
        """Outer ones first. Calls nest deeply, so this does not recurse."""
        found = [*self.listeners.values(), *self.inner.values()]
        for token in found:
            found += token.listeners.values()
            found += token.inner.values()
        return found

    def end_wait(self) -> None:
        if self.wait:
            self.workflow.effects.append(WaitEnded(self.wait, self.id))
            self.wait = None

    def disarm(self) -> None:
        for listener in list(self.listeners.values()):
            listener.cancel()

    def finish(self) -> None:
        """Its work is done: it leaves before anything else happens."""
        self.end_wait()
        if self.listeners:
            self.disarm()
        self.stage = DONE
        self._ready()

    def cancel(self) -> None:
        for token in reversed(self.descendants()):
            Task.cancel(token)
        super().cancel()

    def clear(self, but: "Token | None" = None) -> None:
        """Cancel all that runs inside, and let no event subprocess start any more."""
        for token in [*self.inner.values(), *self.listeners.values()]:
            if token is not but and not token.task_spec.is_boundary:
                token.cancel()
        self.internal_data["interrupted"] = True
