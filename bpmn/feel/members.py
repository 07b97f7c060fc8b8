"""What a value holds and what it is: `value.member`, `value[index]` and `instance of`."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from operator import attrgetter
from zoneinfo import ZoneInfo

from bpmn.feel.limits import spend
from bpmn.feel.syntax import Type
from bpmn.feel.temporal import midnight
from bpmn.feel.values import Range, Value, YearsMonths, type_name, whole

Getters = dict[str, Callable[[Value], Value]]

MISFIT = object()


def signed(part: int, negative: bool) -> int:
    return -part if negative else part


OF_DATE: Getters = {"weekday": date.isoweekday} | {name: attrgetter(name) for name in ("year", "month", "day")}
OF_TIME: Getters = {name: attrgetter(name) for name in ("hour", "minute", "second")} | {
    "time offset": lambda moment: moment.utcoffset(),
    "timezone": lambda moment: moment.tzinfo.key if type(moment.tzinfo) is ZoneInfo else None,
}
PROPERTIES: dict[type, Getters] = {
    date: OF_DATE,
    time: OF_TIME,
    datetime: OF_DATE | OF_TIME,
    timedelta: {
        "days": lambda length: signed(abs(length).days, length.days < 0),
        "hours": lambda length: signed(abs(length).seconds // 3600, length.days < 0),
        "minutes": lambda length: signed(abs(length).seconds // 60 % 60, length.days < 0),
        "seconds": lambda length: signed(abs(length).seconds % 60, length.days < 0),
    },
    YearsMonths: {
        "years": lambda length: signed(abs(length.months) // 12, length.months < 0),
        "months": lambda length: signed(abs(length.months) % 12, length.months < 0),
    },
    Range: {name: attrgetter(name.replace(" ", "_")) for name in ("start", "end", "start included", "end included")},
}


def member(value: Value, name: str) -> Value:
    kind = type(value)
    if kind is dict:
        return value.get(name)
    if kind is list:
        spend(len(value))
        return [item.get(name) if type(item) is dict else member(item, name) for item in value]
    getter = PROPERTIES[kind].get(name) if kind in PROPERTIES else None
    return getter(value) if getter else None


def offset_of(position: Value, length: int) -> int | None:
    """Python's index for a position that counts from 1, or back from -1."""
    number = whole(position)
    if not number or abs(number) > length:
        return None
    return number - 1 if number > 0 else length + number


def item_at(items: list[Value], position: Value) -> Value:
    offset = offset_of(position, len(items))
    return None if offset is None else items[offset]


def is_instance(value: Value, wanted: Type) -> bool:
    if wanted.check:
        return value is not None and wanted.check(value)
    if wanted.name == "Any":
        return value is not None
    if type_name(value) != wanted.name:
        return False
    if wanted.name == "context":
        return all(key in value and conforms(value[key], part) for key, part in wanted.members)
    if wanted.members and wanted.name in ("list", "range"):
        items = value if wanted.name == "list" else [value.start, value.end]
        spend(len(items))
        return all(conforms(item, wanted.members[0][1]) for item in items)
    return True


def conforms(value: Value, wanted: Type) -> bool:
    return value is None or is_instance(value, wanted)


def coerced(value: Value, fits: Callable[[Value], bool]) -> Value:
    """The value, or else what FEEL lets it stand for: its only item, a list of it, or its midnight. Else MISFIT."""
    if fits(value):
        return value
    if type(value) is list and len(value) == 1 and fits(value[0]):
        return value[0]
    if type(value) is date and fits(midnight(value)):
        return midnight(value)
    return [value] if fits([value]) else MISFIT
