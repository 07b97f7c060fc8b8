"""Cancelling tokens and starting new ones. Nothing runs, and no scope closes, until all the moves are made."""

from bpmn.diagram.model import Element, Flow
from bpmn.engine import scopes
from bpmn.engine.commands import CancelElement, CancelToken, Move, StartAfter, StartAt, StartBefore, StartOnFlow
from bpmn.engine.effects import FlowTaken
from bpmn.engine.instance import Instance
from bpmn.engine.specs.base import Spec
from bpmn.engine.specs.compensation import Undo
from bpmn.engine.specs.containers import AdHocSubprocess
from bpmn.engine.specs.events import BoundaryEvent
from bpmn.engine.specs.gateways import Join
from bpmn.engine.specs.loops import MultiInstanceBody
from bpmn.engine.surgery.nesting import arm, enclosing, label, open_scope, parts_of, spawn_in
from bpmn.engine.tokens import WORKING, Token
from bpmn.errors import NotFound, Rejection


class Mover:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.unarmed: list[tuple[Token, list[Spec]]] = []
        self.thinned: list[Token] = []
        """The tokens that were cancelled, for their scopes' sake."""
        self.placed: list[Token] = []

    def move(self, move: Move) -> None:
        if isinstance(move, CancelToken):
            token = self.instance.tasks.get(move.token)
            if token is None or move.token <= 0 or token.task_spec.listens:
                raise NotFound(f"the instance has no token {move.token}; it may have moved on")
            self._cancel(token)
            return
        process = self.instance.tasks.get(-move.call)
        if process is None or move.call < 0:
            raise NotFound("this instance has ended")
        if isinstance(move, CancelElement):
            element = self._element(process, move.element)
            for token in process.descendants():
                here = token.call == move.call and token.id > 0 and token.task_spec.element.id == element.id
                if here and token.alive and not token.task_spec.listens:
                    self._cancel(token)
        else:
            self._start(process, move)

    def settle(self) -> None:
        for token in self.thinned:
            self._close_up(token)
        for token in self.placed:
            if token.alive:
                self._lead_in(token)
        rejoin(self.instance)
        for token, listeners in self.unarmed:
            arm(token, listeners)

    def _cancel(self, token: Token) -> None:
        token.cancel()
        self.thinned.append(token)

    def _element(self, process: Token, id: str) -> Element:
        definition = self.instance.catalog.process(process.version)
        if id not in enclosing(process.task_spec._wf_spec):
            raise NotFound(f"the process {definition.key} has no element {id!r}")
        return definition.elements[id]

    def _flow(self, process: Token, move: StartAfter | StartOnFlow) -> Flow:
        if isinstance(move, StartAfter):
            element = self._element(process, move.element)
            if len(element.outgoing) != 1:
                raise Rejection(f"{label(element)} has {len(element.outgoing)} outgoing flows; start on a flow instead")
            return element.outgoing[0]
        definition = self.instance.catalog.process(process.version)
        for element in definition.elements.values():
            for flow in element.outgoing:
                if move.flow and flow.id == move.flow:
                    return flow
        raise NotFound(f"the process {definition.key} has no flow {move.flow!r}")

    def _start(self, process: Token, move: StartBefore | StartAfter | StartOnFlow) -> None:
        specs, flow = process.task_spec._wf_spec, None
        if isinstance(move, StartBefore):
            element = self._element(process, move.element)
            *around, spec = enclosing(specs)[element.id] + parts_of(specs, element)[: 2 if move.one_item else 1]
        else:
            flow = self._flow(process, move)
            around, spec = enclosing(specs)[flow.target], specs.task_specs[flow.target]
        if any(each.element.for_compensation for each in (*around, spec)):
            raise Rejection(f"{label(spec.element)} compensates, and runs only when a compensation is thrown")
        scopes.write(self._outset(process, move), move.variables)
        scope = self._way_in(process, around, move)
        if isinstance(spec, BoundaryEvent) and spec.element.interrupting:
            self._interrupt_host(scope, spec)
        self._interrupt_for(scope, spec)
        token = spawn_in(scope, spec, move.local_variables)
        if flow and flow.id:
            self.instance.effects.append(FlowTaken(token.call, flow.id))
        if flow and spec.notes_arrival:
            token.internal_data["via"] = flow.id
        spec._update(token)
        self.placed.append(token)

    def _outset(self, process: Token, move: StartAt) -> Token:
        if process.stage != WORKING:
            raise Rejection("the process waits for its start or end listeners; nothing can be started in it now")
        if move.inside in (None, move.call):
            return process
        token = self.instance.tasks.get(move.inside or 0)
        if token is None or token.id <= 0 or token.call != move.call or token.stage != WORKING:
            raise NotFound(f"the instance has no running subprocess with the token {move.inside}")
        return token

    def _way_in(self, process: Token, around: list[Spec], move: StartAt) -> Token:
        scope = self._outset(process, move)
        if scope is not process:
            if scope.task_spec not in around:
                raise Rejection(f"that place is not inside {label(scope.task_spec.element)}")
            around = around[around.index(scope.task_spec) + 1 :]
        for spec in around:
            running = [each for each in scope.inner.values() if each.task_spec is spec and each.stage == WORKING]
            if running and move.inside is None:
                if len(running) > 1:
                    raise Rejection(f"{label(spec.element)} runs {len(running)} times; say inside which to start")
                scope = running[0]
            else:
                self._interrupt_for(scope, spec)
                scope = open_scope(scope, spec)
                self.placed.append(scope)
                self.unarmed.append((scope, spec.boundaries + spec.listeners))
        return scope

    def _interrupt_host(self, scope: Token, boundary: Spec) -> None:
        hosts = [each for each in scope.inner.values() if boundary in each.task_spec.catchers_attached]
        if len(hosts) > 1:
            raise Rejection(
                f"{label(hosts[0].task_spec.element)} runs {len(hosts)} times; cancel one, and start after its event"
            )
        for host in hosts:
            host.cancel()

    def _interrupt_for(self, scope: Token, spec: Spec) -> None:
        if _interrupts(spec):
            scope.clear()

    def _lead_in(self, token: Token) -> None:
        """Make a token that was put somewhere like one that came there."""
        spec, scope = token.task_spec, token.scope
        if isinstance(spec, Join) and spec.notes_arrival and spec.element.incoming and "via" not in token.internal_data:
            token.internal_data["via"] = _neediest_flow(token).id
        if isinstance(scope.task_spec, MultiInstanceBody):
            scope.task_spec._fill(scope)
        if "interrupted" in scope.internal_data and not any(
            _interrupts(each.task_spec) for each in scope.inner.values()
        ):
            del scope.internal_data["interrupted"]
            self.unarmed.append((scope, scope.task_spec.listeners))

    def _close_up(self, cancelled: Token) -> None:
        """A scope goes on with what it has left to do. With nothing left it is cancelled too, up to the root."""
        while cancelled.id and (scope := cancelled.scope).alive and scope.stage == WORKING:
            spec, notes = scope.task_spec, scope.internal_data
            if isinstance(spec, MultiInstanceBody):
                spec._fill(scope)
            elif isinstance(spec, AdHocSubprocess) and notes.keys().isdisjoint(("enough", "interrupted")):
                spec._activate(scope)
            if scope.inner:
                return
            if isinstance(spec, Undo) or spec.element.throws or notes.get("completed"):
                # Only a compensation or an item was left out.
                spec.inner_left(scope, cancelled)
                return
            scope.cancel()
            cancelled = scope


def _interrupts(spec: Spec) -> bool:
    return spec.element.triggered_by_event and spec.element.start_events[0].interrupting


def _neediest_flow(token: Token) -> Flow:
    """Of a join's incoming flows, one that is empty, and if possible one that no other token can come by."""
    others = [other for other in token.scope.inner.values() if other is not token]
    filled = [other.internal_data.get("via") for other in others if other.task_spec is token.task_spec]
    ahead = {name for other in others for name in (other.task_spec.name, *other.task_spec.downstream)}
    return min(token.task_spec.element.incoming, key=lambda flow: (filled.count(flow.id), flow.source in ahead))


def rejoin(instance: Instance) -> None:
    """Work out afresh who waits at which join, and let through those that need wait no more."""
    instance.joins.clear()
    for token in list(instance.tasks.values()):
        if isinstance(token.task_spec, Join):
            token.task_spec.restore(token)
    for number, joins in list(instance.joins.items()):
        scope = instance.unsettled[number] = instance.tasks[number]
        for arrivals in list(joins.values()):
            while type(arrivals.join) is Join and len(arrivals.by_flow) == len(arrivals.join.element.incoming):
                arrivals.join._merge(scope, arrivals)
