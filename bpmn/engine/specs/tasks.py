"""Activities that hold no others: jobs and scripts."""

from typing import Generic, TypeVar, cast

from bpmn.diagram.model import Job, Script
from bpmn.engine import readings, scopes
from bpmn.engine.effects import JobCreated
from bpmn.engine.specs.base import Spec
from bpmn.engine.tokens import Token
from bpmn.expressions.programs import Changes, Program
from bpmn.feel import Variables

W = TypeVar("W")


class Activity(Spec, Generic[W]):
    @property
    def work(self) -> W:
        return cast(W, self.element.work)


class JobTask(Activity[Job]):
    def execute(self, token: Token) -> bool:
        job = self.work
        topic = readings.text("the topic", job.topic, token)
        attempts = max(1, readings.count("the number of retries", job.attempts, token)) if job.attempts else None
        if job.headers:
            token.internal_data["properties" if job.is_camunda7 else "headers"] = job.headers
        if given := self.parameters(token):
            weight = scopes.weigh(given) - token.internal_data.get("given", 0)
            scopes.make_room(token, weight)
            scopes.charge(token, weight)
            token.internal_data["given"] = token.internal_data.get("given", 0) + weight
            token.internal_data["headers"] = given if job.is_camunda7 else job.headers | given
        token.wait = "job"
        token.workflow.effects.append(JobCreated(token.call, token.id, self.element.id, topic, attempts))
        return False

    def parameters(self, token: Token) -> Variables:
        if not self.work.parameters:
            return {}
        scope = scopes.view(token)
        return scopes.evaluate(self.work.parameters, scope, in_use=scope)


class ScriptTask(Activity[Script]):
    def execute(self, token: Token) -> bool:
        formula, scope = self.work.formula, scopes.view(token)
        if isinstance(formula, Program):
            self.apply(token, formula.run(scope))
        elif self.work.result:
            scopes.write(token, {self.work.result: formula(scope)}, self.element.keeps_results)
        else:
            formula(scope)
        return True

    def apply(self, token: Token, changes: Changes) -> None:
        results = changes.variables | ({self.work.result: changes.value} if self.work.result else {})
        # Camunda gives a plain element no scope of its own, so its local variables are those of the scope around it.
        owner = token if token.data or token.task_spec.element.children else token.scope
        writes = (
            scopes.Write(token, results, self.element.keeps_results),
            scopes.Write(owner, changes.local_variables, local=True),
        )
        scopes.make_room(token, sum(write.growth for write in writes))
        for write in writes:
            write.apply()
        scopes.remove(token, changes.removed)
