"""The input cells of a decision table: what each asks of its column's value."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bpmn.feel import Expression, compile_tree, syntax
from bpmn.feel.names import checked_by
from bpmn.feel.parser import parse_tests
from bpmn.feel.syntax import INPUT, Literal, Name, Node

JUEL_ORDERING = re.compile(r"[<>]|\b[lg][te]\b")
JUEL_NULL_CHECK = re.compile(r"\b(?:null|empty)\b")
SUBJECT = Name(INPUT)


@dataclass(frozen=True)
class Cell:
    test: Expression
    # It reads more than its column's value.
    reads_variables: bool
    # The cell has a case for a null input, as `null` and `not(is defined(?))` do.
    expects_null: bool
    # JUEL calls `null > 5` false, where the table must not take that for an answer.
    refuses_null: bool = False


def juel_cell(test: Expression, input_variable: str) -> Cell:
    expects_null = JUEL_NULL_CHECK.search(test.text) is not None
    refuses_null = input_variable in test.names and not expects_null and JUEL_ORDERING.search(test.text) is not None
    return Cell(test, bool(test.names - {input_variable}), expects_null, refuses_null)


def feel_cell(text: str, input_variable: str, names: Iterable[str]) -> Cell:
    tests, negated = parse_tests(text, names)
    tests = tuple(
        syntax.rewrite(test, lambda node: SUBJECT if node == Name(input_variable) else None) for test in tests
    )
    node: Node = syntax.Logic("or", tuple(map(as_condition, tests)))
    if negated:
        node = syntax.Call(Name("not"), (node,))
    expects_null = any(checked_by(part) == SUBJECT for part in syntax.walk(node))
    test = compile_tree(node, text)
    return Cell(test, bool(test.names - {INPUT}), expects_null)


def as_condition(test: Node) -> Node:
    match test:
        case Literal():
            return syntax.Binary("=", SUBJECT, test)
        case syntax.UnaryTest(operator, operand):
            return syntax.Binary(operator, SUBJECT, operand)
        case syntax.Interval() | syntax.List():
            return syntax.In(SUBJECT, (test,))
    if SUBJECT in syntax.walk(test):
        return test
    # As in Camunda, `amount > limit` is a condition of its own, unless the input is a boolean to compare it with.
    own_condition = syntax.Logic("and", (is_boolean(test), syntax.Binary("=", is_boolean(SUBJECT), Literal(False))))
    return syntax.If(own_condition, test, syntax.In(SUBJECT, (test,)))


def is_boolean(node: Node) -> Node:
    return syntax.InstanceOf(node, syntax.Type("boolean"))
