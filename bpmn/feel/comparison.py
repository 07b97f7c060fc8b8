"""Equality, order and membership. Each answers null where its operands cannot be compared."""

import operator
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import TypeAlias

from bpmn.feel.limits import fault, spend
from bpmn.feel.values import NUMBERS, Range, Value, YearsMonths, type_name

Comparison: TypeAlias = Callable[[Value, Value], bool | None]

ORDERED = frozenset({int, Decimal, str, date, time, datetime, timedelta, YearsMonths})
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LONG_TEXT = 1000


def equal(a: Value, b: Value) -> bool | None:
    kind = type(a)
    if kind is not type(b):
        if kind in NUMBERS and type(b) in NUMBERS:
            return bool(a == b)
        return False if a is None or b is None else None
    if kind is str:
        if len(a) > LONG_TEXT:
            spend(len(a) // LONG_TEXT)
    elif kind is list:
        spend(len(a))
        return len(a) == len(b) and all_true(map(equal, a, b))
    elif kind is dict:
        spend(len(a))
        return a.keys() == b.keys() and all_true(equal(value, b[key]) for key, value in a.items())
    elif kind is datetime or kind is time:
        return at_most(a, b) and at_most(b, a)
    same: bool = a == b
    return same


def unequal(a: Value, b: Value) -> bool | None:
    same = equal(a, b)
    return None if same is None else not same


def unordered(a: Value, b: Value) -> bool | None:
    if a is not None and b is not None:
        fault(f"it compares a {type_name(a)} with a {type_name(b)}")
    return None


def ordering(holds: Callable[[Value, Value], bool]) -> Comparison:
    def compare(a: Value, b: Value) -> bool | None:
        kind = type(a)
        if kind in NUMBERS:
            return holds(a, b) if type(b) in NUMBERS else unordered(a, b)
        if kind is not type(b) or kind not in ORDERED:
            return unordered(a, b)
        try:
            if kind is datetime and (a.fold or b.fold):  # the hour that repeats when summer time ends
                return holds(a - EPOCH, b - EPOCH)
            if kind is str:
                spend(len(a) // LONG_TEXT)
            return holds(a, b)
        except TypeError:
            fault("it compares a time that has a zone with one that has none")
            return None

    return compare


COMPARISONS: dict[str, Comparison] = {"=": equal, "!=": unequal} | {
    symbol: ordering(holds) for symbol, holds in ORDERINGS.items()
}
less, at_most = COMPARISONS["<"], COMPARISONS["<="]


def all_true(answers: Iterable[Value]) -> bool | None:
    result: bool | None = True
    for answer in answers:
        if answer is False:
            return False
        if answer is not True:
            result = None
    return result


def any_true(answers: Iterable[Value]) -> bool | None:
    result: bool | None = False
    for answer in answers:
        if answer is True:
            return True
        if answer is not False:
            result = None
    return result


def one_sided(symbol: str, end: Value) -> Range:
    if symbol in ("<", "<="):
        return Range(None, end, False, symbol == "<=", symbol)
    if symbol in (">", ">="):
        return Range(end, None, symbol == ">=", False, symbol)
    return Range(end, end, symbol == "=", symbol == "=", symbol)


def within(value: Value, span: Range) -> bool | None:
    if span.operator:
        return COMPARISONS[span.operator](value, span.end if span.start is None else span.start)
    above = (at_most if span.start_included else less)(span.start, value)
    below = (at_most if span.end_included else less)(value, span.end)
    return None if above is None or below is None else above and below


def satisfies(value: Value, test: Value) -> bool | None:
    """`value in test`, where the test is a range, a list of values or ranges, or one value."""
    if type(test) is Range:
        return within(value, test)
    if type(test) is not list:
        return equal(value, test)
    spend(len(test))
    if type(value) is list and equal(value, test):
        return True
    return any_true(within(value, item) if type(item) is Range else equal(value, item) is True for item in test)


def identity(value: Value) -> object:
    """A hashable stand-in that is the same for equal values, so that finding duplicates takes linear time."""
    kind = type(value)
    if kind is list:
        spend(len(value))
        return list, tuple(map(identity, value))
    if kind is dict:
        spend(len(value))
        return dict, frozenset((key, identity(item)) for key, item in value.items())
    return (bool, value) if kind is bool else value
