"""Business rule tasks."""

from functools import cached_property

from bpmn.diagram import usage
from bpmn.diagram.model import Assignment, Constant, Decide, ResultShape
from bpmn.dmn import Outcome
from bpmn.dmn.records import kept, record_of
from bpmn.engine import readings, scopes
from bpmn.engine.effects import DecisionEvaluated
from bpmn.engine.specs.tasks import Activity
from bpmn.engine.tokens import Fault, Token
from bpmn.expressions import decision_results
from bpmn.feel import Value


class DecisionTask(Activity[Decide]):
    @cached_property
    def maps_result(self) -> bool:
        is_read = any(decision_results.NAME in (usage.reads(each.source) or ()) for each in self.element.outputs)
        return is_read and self.work.shape != "natural" and self.work.result != decision_results.NAME

    def execute(self, token: Token) -> bool:
        work, instance = self.work, token.workflow
        key = readings.text("the decision", work.decision, token)
        decision = instance.catalog.find_decision(key, token.process.version)
        if decision is None:
            raise Fault(f"the decision {key} is not deployed; deploy it and retry")
        if work.shape == "variables":
            decision = decision.as_spiffs
        outcome = decision.evaluate(scopes.view(token))
        if work.shape == "variables":
            results = decision.by_output(outcome) if outcome.rows else {}
            paths = {tuple((name or decision.variable).split(".")): value for name, value in results.items()}
            merging = (Assignment(path, Constant(value)) for path, value in paths.items())
            results = scopes.evaluate(merging, scopes.view(token), in_use=())
        else:
            results = {work.result: _shaped(outcome, work.shape)} if work.result else {}
        planned = scopes.Write(token, results, self.element.keeps_results)
        if self.maps_result:
            scopes.write(token, {decision_results.NAME: list(outcome.rows)}, local=True)
        scopes.make_room(token, planned.growth)
        record, result = record_of(decision, outcome), outcome.result if results else kept(outcome.result)
        instance.effects.append(
            DecisionEvaluated(token.call, token.id, self.element.id, key, outcome.rules, result, record)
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
