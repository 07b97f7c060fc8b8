"""The values that expressions, variables and events hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_EVEN, Context, Decimal, DivisionByZero, InvalidOperation, Overflow
from typing import Any, TypeAlias

Value: TypeAlias = Any
"""None, bool, int, Decimal, str, bytes, list, dict, date, time, datetime, timedelta, YearsMonths, Range or Function.

Never a float or a subclass of these, and never changed once it is made.
"""
Variables: TypeAlias = dict[str, Value]
Scope: TypeAlias = Mapping[str, Value]
Number: TypeAlias = int | Decimal

# Where a scope holds the time that now() and today() give. No expression can spell this name.
NOW = "`now`"

DECIMAL128 = Context(
    prec=34, rounding=ROUND_HALF_EVEN, Emin=-6143, Emax=6144, traps=[DivisionByZero, InvalidOperation, Overflow]
)
NUMBERS = frozenset({int, Decimal})
INT_MAX: int = 10**DECIMAL128.prec


@dataclass(frozen=True, slots=True, order=True)
class YearsMonths:
    """A years and months duration, which has no fixed length in seconds."""

    months: int


@dataclass(frozen=True, slots=True)
class Range:
    """`[start..end]`, or with an `operator` a test such as `< 5`, which has one end only."""

    start: Value
    end: Value
    start_included: bool
    end_included: bool
    operator: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    parameters: tuple[str, ...]
    call: Callable[[Sequence[Value]], Value]
    optional: int = 0
    """How many of its last parameters may be left out."""


TYPE_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    Decimal: "number",
    str: "string",
    bytes: "bytes",
    list: "list",
    dict: "context",
    date: "date",
    time: "time",
    datetime: "date and time",
    timedelta: "days and time duration",
    YearsMonths: "years and months duration",
    Range: "range",
    Function: "function",
}


def type_name(value: Value) -> str:
    return TYPE_NAMES.get(type(value), type(value).__name__)


def truncated(number: Number) -> int:
    """For use as a position or a count. It is capped, as making an int of 1e6000 is slow."""
    return int(max(-INT_MAX, min(number, INT_MAX)))


def whole(value: Value) -> int | None:
    """The value as an int, if it is a whole number of at most 34 digits."""
    if type(value) is int:
        return value
    is_whole = type(value) is Decimal and -INT_MAX < value < INT_MAX and value == value.to_integral_value()
    return int(value) if is_whole else None
