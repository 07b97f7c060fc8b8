"""A decision table, and which of its rules match."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bpmn.dmn.boxes import Box, made_of
from bpmn.dmn.cells import Cell
from bpmn.dmn.running import evaluate_defined
from bpmn.dmn.sieve import Sieve, positions_in
from bpmn.dmn.types import ItemType
from bpmn.expressions.operators import to_string
from bpmn.feel import ExpressionError, Scope, Value, Variables
from bpmn.feel.limits import spend
from bpmn.feel.syntax import INPUT
from bpmn.feel.text import describe

SIEVED_RULES_MIN = 8


@dataclass(frozen=True)
class Input:
    id: str
    label: str
    expression: Box
    variable: str
    """What the column's cells may call its value, besides `?`."""
    type: ItemType | None
    listed: Cell | None
    """The values that the column lists, where they are a hint and not part of its type."""


@dataclass(frozen=True)
class Output:
    id: str
    label: str
    name: str
    default: Box | None
    priorities: tuple[Value, ...]
    makes_text: bool = False


def as_text(value: Value) -> Value:
    """As Camunda 7 does in a column of the type `string`."""
    return to_string(value) if type(value) in (int, Decimal, bool) else value


@dataclass(frozen=True)
class Rule:
    """An empty cell, or a dash, is None."""

    id: str
    description: str
    """With its annotations."""
    inputs: tuple[Cell | None, ...]
    outputs: tuple[Box | None, ...]
    line: int | None

    @cached_property
    def tests(self) -> tuple[tuple[int, Cell], ...]:
        return tuple((column, cell) for column, cell in enumerate(self.inputs) if cell)

    @cached_property
    def operations(self) -> int:
        return 5 + sum(cell.operations for _, cell in self.tests)


@dataclass(frozen=True)
class Table:
    hit_policy: str
    aggregation: str | None
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    rules: tuple[Rule, ...]
    line: int | None
    may_be_spiffs: bool
    """Where no cell shows it, only the task that calls the table tells SpiffArena's from Camunda's."""

    @cached_property
    def parts(self) -> Box:
        """All of its expressions as one, for what they read."""
        boxes = [column.expression for column in self.inputs] + [column.default for column in self.outputs]
        for rule in self.rules:
            boxes += rule.outputs
            for column, cell in rule.tests:
                needed = frozenset(route[0] for route in cell.test.needed)
                boxes.append(Box("", cell.test, cell.test.names, needed).given(INPUT, self.inputs[column].variable))
        return made_of(filter(None, boxes), f"(a decision table of {len(self.rules)} rules)", lambda _: None)

    @cached_property
    def names(self) -> frozenset[str]:
        return self.parts.names

    @cached_property
    def needed(self) -> frozenset[str]:
        return self.parts.needed

    @cached_property
    def sieves(self) -> list[Sieve]:
        """A rule with a cell that may raise is never ruled out."""
        plain = [(n, rule) for n, rule in enumerate(self.rules) if all(cell.constants for _, cell in rule.tests)]
        columns = range(len(self.inputs))
        return [Sieve((n, cell) for n, rule in plain if (cell := rule.inputs[column])) for column in columns]

    def candidates(self, values: list[Value]) -> Iterable[Rule]:
        if len(self.rules) < SIEVED_RULES_MIN:
            return self.rules
        remaining = (1 << len(self.rules)) - 1
        for sieve, value in zip(self.sieves, values, strict=True):
            remaining &= ~sieve.refusing(value)
        return map(self.rules.__getitem__, positions_in(remaining))


def matching_rules(table: Table, values: list[Value], scope: Scope) -> list[Rule]:
    """Raises rather than pass over a rule that might have matched, had its input been there."""
    scopes = [
        {**scope, column.variable: value, INPUT: value} for column, value in zip(table.inputs, values, strict=True)
    ]
    matched, undecided = [], []
    for rule in table.candidates(values):
        spend(rule.operations)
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
    for column, cell in rule.tests:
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
        f"so `{cell.text}` in rule {rule.id} is neither true nor false; {advice}"
    )
