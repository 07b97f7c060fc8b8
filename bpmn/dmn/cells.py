"""The input cells of a decision table: what each asks of its column's value."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bpmn.feel import Expression, Value, syntax
from bpmn.feel.comparison import COMPARISONS, ORDERINGS, at_most
from bpmn.feel.library.ranges import literal_value
from bpmn.feel.names import checked_by
from bpmn.feel.syntax import INPUT, Literal, Name, Node

ORDERING = re.compile(r"[<>]|\b[lg][te]\b")
NULL_CHECK = re.compile(r"\b(?:null|empty|None)\b")
SUBJECT = Name(INPUT)


@dataclass(frozen=True)
class Cell:
    text: str
    test: Expression
    # It reads more than its column's value.
    reads_variables: bool
    # The cell has a case for a null input, as `null` and `not(is defined(?))` do.
    expects_null: bool
    # JUEL calls `null > 5` false, where the table must not take that for an answer.
    refuses_null: bool = False
    # What it compares its input with, if it does nothing else. Its answer can change only at these values.
    constants: tuple[Value, ...] | None = None
    orders: bool = False
    operations: int = 30


def foreign_cell(text: str, test: Expression, input_variable: str, operations: int = 30) -> Cell:
    """A condition in JUEL or Python."""
    expects_null = NULL_CHECK.search(test.text) is not None
    refuses_null = input_variable in test.names and not expects_null and ORDERING.search(test.text) is not None
    return Cell(text, test, bool(test.names - {input_variable}), expects_null, refuses_null, operations=operations)


def feel_cell(
    text: str, tests: tuple[Node, ...], negated: bool, input_variable: str, compiled: Callable[[Node], Expression]
) -> Cell:
    def simplified(node: Node) -> Node | None:
        if node == Name(input_variable):
            return SUBJECT
        return Literal(value) if type(node) is syntax.Call and (value := literal_value(node)) is not None else None

    conditions = tuple(as_condition(syntax.rewrite(test, simplified)) for test in tests)
    node = conditions[0] if len(conditions) == 1 else syntax.Logic("or", conditions)
    parts = list(syntax.walk(node))
    test = compiled(syntax.Call(Name("not"), (node,)) if negated else node)
    return Cell(
        text,
        test,
        reads_variables=bool(test.names - {INPUT}),
        expects_null=any(checked_by(part) == SUBJECT for part in parts),
        constants=tuple(part.value for part in parts if type(part) is Literal) if is_plain(parts) else None,
        orders=any(type(part) is syntax.Binary and part.operator in ORDERINGS for part in parts),
        operations=len(parts),
    )


def is_plain(parts: list[Node]) -> bool:
    """Whether these nodes only compare the input with constants."""

    def plain(part: Node) -> bool:
        if type(part) is syntax.Binary:
            return part.operator in COMPARISONS and part.left == SUBJECT and type(part.right) is Literal
        if type(part) is syntax.Logic:
            return all(type(operand) in (syntax.Binary, syntax.Logic) for operand in part.operands)
        return part == SUBJECT or type(part) is Literal

    return len(parts) > 1 and all(map(plain, parts))


def as_condition(test: Node) -> Node:
    match test:
        case Literal():
            return syntax.Binary("=", SUBJECT, test)
        case syntax.UnaryTest(operator, operand):
            return syntax.Binary(operator, SUBJECT, operand)
        case syntax.Interval(Literal(low) as start, Literal(high) as end) if at_most(low, high) is not None:
            above = syntax.Binary(">=" if test.start_included else ">", SUBJECT, start)
            return syntax.Logic("and", (above, syntax.Binary("<=" if test.end_included else "<", SUBJECT, end)))
        case syntax.Interval() | syntax.List():
            return syntax.In(SUBJECT, (test,))
    if SUBJECT in syntax.walk(test):
        return test
    # As in Camunda, `amount > limit` is a condition of its own, unless the input is a boolean to compare it with.
    own_condition = syntax.Logic("and", (is_boolean(test), syntax.Binary("=", is_boolean(SUBJECT), Literal(False))))
    return syntax.If(own_condition, test, syntax.In(SUBJECT, (test,)))


def is_boolean(node: Node) -> Node:
    return syntax.InstanceOf(node, syntax.Type("boolean"))
