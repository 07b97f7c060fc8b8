"""Splits and joins. Joins count tokens by incoming flow, within one scope."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

from bpmn.diagram.model import Flow
from bpmn.engine import readings, scopes
from bpmn.engine.effects import FlowTaken
from bpmn.engine.specs.base import Spec, walk
from bpmn.engine.tokens import WORKING, Token
from bpmn.feel import Variables


@dataclass
class Arrivals:
    """The tokens that wait at one join in one scope."""

    join: "Join"
    by_flow: dict[str, deque[Token]] = field(default_factory=dict)

    def tokens(self) -> list[Token]:
        return [token for waiting in self.by_flow.values() for token in waiting]


class ExclusiveGateway(Spec):
    def choose(self, token: Token) -> list[Flow]:
        flows = self.element.outgoing
        if not self.is_conditional:
            return flows[:1]
        scope = scopes.view(token)
        for flow in flows:
            if flow.id != self.element.default and (flow.condition is None or readings.holds(flow.condition, scope)):
                return [flow]
        return self.default_flow()


class EventGateway(Spec):
    def execute(self, token: Token) -> bool:
        self.arm(token, self.listeners)
        return False

    def take(self, token: Token, target: Spec, variables: Variables, local_variables: Variables) -> None:
        """The target's event came first, so its token does not wait for it again."""
        token.disarm()
        follower = token.scope.spawn(target)
        token.route = []
        token.complete()
        flow = next(flow for flow in self.element.outgoing if flow.target == target.name)
        token.workflow.effects.append(FlowTaken(token.call, flow.id))
        follower.trigger(variables, local_variables)


class Join(Spec):
    @property
    def notes_arrival(self) -> bool:  # type: ignore[override]
        return len(self.element.incoming) > 1

    def execute(self, token: Token) -> bool:
        if "via" not in token.internal_data:
            return True
        arrivals = self._add(token)
        if len(arrivals.by_flow) == len(self.element.incoming):
            self._merge(token.scope, arrivals)
        return False

    def restore(self, token: Token) -> None:
        if token.stage == WORKING:
            self._add(token)

    def _on_cancel(self, my_task: Token) -> None:
        # Tokens at a join are cancelled only with all the others of their scope.
        my_task.workflow.joins.pop(my_task.scope.id, None)
        super()._on_cancel(my_task)

    def _add(self, token: Token) -> Arrivals:
        joins = token.workflow.joins.setdefault(token.scope.id, {})
        arrivals = joins.get(self.name) or joins.setdefault(self.name, Arrivals(self))
        arrivals.by_flow.setdefault(token.internal_data["via"], deque()).append(token)
        return arrivals

    def _take(self, scope: Token, arrivals: Arrivals) -> list[Token]:
        """One token from each flow that has any."""
        taken = [waiting.popleft() for waiting in arrivals.by_flow.values()]
        arrivals.by_flow = {flow: waiting for flow, waiting in arrivals.by_flow.items() if waiting}
        if not arrivals.by_flow:
            joins = scope.workflow.joins
            del joins[scope.id][self.name]
            if not joins[scope.id]:
                del joins[scope.id]
        return sorted(taken, key=lambda token: token.id)

    def _merge(self, scope: Token, arrivals: Arrivals) -> None:
        *absorbed, last = self._take(scope, arrivals)
        absorb(absorbed)
        last.finish()


def absorb(tokens: list[Token]) -> None:
    for token in tokens:
        token.route = []
        token.complete()


class InclusiveGateway(Join):
    def execute(self, token: Token) -> bool:
        token.workflow.unsettled[token.scope.id] = token.scope
        return super().execute(token)

    def choose(self, token: Token) -> list[Flow]:
        flows = super().choose(token)
        return [flow for flow in flows if flow.id != self.element.default] or flows

    def settle(self, scope: Token, arrivals: Arrivals) -> bool:
        if self._expects_more(scope, arrivals):
            return False
        self._merge(scope, arrivals)
        return True

    def _expects_more(self, scope: Token, arrivals: Arrivals) -> bool:
        """BPMN's rule: a token is waited for if it can reach an empty incoming flow, and no filled one."""
        for token in scope.inner.values():
            if token.task_spec is self:
                if token.stage < WORKING:
                    return True
            elif (flows := self._feeds.get(token.task_spec)) and flows.isdisjoint(arrivals.by_flow):
                return True
        return False

    @cached_property
    def _feeds(self) -> dict[Spec, set[str]]:
        """For each element upstream, the incoming flows that it can reach."""
        feeds: dict[Spec, set[str]] = {}
        sources = {spec.element.id: spec for spec in self.inputs}
        for flow in self.element.incoming:
            for spec in walk([sources[flow.source]], "inputs", barrier=self):
                feeds.setdefault(spec, set()).add(flow.id)
        return feeds


class ComplexGateway(InclusiveGateway):
    """Fires once when its condition holds, and absorbs the rest of that round."""

    notes_arrival = True

    def execute(self, token: Token) -> bool:
        assert self.element.activation
        if "via" not in token.internal_data:
            return True
        arrivals = token.workflow.joins.get(token.scope.id, {}).get(self.name)
        earlier = arrivals.tokens() if arrivals else []
        if not any("fired" in other.internal_data for other in earlier):
            scope = scopes.view(token) | {"activationCount": len(earlier) + 1}
            if readings.holds(self.element.activation, scope):
                token.internal_data["fired"] = True
                token.scope.launch(self)
        self._add(token)
        token.workflow.unsettled[token.scope.id] = token.scope
        return False

    def settle(self, scope: Token, arrivals: Arrivals) -> bool:
        fired = [token for token in arrivals.tokens() if "fired" in token.internal_data]
        if not fired or self._expects_more(scope, arrivals):
            return False
        del fired[0].internal_data["fired"]
        absorb(self._take(scope, arrivals))
        return True


class Quorum(Spec):
    """Stands before an activity that needs several tokens to start."""

    shown = False
    activity: Spec

    def execute(self, token: Token) -> bool:
        here = [other for other in token.scope.inner.values() if other.task_spec is self and other.stage == WORKING]
        if len(here) + 1 == self.element.tokens_needed:
            token.scope.launch(self.activity)
            absorb([*here, token])
        return False
