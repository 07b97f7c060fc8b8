"""A decision as `design/decision.html` shows it: alone, or with what one evaluation read, matched and gave."""

from dataclasses import dataclass

from bpmn.dmn import Decision, Evaluation, Rule
from bpmn.dmn.boxes import Box
from bpmn.engine.effects import DecisionEvaluated
from bpmn.feel import Value
from orchestrator.processes.decisions import evaluations_of

# Of a longer table, an evaluation shows only the rules that matched.
RULES_SHOWN_MAX = 200


@dataclass(frozen=True)
class Row:
    number: int
    rule: Rule
    cells: list[str]
    matched: bool


@dataclass(frozen=True)
class Shown:
    decision: Decision
    evaluation: Evaluation | None = None

    @property
    def source(self) -> str:
        """The logic, if it is not a table."""
        logic = self.decision.logic
        if self.decision.kind == "service":
            outputs = ", ".join(output.name for _, output in self.decision.requires)
            return f"Takes: {', '.join(self.decision.parameters) or 'nothing'}\nGives: {outputs}"
        return logic.text if isinstance(logic, Box) else ""

    @property
    def inputs(self) -> list[tuple[str, Value]]:
        """Each column or variable, with the value that it had."""
        values = self.evaluation.inputs if self.evaluation else {}
        if self.decision.table and not (values and isinstance(values, dict)):
            labels = [column.label for column in self.decision.table.inputs]
            return list(zip(labels, values or [None] * len(labels), strict=True))
        return list(values.items()) if isinstance(values, dict) else []

    @property
    def is_shortened(self) -> bool:
        return bool(self.evaluation and self.decision.table and len(self.decision.table.rules) > RULES_SHOWN_MAX)

    @property
    def rows(self) -> list[Row]:
        rules = self.decision.table.rules if self.decision.table else ()
        matched, shortened = set(self.evaluation.rules if self.evaluation else ()), self.is_shortened
        return [
            Row(
                number, rule, [cell.text if cell else "-" for cell in (*rule.inputs, *rule.outputs)], rule.id in matched
            )
            for number, rule in enumerate(rules, 1)
            if rule.id in matched or not shortened
        ]


def plain(decision: Decision) -> list[Shown]:
    """The decision, and then all the logic that it requires."""
    nodes = (decision, *reversed(decision.graph(services=True)))
    return [Shown(node) for node in nodes if node.logic or node.kind == "service"]


def evaluated(fact: DecisionEvaluated) -> list[Shown]:
    """The decision in the version that ran, and then what it required."""
    return [Shown(node, evaluation) for node, evaluation in reversed(evaluations_of(fact))]
