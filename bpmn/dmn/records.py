"""What history keeps of an evaluation. It is written for every transaction, so it is a bare list."""

from collections.abc import Iterator, Sequence

from bpmn.dmn.decision import Decision
from bpmn.dmn.hit_policies import MULTIPLE_HIT
from bpmn.dmn.running import Evaluation, Outcome
from bpmn.dmn.table import Output, Table
from bpmn.errors import Rejection
from bpmn.feel import Function, Value, Variables, dumps
from bpmn.feel.text import describe

# A larger value is in the history of the variables already, or can be worked out from it.
VALUE_LENGTH_MAX = 2000
VALUE_ITEMS_MAX = 200


def record_of(decision: Decision, outcome: Outcome) -> list[Value]:
    """The decision's version and its inputs, and then a list for each evaluation that it required."""
    record = [decision.version, kept_inputs(outcome.inputs)]
    for step in outcome.required:
        record.append([step.address, kept_inputs(step.inputs), list(step.rules), kept(step.result)])
    return record


def kept_inputs(inputs: list[Value] | Variables) -> Value:
    if isinstance(inputs, dict):
        return {name: kept(value) for name, value in inputs.items()}
    return [kept(value) for value in inputs]


def kept(value: Value) -> Value:
    kind = type(value)
    if kind is str:
        return value if len(value) <= VALUE_LENGTH_MAX else value[:VALUE_LENGTH_MAX] + "\N{HORIZONTAL ELLIPSIS}"
    if kind in (list, dict, bytes, Function) and not is_small(value):
        return f"({describe(value)}, not kept)"
    return value


def is_small(value: Value) -> bool:
    pending, left = [value], VALUE_ITEMS_MAX
    while pending and left >= 0:
        item = pending.pop()
        if type(item) in (list, dict):
            left -= len(item)
            pending += () if left < 0 else item.values() if type(item) is dict else item
        elif type(item) in (str, bytes) and len(item) > VALUE_LENGTH_MAX:
            return False
    try:
        return left >= 0 and len(dumps(value)) <= VALUE_LENGTH_MAX
    except Rejection:  # it holds a function
        return False


def version_in(record: list[Value]) -> int | None:
    version: int | None = record[0]
    return version


def evaluations_in(
    record: list[Value], decision: Decision, rules: Sequence[str], result: Value
) -> list[tuple[Decision, Evaluation]]:
    """Each with what was evaluated, in the order in which they finished. The last is the decision's own."""
    nodes = {node.address(decision): node for node in (*decision.graph(services=True), decision)}
    steps = [*(Evaluation(*step) for step in record[2:]), Evaluation(decision.key, record[1], rules, result)]
    return [(nodes[step.address], step) for step in steps]


def outputs_of(table: Table, evaluation: Evaluation) -> Iterator[tuple[str, Output, Value]]:
    """What each rule that counted gave in each column, as far as the result shows it. An aggregate does not."""
    results = evaluation.result if table.hit_policy in MULTIPLE_HIT else [evaluation.result]
    if type(results) is list and not table.aggregation:
        for rule, result in zip(evaluation.rules, results, strict=False):
            for column in table.outputs:
                several = len(table.outputs) > 1 and type(result) is dict
                yield rule, column, result.get(column.name) if several else result
