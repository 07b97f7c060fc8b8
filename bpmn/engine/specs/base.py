"""The course of every visit, laid over SpiffWorkflow's life cycle: update, ready, run, complete."""

from functools import cached_property
from typing import TYPE_CHECKING

from SpiffWorkflow import TaskState
from SpiffWorkflow.specs import WorkflowSpec
from SpiffWorkflow.specs.base import TaskSpec

from bpmn.diagram.model import Element, Flow, Hook, Moment
from bpmn.diagram.schedules import BadSchedule
from bpmn.engine import readings, scopes
from bpmn.engine.effects import ElementEntered, ElementLeft, FlowTaken, IncidentRaised
from bpmn.engine.tokens import ARMED, DONE, ENTERED, MAPPED, NEW, WORKING, Fault, Token
from bpmn.feel import Expression, ExpressionError, Variables
from bpmn.scripts.sandbox import effort

if TYPE_CHECKING:
    from bpmn.engine.specs.gateways import Arrivals

FAULTS = (Fault, ExpressionError, BadSchedule)
SKIP_SWITCHES = ("_FLOWABLE_SKIP_EXPRESSION_ENABLED", "_ACTIVITI_SKIP_EXPRESSION_ENABLED")
PAYLOAD = "payload"
"""The variable that carries a payload that is not a context."""


