"""Activities that hold no others: jobs and scripts."""

from typing import Generic, TypeVar, cast

from bpmn.diagram.model import Job, Script
from bpmn.engine import readings, scopes
from bpmn.engine.effects import JobCreated
from bpmn.engine.specs.base import Spec
from bpmn.engine.tokens import Token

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
        token.wait = "job"
        token.workflow.effects.append(JobCreated(token.call, token.id, self.element.id, topic, attempts))
        return False


class ScriptTask(Activity[Script]):
    def execute(self, token: Token) -> bool:
        value = self.work.formula(scopes.view(token))
        if self.work.result:
            scopes.write(token, {self.work.result: value}, self.element.keeps_results)
        return True
