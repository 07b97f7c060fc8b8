"""What holds other elements: processes, subprocesses, transactions, ad-hoc subprocesses and call activities."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from bpmn.diagram.model import AdHoc, Call, Moment, Passing
from bpmn.engine import readings, scopes
from bpmn.engine.effects import ProcessCalled, ProcessEnded
from bpmn.engine.specs.base import Spec
from bpmn.engine.specs.tasks import Activity
from bpmn.engine.tokens import DONE, ENDED, Fault, Token
from bpmn.expressions.programs import EXECUTION
from bpmn.feel import NOW, Variables


class Subprocess(Spec):
    def execute(self, token: Token) -> bool:
        if start := token.internal_data.pop("start", None):
            self._start_at(token, *start)
        else:
            for spec in self.entries:
                token.launch(spec)
            if not token.inner:
                return True
        if self.listeners and token.inner:
            self.arm(token, self.listeners)
        return False

    def _start_at(self, token: Token, name: str, variables: Variables, local_variables: Variables) -> None:
        scopes.put(token, local_variables, local=True)
        start = token.spawn(self._wf_spec.task_specs[name])
        start.trigger(variables, {})
        # It leaves now, since the correlation keys of the event subprocesses may need its outputs.
        token.workflow.ready.popleft().run()

    @cached_property
    def entries(self) -> list[Spec]:
        return [self._wf_spec.task_specs[entry.id] for entry in self.element.entries or self.element.start_events]


class ProcessScope(Subprocess):
    """The process itself, as the root or as called."""

    shown = False

    def _run_hook(self, my_task: Token) -> None:
        if my_task.stage < DONE:
            self._begin(my_task)
        elif self.hooks_done(my_task, Moment.TAKE):
            self._leave(my_task, my_task.internal_data["last"])

    def inner_left(self, token: Token, inner: Token) -> None:
        if token.inner:
            return
        if self.hooks:
            token.internal_data["last"] = inner.task_spec.element.id
            token.finish()
        else:
            self._leave(token, inner.task_spec.element.id)

    def _leave(self, token: Token, last: str) -> None:
        token.disarm()
        token.route = []
        self._close(token, last)
        token.complete()

    def _on_cancel(self, my_task: Token) -> None:
        super()._on_cancel(my_task)
        self._close(my_task, None)

    def _close(self, token: Token, element: str | None) -> None:
        token.stage = ENDED
        token.internal_data.clear()
        token.workflow.effects.append(ProcessEnded(token.call, element))


class CallActivity(Activity[Call]):
    def execute(self, token: Token) -> bool:
        call, instance = self.work, token.workflow
        key = readings.text("the called process", call.process, token)
        version = instance.catalog.find_process(key, token.process.version)
        if version is None:
            raise Fault(f"the process {key} is not deployed; deploy it and retry")
        if sum(outer.id < 0 for outer in token.outwards()) >= instance.limits.call_depth:
            raise Fault(f"processes may call each other {instance.limits.call_depth} deep at most; is it endless?")
        process = instance.catalog.process(version)
        if len(process.starts) > 1 and not process.body.entries:
            raise Fault(f"the process {key} cannot be called, since it has no plain start event")
        scope = scopes.view(token)
        given = _passed(call.given, scope, token.data | _surroundings(scope))
        given = _only(process.body.takes, given, f"the process {key} takes")
        scopes.make_room(token, scopes.weigh(given))
        business_key = self._business_key(token)
        instance.effects.append(ProcessCalled(token.id, token.call, version, business_key))
        callee = Token(instance, self._wf_spec.compile(process).start, token, -token.id)
        callee.version = version
        if business_key:
            callee.internal_data["key"] = business_key
        scopes.put(callee, given)
        callee._ready()
        return False

    def _business_key(self, token: Token) -> str:
        if self.work.business_key:
            return readings.text("the business key", self.work.business_key, token)
        return str(token.process.internal_data.get("key", "")) if self.work.inherits_key else ""

    def inner_left(self, token: Token, inner: Token) -> None:
        token.internal_data["returned"] = inner.data
        if inner.task_spec.element.gives is not None:
            token.internal_data["gives"] = list(inner.task_spec.element.gives)
        token.finish()

    def collect(self, token: Token) -> None:
        notes = token.internal_data
        self._take_back(token, _only(notes.get("gives"), notes["returned"], "the called process should give"))

    def let_out(self, token: Token, variables: Variables) -> Variables:
        callee = token.inner.get(-token.id)
        if callee is None or not self.work.returns_on_throw:
            return variables
        self._take_back(token, callee.data | variables)
        return {}

    def _take_back(self, token: Token, final: Variables) -> None:
        scope = final | {NOW: token.workflow.now}
        shared = _passed((each for each in self.work.returned if not each.local), scope, scope)
        own = _passed((each for each in self.work.returned if each.local), scope, scope)
        scopes.write(token, shared, self.element.keeps_results)
        scopes.write(token, own, local=True)


def _passed(passings: Iterable[Passing], scope: Variables, local: Variables) -> Variables:
    passed: Variables = {}
    for passing in passings:
        source = local if passing.local else scope
        passed |= {passing.only.target[0]: passing.only.source(source)} if passing.only else source
    passed.pop(NOW, None)
    passed.pop(EXECUTION, None)
    return passed


def _surroundings(scope: Variables) -> Variables:
    return {name: scope[name] for name in (NOW, EXECUTION) if name in scope}


def _only(names: Sequence[str] | None, variables: Variables, who: str) -> Variables:
    if names is None:
        return variables
    if missing := [name for name in names if name not in variables]:
        raise Fault(f"{who} {', '.join(missing)}, which is not defined")
    return {name: variables[name] for name in names}


class AdHocSubprocess(Activity[AdHoc], Subprocess):
    """Runs the chosen activities, or all that no flow leads to, until they are done or its condition holds."""

    def execute(self, token: Token) -> bool:
        offered = [spec.name for spec in self.entries]
        chosen = readings.names("the active elements", self.work.chosen, token) if self.work.chosen else offered
        if unknown := [name for name in chosen if name not in offered]:
            raise Fault(f"the active elements must be among {', '.join(offered)}, but include {', '.join(unknown)}")
        if not chosen:
            return True
        token.internal_data["left"] = list(chosen)
        self._activate(token)
        self.arm(token, self.listeners)
        return False

    def _activate(self, token: Token) -> None:
        left = token.internal_data["left"]
        while left and not (self.work.sequential and token.inner):
            token.launch(self._wf_spec.task_specs[left.pop(0)])

    def inner_leaving(self, token: Token, inner: Token) -> None:
        if self.work.until and readings.is_met(self.work.until, scopes.view(token)):
            token.internal_data["enough"] = True

    def inner_left(self, token: Token, inner: Token) -> None:
        notes = token.internal_data
        if "enough" in notes and self.work.cancels_remaining:
            token.clear()
        if "enough" not in notes and "interrupted" not in notes:
            self._activate(token)
        super().inner_left(token, inner)