class Spec(TaskSpec):  # type: ignore[misc]
    """An element that does nothing but pass its token on. Others override `execute`, `collect` and `choose`.

    Each stage of a visit evaluates first and changes things after, so one that fails can simply be run again.
    """

    shown = True
    """Whether its visits are history."""
    is_body = False
    is_patient = False
    is_boundary = False
    listens = False
    notes_arrival = False
    """Whether it needs to know by which flow a token came."""
    hook: Hook | None = None
    """The one that it carries out, if it is not an element's own spec."""

    def __init__(self, process: WorkflowSpec, element: Element, suffix: str = "") -> None:
        super().__init__(process, element.id + suffix)
        self.element = element
        self.boundaries: list[Spec] = []
        """The listeners of its boundary events."""
        self.listeners: list[Spec] = []
        """Those that it waits on itself: for its event, its event subprocesses, or the events after a gateway."""
        self.catchers_attached: list[Spec] = []
        self.catchers_inside: list[Spec] = []
        """The start events of its event subprocesses. Errors and escalations look for these, and need no listener."""
        self.hooks: list[Spec] = []
        self.asks_execution: bool = process.asks_execution
        self.undo: Spec | None = None
        self.is_item = False
        self.reserved: str | None = None
        """A variable that is each visit's own even before it is set."""
        self.is_conditional = any(flow.condition for flow in element.outgoing) or element.default is not None

    def _update_hook(self, my_task: Token) -> bool:
        return True

    def _on_ready(self, my_task: Token) -> None:
        my_task.workflow.enqueue(my_task)

    def _run_hook(self, my_task: Token) -> bool | None:
        if self.hooks and self.start_owed(my_task):
            return None
        if self.asks_execution:
            effort.take()  # What ran elsewhere on this thread is not this visit's to pay.
        try:
            if my_task.stage < DONE and not self._begin(my_task):
                return None
            return self._end(my_task) or None
        except FAULTS as fault:
            my_task.cause = str(fault)
            if "answers" in my_task.internal_data:
                self._ask_again(my_task)
            return False
        finally:
            if self.asks_execution:
                my_task.workflow.steps_left -= effort.take()

    def _begin(self, token: Token) -> bool:
        """Whether the work was done at once."""
        if token.stage == NEW:
            self.enter(token)
        if self.hooks and token.stage == ENTERED:
            if not self._prepare(token):
                return False
        elif self.element.inputs:
            self._map_inputs(token)
        if token.stage == ENTERED:
            token.stage = ARMED
            if self.boundaries and not self.arm(token, self.boundaries):
                return False
        if self.element.skip and self._is_skipped(token, self.element.skip):
            token.internal_data["collected"] = True
        elif not self.execute(token):
            token.stage = max(token.stage, WORKING)
            return False
        if token.listeners:
            token.disarm()
        token.stage = DONE
        return token.alive

    def _is_skipped(self, token: Token, condition: Expression) -> bool:
        scope = scopes.view(token)
        return any(scope.get(name) is True for name in SKIP_SWITCHES) and readings.holds(condition, scope)

    def _prepare(self, token: Token) -> bool:
        if not self.hooks_done(token, Moment.BEFORE_INPUTS):
            return False
        if "mapped" not in token.internal_data:
            self._map_inputs(token)
            token.internal_data["mapped"] = True
        return self.hooks_done(token, Moment.START)

    def _end(self, token: Token) -> bool:
        if token.stage == DONE:
            if "collected" not in token.internal_data:
                self.collect(token)
            if not token.alive:
                return False
            if self.hooks and not self.hooks_done(token, Moment.END):
                token.internal_data["collected"] = True
                return False
            if self.element.outputs:
                results = scopes.evaluate(self.element.outputs, scopes.view(token), in_use=token.data)
                scopes.write(token if self.is_item else token.scope, results)
            token.stage = MAPPED
        if not self.hooks:
            token.route = self.choose(token)
        elif not self._route_with_hooks(token):
            return False
        token.scope.task_spec.inner_leaving(token.scope, token)
        return True

    def _route_with_hooks(self, token: Token) -> bool:
        if not self.hooks_done(token, Moment.AFTER_OUTPUTS):
            return False
        if "route" not in token.internal_data:
            token.internal_data["route"] = [flow.id for flow in self.choose(token)]
        flows = {flow.id: flow for flow in self.element.outgoing}
        token.route = [flows[name] for name in token.internal_data["route"]]
        return self.hooks_done(token, Moment.TAKE)

    def hooks_done(self, token: Token, moment: Moment) -> bool:
        """Start the next hook that is due by this moment, if there is one. When it ends, the visit is run again."""
        notes = token.internal_data
        for spec in self.hooks[notes.get("hooks", 0) :]:
            assert spec.hook
            if spec.hook.moment > moment:
                break
            notes["hooks"] = notes.get("hooks", 0) + 1
            if spec.hook.flow is None or spec.hook.flow in notes["route"]:
                token.launch(spec)
                return False
        return True

    def start_owed(self, token: Token) -> bool:
        """Start the next hook that must run once more, out of its turn. False if there is none."""
        if owed := token.internal_data.get("owed"):
            index, notes = owed[0]
            token.launch(self.hooks[index]).internal_data.update(notes, again=True)
        return bool(owed)

    def _ask_again(self, token: Token) -> None:
        """A worker's answer may be why this stage failed, so a retry gets a new one."""
        moments = {DONE: [Moment.END], MAPPED: [Moment.AFTER_OUTPUTS]}.get(token.stage, range(Moment.END))
        ran = enumerate(spec.hook for spec in self.hooks[: token.internal_data["hooks"]])
        token.internal_data["owed"] = [[n, {}] for n, hook in ran if hook and hook.answer and hook.moment in moments]

    def _map_inputs(self, token: Token) -> None:
        # On a retry the inputs are worked out afresh, and must not see their own earlier results.
        if token.stage > ENTERED:
            scopes.remove(token, [mapping.target[0] for mapping in self.element.inputs], local=True)
        scope = scopes.view(token)
        scopes.write(token, scopes.evaluate(self.element.inputs, scope, in_use=scope), local=True)

    def _on_complete_hook(self, my_task: Token) -> None:
        effects = my_task.workflow.effects
        if self.shown:
            effects.append(ElementLeft(my_task.call, my_task.id, self.element.id, False, self.is_body))
        for flow in my_task.route:
            target = self._wf_spec.task_specs[flow.target]
            child = my_task._add_child(target)
            if flow.id:
                effects.append(FlowTaken(my_task.call, flow.id))
            if target.notes_arrival:
                child.internal_data["via"] = flow.id
        if self.undo:
            self.undo.remember(my_task)

    def _on_error(self, my_task: Token) -> None:
        # To Spiff an error is final. An incident waits for its retry.
        if my_task.alive:
            my_task._set_state(TaskState.WAITING)
            my_task.wait = "incident"
            my_task.workflow.effects.append(IncidentRaised(my_task.call, my_task.id, self.element.id, my_task.cause))

    def _on_cancel(self, my_task: Token) -> None:
        my_task.end_wait()
        if self.shown and my_task.stage != NEW:
            my_task.workflow.effects.append(ElementLeft(my_task.call, my_task.id, self.element.id, True, self.is_body))
        my_task.workflow._remove_task(my_task.id)

    def _on_trigger(self, my_task: Token, variables: Variables, local_variables: Variables) -> None:
        """What it waited for has come, with these results."""
        if my_task.stage == NEW:
            self.enter(my_task)
        my_task.end_wait()
        if name := self.element.payload_variable:
            variables = {name: variables[PAYLOAD] if variables.keys() == {PAYLOAD} else variables}
        scopes.put(my_task, local_variables, local=True)
        scopes.put(my_task, variables, self.element.keeps_results)
        my_task.finish()

    def enter(self, token: Token) -> None:
        token.stage = ENTERED
        if self.shown:
            scope = token.scope
            shown_id = scope.shown_id if scope.id else 0
            token.workflow.effects.append(ElementEntered(token.call, token.id, self.element.id, shown_id, self.is_body))

    def leave_early(self, token: Token) -> None:
        """Leave as completed, before what this token threw takes its scope away."""
        token.workflow.effects.append(ElementLeft(token.call, token.id, self.element.id))
        token.workflow._remove_task(token.id)

    def arm(self, token: Token, listeners: list["Spec"]) -> bool:
        """Start listening. False if a condition that holds already has ended or interrupted the token."""
        for spec in listeners:
            token.spawn(spec).run()
            if not token.alive or token.stage >= DONE or token.internal_data.get("interrupted"):
                return False
        return True

    def execute(self, token: Token) -> bool:
        """Do the element's work. False if the token now waits."""
        return True

    def collect(self, token: Token) -> None:
        """Take in the results of the work, before the output mappings."""

    def choose(self, token: Token) -> list[Flow]:
        """Every flow whose condition holds, or else the default one."""
        flows = self.element.outgoing
        if self.is_conditional:
            scope = scopes.view(token.scope, token)
            others = [flow for flow in flows if flow.id != self.element.default]
            flows = [flow for flow in others if flow.condition is None or readings.holds(flow.condition, scope)]
            if not any(flow.condition for flow in flows) and (self.element.default or not flows):
                flows += self.default_flow()
        return flows if self.element.tokens_made == 1 else flows * self.element.tokens_made

    def default_flow(self) -> list[Flow]:
        if self.element.default is None:
            raise Fault("no outgoing flow has a condition that is true, and there is no default flow")
        return [flow for flow in self.element.outgoing if flow.id == self.element.default]

    def inner_leaving(self, token: Token, inner: Token) -> None:
        """A token inside is about to complete. A fault here stops that one."""

    def inner_left(self, token: Token, inner: Token) -> None:
        if not token.inner:
            token.finish()

    def let_out(self, token: Token, variables: Variables) -> Variables:
        """An error or escalation from inside is on its way to a catcher. The variables that it carries on."""
        return variables

    def restore(self, token: Token) -> None:
        """Put a token that was just loaded back into the instance's indexes."""

    def caught(self, owner: Token, variables: Variables, local_variables: Variables) -> None:
        """This element's event has come to a listener of `owner`."""
        owner.trigger(variables, local_variables)

    def notice(self, token: Token, changes: set[tuple[str, str]]) -> None:
        """Variables that a conditional listener sees have changed."""

    def settle(self, scope: Token, arrivals: "Arrivals") -> bool:
        """Let waiting tokens through a join, if nothing more can come. True if anything moved."""
        return False

    def remember(self, token: Token) -> None:
        """Note a finished visit, so that it can be compensated."""

    @cached_property
    def downstream(self) -> frozenset[str]:
        """The names of the specs that a token here may come to."""
        return frozenset(spec.name for spec in walk(self.outputs, "outputs"))


def walk(first: list[Spec], direction: str, barrier: Spec | None = None) -> list[Spec]:
    """These specs and all that their "inputs" or "outputs" lead to, without passing the barrier."""
    found = [spec for spec in dict.fromkeys(first) if spec is not barrier]
    seen = {*found, barrier}
    for spec in found:
        for neighbour in getattr(spec, direction):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found
