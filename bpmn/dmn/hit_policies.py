"""What a table answers, given the rules that match."""

from bpmn.dmn.boxes import Box
from bpmn.dmn.running import Outcome
from bpmn.dmn.table import Output, Rule, Table, as_text, matching_rules
from bpmn.feel import ExpressionError, Scope, Value, Variables
from bpmn.feel.comparison import equal
from bpmn.feel.library.signatures import resolve
from bpmn.feel.limits import meter, spend

SINGLE_HIT = ("UNIQUE", "FIRST", "ANY", "PRIORITY")
MULTIPLE_HIT = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
BY_PRIORITY = ("PRIORITY", "OUTPUT ORDER")
AGGREGATIONS = {name: resolve(name.lower(), 1, ()) for name in ("SUM", "MIN", "MAX", "COUNT")}


def evaluate_table(table: Table, scope: Scope) -> Outcome:
    spend(len(table.rules) // 100 + (len(table.inputs) + 1) * (len(scope) + len(table.outputs)))
    values, outer = [column.expression.run(scope) for column in table.inputs], meter.fault
    hits = [(rule, row_of(table, rule.outputs, scope)) for rule in matching_rules(table, values, scope)]
    meter.fault = outer  # a cell that cannot be compared has been judged there
    if len(hits) > 1:
        hits = counting(table, hits)
    rules, rows = tuple(rule.id for rule, _ in hits), [row for _, row in hits]
    if not rows and any(column.default for column in table.outputs):
        rows = [row_of(table, tuple(column.default for column in table.outputs), scope)]
    results = rows if len(table.outputs) > 1 else [row[table.outputs[0].name] for row in rows]
    if table.aggregation:
        result = aggregate(table.aggregation, results)
        return Outcome(result, rules, [] if result is None else [{table.outputs[0].name: result}], values)
    if table.hit_policy in MULTIPLE_HIT:
        return Outcome(results, rules, rows, values)
    return Outcome(results[0] if results else None, rules, rows, values)


def row_of(table: Table, cells: tuple[Box | None, ...], scope: Scope) -> Variables:
    pairs = zip(table.outputs, cells, strict=True)
    return {
        column.name: cell and (as_text(cell.run(scope)) if column.makes_text else cell.run(scope))
        for column, cell in pairs
    }


def counting(table: Table, hits: list[tuple[Rule, Variables]]) -> list[tuple[Rule, Variables]]:
    """Those of several hits that count, in the order of the result."""
    if table.hit_policy == "UNIQUE":
        raise violation(hits, "UNIQUE allows only one")
    if table.hit_policy == "ANY" and not all(equal(row, hits[0][1]) for _, row in hits):
        raise violation(hits, "ANY requires that their outputs agree")
    if table.hit_policy in BY_PRIORITY:
        hits = sorted(hits, key=lambda hit: [rank(column, hit[1][column.name]) for column in table.outputs])
    return hits[:1] if table.hit_policy in SINGLE_HIT else hits


def rank(column: Output, value: Value) -> int:
    return next((n for n, listed in enumerate(column.priorities) if equal(value, listed)), len(column.priorities))


def aggregate(aggregation: str, outputs: list[Value]) -> Value:
    result = AGGREGATIONS[aggregation](outputs)
    if result is None and outputs:
        raise ExpressionError(f"{aggregation} needs a number from each matching rule; one of them gave something else")
    return result


def violation(hits: list[tuple[Rule, Variables]], demand: str) -> ExpressionError:
    rules = ", ".join(rule.id for rule, _ in hits[:10])
    return ExpressionError(f"the rules {rules} all match, but the hit policy {demand}; change the rules or the policy")
