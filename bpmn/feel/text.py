"""Values as people read them: FEEL's string()."""

from base64 import b64encode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from json.encoder import encode_basestring

from bpmn.feel.limits import spend, spend_on_text
from bpmn.feel.temporal import days_time_text, moment_text, years_months_text
from bpmn.feel.values import Function, Range, Value, YearsMonths, type_name


def to_text(value: Value) -> str:
    """Equal numbers give the same text, and null gives an empty one."""
    if type(value) is str:
        return value
    return "" if value is None else to_literal(value)


def to_literal(value: Value) -> str:
    """The value as it reads inside a list or a message: strings in quotes, and null by name."""
    return SPELLINGS[type(value)](value)


def describe(value: Value) -> str:
    """A few words for a message, such as `the string "0.9"`."""
    if value is None:
        return "null"
    if type(value) in (list, dict, bytes, Function):
        return f"a value of type {type_name(value)}"
    return f"the {type_name(value)} {to_literal(value)[:50]}"


def decimal_text(number: Decimal) -> str:
    text = format(number, "f") if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text


def list_text(items: list[Value]) -> str:
    return "[" + joined([paid(to_literal(item)) for item in items]) + "]"


def context_text(entries: dict[str, Value]) -> str:
    keys = (key if key.isidentifier() else to_literal(key) for key in entries)
    pairs = zip(keys, entries.values(), strict=True)
    return "{" + joined([paid(f"{key}: {to_literal(value)}") for key, value in pairs]) + "}"


def paid(text: str) -> str:
    """For text that is put together or taken apart piece by piece."""
    spend(1 + len(text))
    return text


def joined(parts: list[str]) -> str:
    spend_on_text(sum(map(len, parts)))
    return ", ".join(parts)


def range_text(span: Range) -> str:
    if span.operator:
        return f"{span.operator} {to_literal(span.end if span.start is None else span.start)}"
    opening, closing = "[" if span.start_included else "(", "]" if span.end_included else ")"
    return f"{opening}{to_literal(span.start)}..{to_literal(span.end)}{closing}"


SPELLINGS: dict[type, Callable[[Value], str]] = {
    type(None): lambda _: "null",
    bool: lambda flag: "true" if flag else "false",
    int: str,
    Decimal: decimal_text,
    str: encode_basestring,
    bytes: lambda content: b64encode(content).decode(),
    list: list_text,
    dict: context_text,
    date: date.isoformat,
    time: moment_text,
    datetime: moment_text,
    timedelta: days_time_text,
    YearsMonths: years_months_text,
    Range: range_text,
    Function: lambda function: f"function({', '.join(function.parameters)})",
}
