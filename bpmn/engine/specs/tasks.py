"""Activities that hold no others: jobs, user tasks, scripts and decisions."""

from typing import Generic, TypeVar, cast

from bpmn.diagram.model import Decide, HumanWork, Job, ResultShape, Script
from bpmn.dmn import Outcome
from bpmn.engine import readings, scopes
from bpmn.engine.effects import DecisionEvaluated, JobCreated, TaskCreated
from bpmn.engine.specs.base import Spec
from bpmn.engine.tokens import Fault, Token
from bpmn.feel import Value, to_text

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


class UserTask(Activity[HumanWork]):
    def execute(self, token: Token) -> bool:
        work = self.work
        created = TaskCreated(
            token.call,
            token.id,
            self.element.id,
            name=to_text(readings.optional(work.name, token)),
            form=readings.text("the form", work.form, token) if work.form else None,
            assignee=self._assignee(token),
            candidate_users=readings.names("the candidate users", work.candidate_users, token),
            candidate_groups=readings.names("the candidate groups", work.candidate_groups, token),
            priority=readings.count("the priority", work.priority, token) if work.priority else 50,
            due=readings.moment("the due date", work.due, token),
        )
        is_offered = created.assignee or created.candidate_users or created.candidate_groups
        if (work.candidate_users or work.candidate_groups) and not is_offered:
            raise Fault("the candidates come to nobody, which would open the task to everyone; name one and retry")
        token.wait = "task"
        token.workflow.effects.append(created)
        return False

    def _assignee(self, token: Token) -> str | None:
        """A null leaves the task to its candidates. With none, it would open the task to everyone."""
        work = self.work
        has_candidates = work.candidate_users or work.candidate_groups
        if work.assignee is None or (has_candidates and readings.optional(work.assignee, token) in (None, "")):
            return None
        return readings.text("the assignee", work.assignee, token)


class ScriptTask(Activity[Script]):
    def execute(self, token: Token) -> bool:
        value = self.work.formula(scopes.view(token))
        if self.work.result:
            scopes.write(token, {self.work.result: value}, self.element.keeps_results)
        return True


class DecisionTask(Activity[Decide]):
    def execute(self, token: Token) -> bool:
        work, instance = self.work, token.workflow
        key = readings.text("the decision", work.decision, token)
        decision = instance.catalog.find_decision(key, token.process.version)
        if decision is None:
            raise Fault(f"the decision {key} is not deployed; deploy it and retry")
        outcome = decision.evaluate(scopes.view(token))
        planned = scopes.Write(
            token, {work.result: _shaped(outcome, work.shape)} if work.result else {}, self.element.keeps_results
        )
        scopes.make_room(token, planned.growth)
        instance.effects.append(
            DecisionEvaluated(token.call, token.id, self.element.id, key, tuple(outcome.rules), outcome.result)
        )
        planned.apply()
        return True


def _shaped(outcome: Outcome, shape: ResultShape) -> Value:
    if shape == "natural":
        return outcome.result
    rows = list(outcome.rows)
    if shape.startswith("single") and len(rows) > 1:
        raise Fault(f"{shape} needs at most one matching rule, but there are {len(rows)}")
    if shape in ("singleEntry", "collectEntries"):
        if any(len(row) > 1 for row in rows):
            raise Fault(f"{shape} needs a decision with one output")
        rows = [value for row in rows for value in row.values()]
    return next(iter(rows), None) if shape.startswith("single") else rows
