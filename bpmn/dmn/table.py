"""A decision table, and which of its rules match."""

from collections.abc import Callable
from dataclasses import dataclass

from bpmn.dmn.cells import Cell
from bpmn.feel import Expression, ExpressionError, Scope, Value, Variables, parse_date_time
from bpmn.feel.library.signatures import resolve
from bpmn.feel.syntax import INPUT
from bpmn.feel.temporal import parse_date, parse_duration, parse_time
from bpmn.feel.text import describe

# JSON has no dates, and forms and files often give numbers as text, so a column's type says how to read text.
TEXT_READERS: dict[str, Callable[[str], Value]] = {
    **dict.fromkeys(("number", "integer", "long", "double"), resolve("number", 1, ())),
    **dict.fromkeys(("dateTime", "date and time"), parse_date_time),
    **dict.fromkeys(("dayTimeDuration", "days and time duration"), parse_duration),
    **dict.fromkeys(("yearMonthDuration", "years and months duration"), parse_duration),
    "boolean": {"true": True, "false": False}.get,
    "date": lambda text: parse_date(text) or parse_date_time(text),
    "time": parse_time,
}


@dataclass(frozen=True)
class Outcome:
    result: Value
    rules: tuple[str, ...]
    """The ids of the rules that count."""
    rows: list[Variables]


@dataclass(frozen=True)
class Input:
    label: str
    expression: Expression
    type: str
    variable: str
    """What the column's cells may call its value, besides `?`."""


@dataclass(frozen=True)
class Output:
    label: str
    name: str
    default: Expression | None
    priorities: tuple[Value, ...]


@dataclass(frozen=True)
class Rule:
    """An empty cell, or a dash, is None."""

    id: str
    description: str
    inputs: tuple[Cell | None, ...]
    outputs: tuple[Expression | None, ...]


@dataclass(frozen=True)
class Table:
    hit_policy: str
    aggregation: str | None
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    rules: tuple[Rule, ...]

    def expressions(self) -> list[Expression]:
        found = [column.expression for column in self.inputs] + [column.default for column in self.outputs]
        for rule in self.rules:
            found += [*(cell.test for cell in rule.inputs if cell), *rule.outputs]
        return [expression for expression in found if expression]


def evaluate_defined(expression: Expression, scope: Scope) -> Value:
    """Unlike in FEEL, a missing variable is an error: `if score > 0.9 then ... else "approve"` must not approve."""
    if expression.needed and (missing := expression.undefined(scope)):
        raise ExpressionError(f"{missing[0]} is not defined; set it first, or allow for that with `get or else`")
    return expression(scope)


def input_value(column: Input, scope: Scope) -> Value:
    value = evaluate_defined(column.expression, scope)
    if type(value) is str and column.type in TEXT_READERS and (typed := TEXT_READERS[column.type](value)) is not None:
        return typed
    return value


def matching_rules(table: Table, scope: Variables) -> list[Rule]:
    """Raises rather than pass over a rule that might have matched, had its input been there."""
    values = [input_value(column, scope) for column in table.inputs]
    scopes = [
        {**scope, column.variable: value, INPUT: value} for column, value in zip(table.inputs, values, strict=True)
    ]
    matched, undecided = [], []
    for rule in table.rules:
        columns = unanswered_columns(rule, scopes)
        if columns:
            undecided += [(rule, column) for column in columns]
        elif columns is not None:
            matched.append(rule)
            if table.hit_policy == "FIRST":
                break
    for rule, column in undecided:
        check_harmless(table, rule, column, scopes[column], matched)
    return matched


def unanswered_columns(rule: Rule, scopes: list[Variables]) -> tuple[int, ...] | None:
    """None if the rule does not match; else the columns whose cells are neither true nor false."""
    columns: tuple[int, ...] = ()
    for column, cell in enumerate(rule.inputs):
        if cell is not None:
            scope = scopes[column]
            if cell.refuses_null and scope[INPUT] is None:
                answer = None
            else:
                answer = evaluate_defined(cell.test, scope) if cell.reads_variables else cell.test(scope)
            if answer is False:
                return None
            if answer is not True:
                columns += (column,)
    return columns


def check_harmless(table: Table, rule: Rule, column: int, scope: Variables, matched: list[Rule]) -> None:
    """An undecided rule may be passed over only if a matching rule is written for this very kind of value."""
    cell, value = rule.inputs[column], scope[INPUT]
    assert cell
    recognised = (other for other_rule in matched if (other := other_rule.inputs[column]))
    if not cell.reads_variables and any(value is not None or other.expects_null for other in recognised):
        return
    advice = (
        "set it first, or add a rule for null" if value is None else "check the types and values that the cell uses"
    )
    raise ExpressionError(
        f"the input {table.inputs[column].expression.text} is {describe(value)}, "
        f"so `{cell.test.text}` in rule {rule.id} is neither true nor false; {advice}"
    )
