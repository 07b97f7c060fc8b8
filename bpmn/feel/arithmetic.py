"""`+ - * / **` on every pair of types that has them. Any other pair gives null."""

import operator
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, Overflow
from typing import TypeAlias

from bpmn.feel.limits import ExpressionError, fault, spend, spend_on_text
from bpmn.feel.temporal import MICROSECOND, add_elapsed, add_months, midnight, on_some_day
from bpmn.feel.values import DECIMAL128, INT_MAX, NUMBERS, Number, Value, YearsMonths, truncated, type_name

Operation: TypeAlias = Callable[[Value, Value], Value]
Table: TypeAlias = dict[tuple[type, type], Operation]

# A power, root or logarithm takes as long as hundreds of simple operations.
POWER_OPERATIONS = 500


def numeric(on_decimals: Operation, on_ints: Operation | None = None) -> Table:
    table: Table = {(left, right): on_decimals for left in NUMBERS for right in NUMBERS}
    if on_ints:
        table[int, int] = lambda a, b: exact if -INT_MAX < (exact := on_ints(a, b)) < INT_MAX else on_decimals(a, b)
    return table


def either_way(table: Table) -> Table:
    def swapped(operation: Operation) -> Operation:
        return lambda a, b: operation(b, a)

    return table | {(right, left): swapped(operation) for (left, right), operation in table.items()}


def concatenate(a: str, b: str) -> str:
    spend_on_text(len(a) + len(b))
    return a + b


def power(base: Number, exponent: Number) -> Decimal | None:
    spend(POWER_OPERATIONS)
    result = DECIMAL128.power(base, exponent) if exponent else Decimal(1)
    return result if result.is_finite() else None


def elapsed(end: datetime, start: datetime) -> timedelta | None:
    if end.tzinfo is None or start.tzinfo is None:
        return end - start if end.tzinfo is start.tzinfo else None
    return end.astimezone(UTC) - start


def scale(length: timedelta | YearsMonths, by: Operation, number: Number) -> timedelta | YearsMonths:
    if isinstance(length, timedelta):
        return MICROSECOND * truncated(by(length // MICROSECOND, number))
    months = truncated(by(length.months, number))
    if abs(months) >= INT_MAX:
        raise OverflowError
    return YearsMonths(months)


def scaling(by: Operation) -> Table:
    return {(kind, number): lambda a, b: scale(a, by, b) for kind in (timedelta, YearsMonths) for number in NUMBERS}


ADD: Table = numeric(DECIMAL128.add, operator.add) | {
    (str, str): concatenate,
    (timedelta, timedelta): operator.add,
    (YearsMonths, YearsMonths): lambda a, b: YearsMonths(a.months + b.months),
    **either_way(
        {
            (datetime, timedelta): add_elapsed,
            (date, timedelta): lambda a, b: (midnight(a) + b).date(),
            (time, timedelta): lambda a, b: (on_some_day(a) + b % timedelta(days=1)).timetz(),
            (datetime, YearsMonths): lambda a, b: add_months(a, b.months),
            (date, YearsMonths): lambda a, b: add_months(a, b.months),
        }
    ),
}
SUBTRACT: Table = numeric(DECIMAL128.subtract, operator.sub) | {
    (timedelta, timedelta): operator.sub,
    (YearsMonths, YearsMonths): lambda a, b: YearsMonths(a.months - b.months),
    (datetime, timedelta): lambda a, b: a - b if a.tzinfo is UTC else add_elapsed(a, -b),
    (date, timedelta): lambda a, b: ADD[date, timedelta](a, -b),
    (time, timedelta): lambda a, b: ADD[time, timedelta](a, -b),
    (datetime, YearsMonths): lambda a, b: add_months(a, -b.months),
    (date, YearsMonths): lambda a, b: add_months(a, -b.months),
    (datetime, datetime): elapsed,
    (datetime, date): lambda a, b: elapsed(a, midnight(b)),
    (date, datetime): lambda a, b: elapsed(midnight(a), b),
    (date, date): operator.sub,
    (time, time): lambda a, b: elapsed(on_some_day(a), on_some_day(b)),
}
MULTIPLY: Table = numeric(DECIMAL128.multiply, operator.mul) | either_way(scaling(DECIMAL128.multiply))
DIVIDE: Table = numeric(DECIMAL128.divide) | {
    (timedelta, timedelta): lambda a, b: DECIMAL128.divide(a // MICROSECOND, b // MICROSECOND),
    (YearsMonths, YearsMonths): lambda a, b: DECIMAL128.divide(a.months, b.months),
    **scaling(DECIMAL128.divide),
}


def dispatcher(symbol: str, table: Table) -> Operation:
    find = table.get

    def calculate(a: Value, b: Value) -> Value:
        operation = find((type(a), type(b)))
        if operation is None:
            return None if a is None or b is None else fault(f"there is no {type_name(a)} {symbol} {type_name(b)}")
        try:
            return operation(a, b)
        except Overflow:
            raise too_large() from None
        except (ArithmeticError, ValueError):  # a division by zero, or a date outside the calendar
            return fault("it divides by zero" if symbol == "/" and not b else f"the result of {symbol} is out of range")

    return calculate


ARITHMETIC = {
    "+": dispatcher("+", ADD),
    "-": dispatcher("-", SUBTRACT),
    "*": dispatcher("*", MULTIPLY),
    "/": dispatcher("/", DIVIDE),
    "**": dispatcher("**", numeric(power)),
}


def negate(value: Value) -> Value:
    return ARITHMETIC["*"](value, -1) if type(value) is not Decimal else DECIMAL128.minus(value)


def too_large() -> ExpressionError:
    return ExpressionError("the expression makes a number above 9.99e6144, which is the largest there is")
