"""The kinds of field, and how a value that JSON or a spreadsheet spelled loosely becomes one."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

from bpmn.feel import Value, from_python, parse_date_time, to_text
from bpmn.feel.temporal import parse_date
from orchestrator.rules.points import coordinates_in
from orchestrator.rules.times import on_clock_of

YEARS = range(1900, 2200)
# Within these, a running sum stays exact in a few hundred digits, and a number fits a model's float64.
EXPONENT_MAX = 100
NESTING_MAX = 50
PLAIN_DIGITS = 30
PLAIN_MAX: int = 10**PLAIN_DIGITS

NUMBER = re.compile(r"[+-]?(\d{1,200}(\.\d{0,200})?|\.\d{1,200})([eE][+-]?\d{1,3})?", re.ASCII)
BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
COORDINATES = (("lat", "latitude"), ("lon", "lng", "long", "longitude"))


class UnfitError(Exception):
    """Holds what was wanted instead."""


@dataclass(frozen=True, slots=True)
class Field:
    kind: str
    required: bool = True
    members: tuple[tuple[str, "Field"], ...] = ()
    """Those that a context declares."""
    item: "Field | None" = None
    """What a list declares that it holds."""


def as_string(value: Value, zone: ZoneInfo) -> str:
    if type(value) not in (str, int, Decimal):
        raise UnfitError("text")
    return to_text(as_is(value))


def as_number(value: Value, zone: ZoneInfo) -> Value:
    if type(value) is str and NUMBER.fullmatch(text := value.strip()):
        value = from_python(Decimal(text))
    if type(value) not in (int, Decimal):
        raise UnfitError("a number, such as 12.50")
    return as_is(value)


def is_plain_number(sent: object) -> bool:
    """Whether it needs no rounding and is within all limits, as a short one without an exponent is."""
    if type(sent) is int:
        return -PLAIN_MAX < sent < PLAIN_MAX
    return type(sent) is Decimal and sent.is_finite() and len(text := str(sent)) <= PLAIN_DIGITS and "E" not in text


def as_boolean(value: Value, zone: ZoneInfo) -> bool:
    if type(value) is bool:
        return value
    flag = BOOLEANS.get(as_string(value, zone).strip().lower()) if type(value) in (str, int, Decimal) else None
    if flag is None:
        raise UnfitError("true or false")
    return flag


def as_date(value: Value, zone: ZoneInfo) -> date:
    if type(value) is str and (plain := parse_date(value)):
        return plain
    day = parse_date_time(value.strip()) if type(value) is str else value
    if type(day) is datetime and day.time() == time():
        return day.date()
    if type(day) is not date:
        raise UnfitError("a date, such as 2024-05-31")
    return day


def as_date_time(value: Value, zone: ZoneInfo) -> datetime:
    if type(value) is str:
        value = parse_date_time(value.strip().replace(" ", "T", 1))
    elif type(value) is date:
        value = datetime.combine(value, time())
    if type(value) is not datetime:
        raise UnfitError("a date and time, such as 2024-05-31T14:30:00Z")
    if value.year not in YEARS:
        raise UnfitError(f"in the years {YEARS[0]} to {YEARS[-1]}")
    return on_clock_of(zone, value if value.tzinfo else value.replace(tzinfo=zone))


def as_list(value: Value, zone: ZoneInfo) -> Value:
    if type(value) is not list:
        raise UnfitError("a list")
    return as_is(value)


def as_context(value: Value, zone: ZoneInfo) -> Value:
    if type(value) is not dict:
        raise UnfitError("an object with named members")
    return as_is(value)


def as_point(value: Value, zone: ZoneInfo) -> Value:
    """From named coordinates, GeoJSON, or a pair with the latitude first, as a list or as text."""
    if type(value) is dict and "coordinates" in value:
        pair = value["coordinates"][1::-1] if type(value["coordinates"]) is list else []
    elif type(value) is dict:
        named = {name.lower(): part for name, part in value.items()}
        pair = [next((named[name] for name in names if name in named), None) for names in COORDINATES]
    elif type(value) is str:
        pair = coordinates_in(value) or value.split(",")
    else:
        pair = value if type(value) is list else []
    with suppress(UnfitError, ValueError):
        lat, lon = (as_number(part, zone) for part in pair)
        if abs(lat) <= 90 and abs(lon) <= 180:
            return {"lat": lat, "lon": lon}
    raise UnfitError('a point, such as {"lat": 59.91, "lon": 10.75}')


def as_is(value: Value, depth: int = 0) -> Value:
    """Refuses, at any depth, what a database cannot store or a window cannot add up."""
    kind = type(value)
    if kind is str:
        if "\0" in value:
            raise UnfitError("free of NUL characters")
    elif kind is Decimal:
        if not -EXPONENT_MAX <= value.adjusted() < EXPONENT_MAX:
            raise UnfitError(f"between 1e-{EXPONENT_MAX} and 1e{EXPONENT_MAX} in size, or 0")
    elif kind is list or kind is dict:
        if depth >= NESTING_MAX:
            raise UnfitError(f"nested at most {NESTING_MAX} deep")
        for item in (*value, *value.values()) if kind is dict else value:
            as_is(item, depth + 1)
    return value


KINDS: dict[str, Callable[[Value, ZoneInfo], Value]] = {
    "string": as_string,
    "number": as_number,
    "boolean": as_boolean,
    "date": as_date,
    "date and time": as_date_time,
    "list": as_list,
    "context": as_context,
    "point": as_point,
    "any": lambda value, _: as_is(value),
}
KEY_KINDS = frozenset(KINDS) - {"list", "context", "point"}
