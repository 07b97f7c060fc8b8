"""The Java methods that JUEL may call: the common ones of String, List, Map, Number and Joda's DateTime."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TypeAlias

from bpmn.expressions.operators import BINARY, to_number, to_string
from bpmn.feel import ExpressionError, Value, YearsMonths
from bpmn.feel.arithmetic import ARITHMETIC
from bpmn.feel.comparison import equal
from bpmn.feel.library import lists, strings
from bpmn.feel.limits import spend, spend_on_text
from bpmn.feel.text import describe
from bpmn.feel.values import TYPE_NAMES

Method: TypeAlias = Callable[..., Value]

GETTER = re.compile(r"(?:get|is)([A-Z])(\w*)")
STEPS: dict[str, Value] = {"Years": YearsMonths(12), "Months": YearsMonths(1)} | {
    unit: timedelta(**{unit.lower(): 1}) for unit in ("Weeks", "Days", "Hours", "Minutes", "Seconds")
}


def position(value: Value, highest: int) -> int:
    number = to_number(value)
    if not 0 <= number <= highest:
        raise ValueError(f"position {number} is out of range")
    return int(number)


def substring(text: str, start: Value, end: Value = None) -> str:
    stop = len(text) if end is None else position(end, len(text))
    return text[position(start, stop) : stop]


def replace(text: str, old: Value, new: Value) -> str:
    old, new = to_string(old), to_string(new)
    spend_on_text(len(text) + text.count(old) * len(new))
    return text.replace(old, new)


def split(text: str, pattern: Value) -> list[str]:
    parts = strings.split(text, to_string(pattern))
    while text and parts and not parts[-1]:
        parts.pop()
    return parts


def index_from(text: str, part: Value, start: Value) -> int:
    return text.find(to_string(part), int(min(max(to_number(start), 0), len(text))))


def compare_to(text: str, other: Value) -> int:
    other = to_string(other)
    spend(min(len(text), len(other)))
    return next((ord(a) - ord(b) for a, b in zip(text, other, strict=False) if a != b), len(text) - len(other))


def truncated(number: int | Decimal) -> int | Decimal:
    return number if isinstance(number, int) else number.to_integral("ROUND_DOWN")


def shift(symbol: str, step: Value) -> Method:
    return lambda moment, times: ARITHMETIC[symbol](moment, ARITHMETIC["*"](step, to_number(times)))


def on(name: str, count: int, method: Method, *kinds: type) -> None:
    METHODS.setdefault((name, count), {}).update(dict.fromkeys(kinds, method))


METHODS: dict[tuple[str, int], dict[type, Method]] = {}
"""By name and number of arguments, then by the type of the receiver."""

on("equals", 1, lambda value, other: equal(value, other) is True, *TYPE_NAMES)
on("toString", 0, to_string, *TYPE_NAMES)
on("isEmpty", 0, lambda value: not value, str, list, dict)
on("size", 0, len, list, dict)
on("length", 0, len, str)
on("isBlank", 0, lambda text: not text.strip(), str)
on("trim", 0, str.strip, str)
on("toLowerCase", 0, str.lower, str)
on("toUpperCase", 0, str.upper, str)
on("equalsIgnoreCase", 1, lambda text, other: other is not None and text.lower() == to_string(other).lower(), str)
on("contains", 1, lambda text, part: to_string(part) in text, str)
on("startsWith", 1, lambda text, part: text.startswith(to_string(part)), str)
on("endsWith", 1, lambda text, part: text.endswith(to_string(part)), str)
on("indexOf", 1, lambda text, part: text.find(to_string(part)), str)
on("indexOf", 2, index_from, str)
on("compareTo", 1, compare_to, str)
on("lastIndexOf", 1, lambda text, part: text.rfind(to_string(part)), str)
on("charAt", 1, lambda text, index: text[position(index, len(text) - 1)], str)
on("concat", 1, lambda text, more: ARITHMETIC["+"](text, to_string(more)), str)
on("substring", 1, substring, str)
on("substring", 2, substring, str)
on("replace", 2, replace, str)
on("replaceAll", 2, lambda text, pattern, new: strings.replace(text, to_string(pattern), to_string(new)), str)
on("matches", 1, lambda text, pattern: strings.matches(text, rf"\A(?:{to_string(pattern)})\z"), str)
on("split", 1, split, str)
on("get", 1, lambda items, index: items[position(index, len(items) - 1)], list)
on("contains", 1, lists.list_contains, list)
on("indexOf", 1, lambda items, item: next(iter(lists.index_of(items, item)), 0) - 1, list)
on("get", 1, lambda entries, key: entries.get(to_string(key)), dict)
on("getOrDefault", 2, lambda entries, key, default: entries.get(to_string(key), default), dict)
on("containsKey", 1, lambda entries, key: to_string(key) in entries, dict)
on("containsValue", 1, lambda entries, item: lists.list_contains(list(entries.values()), item), dict)
on("keySet", 0, list, dict)
on("values", 0, lambda entries: list(entries.values()), dict)
on("intValue", 0, truncated, int, Decimal)
on("longValue", 0, truncated, int, Decimal)
on("doubleValue", 0, Decimal, int, Decimal)
on("toDate", 0, lambda moment: moment, datetime)
on("before", 1, BINARY["<"], datetime)
on("after", 1, BINARY[">"], datetime)
for unit, length in STEPS.items():
    on(f"plus{unit}", 1, shift("+", length), datetime)
    on(f"minus{unit}", 1, shift("-", length), datetime)


def find_method(name: str, count: int) -> Method:
    """The function to call with the receiver and the arguments."""
    by_type = METHODS.get((name, count)) or getter(name, count)

    def call(receiver: Value, *arguments: Value) -> Value:
        if receiver is None:
            return None
        if type(receiver) not in by_type:
            raise ExpressionError(f"{describe(receiver)} has no method {name}()")
        if type(receiver) is str:
            spend(len(receiver) // 100)
        try:
            return by_type[type(receiver)](receiver, *arguments)
        except ValueError as error:
            raise ExpressionError(f"{name}() failed: {error}") from None

    return call


def getter(name: str, count: int) -> dict[type, Method]:
    """A Java object arrives here as a context, so `order.getTotal()` reads its `total`."""
    match = GETTER.fullmatch(name)
    if match is None or count:
        raise ExpressionError(f"there is no method {name}(): Java code cannot be called; use a worker, or FEEL")
    key = match[1].lower() + match[2]

    def read(entries: dict[str, Value]) -> Value:
        if key not in entries:
            raise ExpressionError(f"{name}() reads {key}, which is not defined")
        return entries[key]

    return {dict: read}
