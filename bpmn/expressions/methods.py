"""The Java methods that JUEL may call: the common ones of String, List, Map, Number, dates and Spin's JSON."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from operator import attrgetter
from typing import Any, TypeAlias

from bpmn.expressions import decision_results, spin
from bpmn.expressions.operators import BINARY, to_number, to_string
from bpmn.feel import Expression, ExpressionError, Value, YearsMonths, to_json
from bpmn.feel.arithmetic import ARITHMETIC
from bpmn.feel.comparison import equal
from bpmn.feel.library import lists, strings
from bpmn.feel.limits import spend, spend_on_text, spend_on_value
from bpmn.feel.text import describe
from bpmn.feel.values import TYPE_NAMES, whole

Method: TypeAlias = Callable[..., Value]

GETTER = re.compile(r"(?:get|is)([A-Z])(\w*)")
STEPS: dict[str, Value] = {"Years": YearsMonths(12), "Months": YearsMonths(1)} | {
    unit: timedelta(**{unit.lower(): 1}) for unit in ("Weeks", "Days", "Hours", "Minutes", "Seconds")
}
STEPS["Millis"] = timedelta(milliseconds=1)
# As Joda and java.time name them.
DATE_PARTS = {"year": "Year", "month": "MonthOfYear MonthValue", "day": "DayOfMonth"}
TIME_PARTS = {"hour": "HourOfDay Hour", "minute": "MinuteOfHour Minute", "second": "SecondOfMinute Second"}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class JavaCall(ExpressionError):
    """The expression is well-formed, but only Java could work it out."""

    def __init__(self, name: str, arguments: Expression | None = None) -> None:
        super().__init__(f"{name} is Java code, which cannot be called here; set a variable in a service task before")
        self.name = name
        self.arguments = arguments
        """Their list, if the whole expression is one call."""


def position(value: Value, highest: int) -> int:
    number = to_number(value)
    if not 0 <= number <= highest:
        raise ValueError(f"position {number} is out of range")
    return int(number)


def substring(text: Value, start: Value, end: Value = None) -> Value:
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


def with_parts(*parts: str) -> Method:
    def change(moment: date, *values: Value) -> date:
        numbers: dict[str, Any] = dict(zip(parts, (whole(to_number(value)) for value in values), strict=True))
        if None in numbers.values():
            raise ValueError("expected a whole number")
        if "microsecond" in numbers:
            numbers["microsecond"] *= 1000
        return moment.replace(**numbers)

    return change


def milliseconds(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(milliseconds=1)


def contains_all(items: list[Value], wanted: Value) -> bool:
    if type(wanted) is not list:
        raise ValueError(f"expected a list, but found {describe(wanted)}")
    return all(lists.list_contains(items, item) for item in wanted)


def as_json(value: Value) -> str:
    spend_on_value(value)
    return to_json(value)


def same(value: Value, *_: Value) -> Value:
    return value


def on(name: str, count: int, method: Method, *kinds: type) -> None:
    METHODS.setdefault((name, count), {}).update(dict.fromkeys(kinds, method))


METHODS: dict[tuple[str, int], dict[type, Method]] = {}
"""By name and number of arguments, then by the type of the receiver."""

on("equals", 1, lambda value, other: equal(value, other) is True, *TYPE_NAMES)
on("toString", 0, to_string, *TYPE_NAMES)
on("toString", 0, as_json, list, dict)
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
on("keySet", 0, lambda entries: lists.paid(list(entries)), dict)
on("values", 0, lambda entries: lists.paid(list(entries.values())), dict)
on("intValue", 0, truncated, int, Decimal)
on("longValue", 0, truncated, int, Decimal)
on("doubleValue", 0, Decimal, int, Decimal)
on("floatValue", 0, Decimal, int, Decimal)
on("booleanValue", 0, same, bool)
on("abs", 0, lambda number: BINARY["-"](0, number) if number < 0 else number, int, Decimal)
on("compareTo", 1, lambda a, b: BINARY[">"](a, b) - BINARY["<"](a, b), int, Decimal, date, datetime)
on("containsAll", 1, contains_all, list)
on("subList", 2, lambda items, start, end: lists.paid(substring(items, start, end)), list)
on("getFirst", 0, lambda items: items[position(0, len(items) - 1)], list)
on("getLast", 0, lambda items: items[position(len(items) - 1, len(items))], list)
on("entrySet", 0, lambda entries: lists.paid([{"key": key, "value": item} for key, item in entries.items()]), dict)

on("toDate", 0, same, date, datetime)
on("toInstant", 0, same, datetime)
on("toLocalDate", 0, datetime.date, datetime)
on("getTime", 0, milliseconds, datetime)
on("getMillis", 0, milliseconds, datetime)
on("getDayOfWeek", 0, date.isoweekday, date, datetime)
on("getDayOfYear", 0, lambda day: day.timetuple().tm_yday, date, datetime)
on("withMillisOfSecond", 1, with_parts("microsecond"), datetime)
on("withTime", 4, with_parts(*TIME_PARTS, "microsecond"), datetime)
on("withDate", 3, with_parts(*DATE_PARTS), datetime)
on("withTimeAtStartOfDay", 0, lambda moment: moment.replace(hour=0, minute=0, second=0, microsecond=0), datetime)
for name, symbol in {"before": "<", "isBefore": "<", "after": ">", "isAfter": ">", "isEqual": "=="}.items():
    on(name, 1, BINARY[symbol], date, datetime)
for unit, length in STEPS.items():
    on(f"plus{unit}", 1, shift("+", length), date, datetime)
    on(f"minus{unit}", 1, shift("-", length), date, datetime)
for part, spellings in (DATE_PARTS | TIME_PARTS).items():
    for name in spellings.split():
        owners = (date, datetime) if part in DATE_PARTS else (datetime,)
        on(f"get{name}", 0, attrgetter(part), *owners)
        on(f"with{name}", 1, with_parts(part), *owners)

METHODS |= decision_results.METHODS

on("prop", 1, spin.prop, dict, str)
on("hasProp", 1, spin.has_prop, dict, str)
on("jsonPath", 1, spin.json_path, dict, list, str)
on("fieldNames", 0, lambda entries: lists.paid(list(entries)), dict)
on("mapTo", 1, same, *TYPE_NAMES)
on("value", 0, same, *TYPE_NAMES)
on("element", 0, same, *TYPE_NAMES)
on("elements", 0, same, list)
on("elementList", 0, same, list)
on("stringValue", 0, same, str)
on("numberValue", 0, same, int, Decimal)
on("boolValue", 0, same, bool)
NODES = {"Null": (type(None),), "String": (str,), "Number": (int, Decimal), "Boolean": (bool,), "Array": (list,)}
for name, kinds in (NODES | {"Object": (dict,)}).items():
    on(f"is{name}", 0, lambda node, kinds=kinds: type(node) in kinds, *TYPE_NAMES)


def is_known(name: str, count: int) -> bool:
    return (name, count) in METHODS or bool(getter(name, count))


def find_method(name: str, count: int) -> Method:
    """The function to call with the receiver and the arguments."""
    by_type = getter(name, count) | METHODS.get((name, count), {})

    def call(receiver: Value, *arguments: Value) -> Value:
        if receiver is None and name != "isNull":
            return None
        if type(receiver) not in by_type:
            raise ExpressionError(f"{describe(receiver)} has no method {name}()")
        if type(receiver) is str:
            spend(len(receiver) // 100)
        try:
            return by_type[type(receiver)](receiver, *arguments)
        except (ValueError, OverflowError) as error:
            raise ExpressionError(f"{name}() failed: {error}") from None

    return call


def getter(name: str, count: int) -> dict[type, Method]:
    """A Java object arrives here as a context, so `order.getTotal()` reads its `total`."""
    match = GETTER.fullmatch(name)
    if match is None or count:
        return {}
    key = match[1].lower() + match[2]

    def read(entries: dict[str, Value]) -> Value:
        if key not in entries:
            raise ExpressionError(f"{name}() reads {key}, which is not defined")
        return entries[key]

    return {dict: read}
