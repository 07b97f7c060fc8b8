"""Listeners, pre- and post-scripts, and calls to Java. Each is a token inside the visit that waits for it."""

from bpmn.diagram.human_work import HumanWork
from bpmn.engine import readings, scopes
from bpmn.engine.specs.base import Spec
from bpmn.engine.specs.tasks import JobTask, ScriptTask
from bpmn.engine.tokens import ARMED, Fault, Token
from bpmn.expressions.programs import Changes
from bpmn.feel import Variables

CANDIDATES = {"candidateUsers": "candidate_users", "candidateGroups": "candidate_groups"}
TASK_SETTINGS = ("assignee", "priority", "dueDate", *CANDIDATES)
ASSIGNING = ("assignment", "assigning")


def assigned(task: Token, user: str | None) -> None:
    """The open task has changed hands. It stays open while its listeners run, but does not leave before they have."""
    notes, spec = task.internal_data, task.task_spec
    notes["assignee"] = user
    is_idle = not notes.get("owed")
    due = [n for n, each in enumerate(spec.hooks) if each.hook and each.hook.event in ASSIGNING]
    notes.setdefault("owed", []).extend([n, {"assignee": user}] for n in due)
    if is_idle:
        spec.start_owed(task)


class HookSpec(Spec):
    shown = False
    listens = True

    def _begin(self, token: Token) -> bool:
        assert self.hook
        visit, work = token.scope, token.scope.task_spec.element.work
        if self.hook.of_task and isinstance(work, HumanWork) and "assignee" not in visit.internal_data:
            visit.internal_data["assignee"] = readings.optional(work.assignee, visit)
        if (
            self.hook.event in ASSIGNING
            and "assignee" not in token.internal_data
            and not visit.internal_data["assignee"]
        ):
            return True
        return super()._begin(token)

    def _end(self, token: Token) -> bool:
        return True

    def _on_complete_hook(self, my_task: Token) -> None:
        visit = my_task.scope
        if "again" in my_task.internal_data:
            visit.internal_data["owed"].pop(0)
        if visit.wait == "task":
            visit.task_spec.start_owed(visit)
        else:
            visit._ready()

    def amend_task(self, visit: Token, settings: Variables) -> None:
        """Candidates are added to those that the diagram names."""
        if visit.stage > ARMED:
            raise Fault("a listener can change a task only before it is made; use the API for an open one")
        amended = dict(visit.internal_data.get("task", {}))
        for name in (name for name in TASK_SETTINGS if name in settings):
            value = settings[name]
            if name in CANDIDATES and type(value) is list:
                written = getattr(visit.task_spec.element.work, CANDIDATES[name], None)
                earlier = amended.get(name) or readings.names("the candidates", written, visit)
                value = [*earlier, *value]
            amended[name] = value
        _keep(visit, "task", amended)
        if "assignee" in settings:
            visit.internal_data["assignee"] = settings["assignee"]


class JobHook(HookSpec, JobTask):
    def parameters(self, token: Token) -> Variables:
        assert self.hook
        given = super().parameters(token)
        if self.hook.event:
            given["eventName"] = self.hook.event
        if self.hook.of_task:
            assignee = (token.scope.internal_data | token.internal_data).get("assignee")
            task = self.hook.interrupted or self.element
            given["task"] = {"taskDefinitionKey": task.id, "name": task.name, "assignee": assignee}
        return given

    def _on_trigger(self, my_task: Token, variables: Variables, local_variables: Variables) -> None:
        assert self.hook
        own = "result" if self.hook.answer else "task" if self.hook.of_task else None
        my_task.end_wait()
        my_task.internal_data["reply"] = (variables | local_variables).get(own or "")
        scopes.put(my_task.scope, {name: value for name, value in local_variables.items() if name != own}, local=True)
        scopes.put(my_task.scope, {name: value for name, value in variables.items() if name != own})
        my_task.finish()

    def _end(self, token: Token) -> bool:
        assert self.hook
        visit, reply = token.scope, token.internal_data.pop("reply", None)
        stage, token.stage = token.stage, ARMED  # After a fault here, a retry offers the job again.
        if self.hook.answer:
            if reply is None and not self.hook.may_be_null:
                raise Fault("the worker must return the expression's value as the variable result; retry to ask again")
            _keep(visit, "answers", visit.internal_data.get("answers", {}) | {self.hook.answer: reply})
        elif type(reply) is dict and visit.stage < ARMED:
            self.amend_task(visit, reply)
        token.stage = stage
        return True


class ScriptHook(HookSpec, ScriptTask):
    def apply(self, token: Token, changes: Changes) -> None:
        if changes.task:
            self.amend_task(token.scope, changes.task)
        super().apply(token.scope, changes)


def _keep(visit: Token, note: str, values: Variables) -> None:
    weight = scopes.weigh(values) - scopes.weigh(visit.internal_data.get(note, {}))
    scopes.make_room(visit, weight)
    scopes.charge(visit, weight)
    visit.internal_data[note] = values
