"""SpiffWorkflow's workflow, with a queue of ready tokens in place of its searches through the task tree."""

from collections import deque
from datetime import datetime
from typing import TYPE_CHECKING

from SpiffWorkflow import Workflow

from bpmn.engine.context import Catalog
from bpmn.engine.effects import Effect
from bpmn.engine.tokens import DONE, NEW, Token
from bpmn.limits import Limits

if TYPE_CHECKING:
    from bpmn.engine.specs.gateways import Arrivals

TOKENS_MAX = 100_000
# Once a token has been stopped at the step limit, the others get this much to come to rest, this many times.
GRACE_STEPS = 1000
GRACES = 9


class Instance(Workflow):  # type: ignore[misc]
    """A root instance and all that it calls. It holds live tokens only."""

    tasks: dict[int, Token]

    def __init__(self, now: datetime, catalog: Catalog, limits: Limits) -> None:
        super().__init__(None, deserializing=True)
        self.now = now
        self.catalog = catalog
        self.limits = limits
        self.last_id = 0
        self.size = 0
        self.last_grown: tuple[object, str, int] = None, "", 0
        """The list that was last added to, with its variable's name and weight."""
        self.effects: list[Effect] = []
        self.steps_left, self.graces = limits.steps, GRACES
        self.ready: deque[Token] = deque()
        self.patient: deque[Token] = deque()
        """Ready too, but only once the others are at rest."""
        self.joins: dict[int, dict[str, Arrivals]] = {}
        """By scope and element."""
        self.unsettled: dict[int, Token] = {}
        """Scopes in which a join may have nothing left to wait for."""
        self.signal_listeners: dict[int, Token] = {}
        self.condition_listeners: dict[int, Token] = {}
        self.changes: list[tuple[Token, str, str]] = []
        """The scope, name and kind of each change that the conditions have not seen."""

    def enqueue(self, token: Token) -> None:
        if token.stage >= DONE:
            self.ready.appendleft(token)
        else:
            (self.patient if token.task_spec.is_patient else self.ready).append(token)

    def get_next_task(self) -> Token | None:
        while True:
            # A visit whose work is done leaves before its own results can interrupt it.
            if self.changes and not (self.ready and self.ready[0].stage >= DONE):
                self._check_conditions()
            elif self.unsettled and not self.ready:
                self._settle_joins(self.unsettled.pop(next(iter(self.unsettled))))
            elif queue := self.ready or self.patient:
                if (token := queue.popleft()).alive:
                    return token
            else:
                return None

    def run_next(self, use_last_task: bool = True, halt_on_manual: bool = True) -> bool:
        token = self.get_next_task()
        if token is None:
            return False
        if (self.steps_left > 0 and len(self.tasks) <= TOKENS_MAX) or token.id <= 0:
            self.steps_left -= 1
            token.run()
            return True
        return self._stop_at_limit(token)

    def _stop_at_limit(self, token: Token) -> bool:
        if token.stage == NEW:
            token.task_spec.enter(token)
        if self.steps_left > 0:
            token.cause = f"an instance may be in {TOKENS_MAX:,} places at once at most; does a loop fork?"
        else:
            token.cause = f"the process took more than {self.limits.steps:,} steps without waiting; is a loop endless?"
        token.error()
        self.graces -= 1
        self.steps_left = GRACE_STEPS
        # A loop that forks would get an incident on each of its tokens. The rest stay queued, for the next command.
        return self.graces >= 0

    def run_to_rest(self) -> list[Effect]:
        self.steps_left, self.graces = self.limits.steps, GRACES
        self.run_all()
        effects, self.effects = self.effects, []
        return effects

    def _task_completed_notify(self, task: Token) -> None:
        self._remove_task(task.id)
        if task.id and not task.task_spec.listens:
            task.scope.task_spec.inner_left(task.scope, task)

    def _remove_task(self, task_id: int) -> None:
        token = self.tasks[task_id]
        token.alive = False
        if not task_id:
            self.completed = True
            return
        del self.tasks[task_id]
        self.size -= token.weight
        scope = token.scope
        if token.task_spec.listens:
            del scope.listeners[task_id]
            self.signal_listeners.pop(task_id, None)
            self.condition_listeners.pop(task_id, None)
        else:
            del scope.inner[task_id]
            if scope.id in self.joins:
                self.unsettled[scope.id] = scope

    def _settle_joins(self, scope: Token) -> None:
        for arrivals in list(self.joins.get(scope.id, {}).values()):
            # What one join lets through may be what another waits for.
            if arrivals.join.settle(scope, arrivals):
                self.unsettled[scope.id] = scope
                return

    def _check_conditions(self) -> None:
        changes, self.changes = self.changes, []
        seen: dict[int, set[tuple[str, str]]] = {}
        by_scope: dict[Token, set[tuple[str, str]]] = {}
        for scope, name, kind in changes:
            by_scope.setdefault(scope, set()).add((name, kind))
        for scope, changed in by_scope.items():
            for token in scope.descendants() if scope.id else self.condition_listeners.values():
                if token.id in self.condition_listeners and token.call == scope.call:
                    seen.setdefault(token.id, set()).update(changed)
        # Outer scopes listened first, and have the first chance to interrupt.
        for number in sorted(seen):
            if listener := self.condition_listeners.get(number):
                listener.task_spec.notice(listener, seen[number])
