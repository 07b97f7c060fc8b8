"""Values as they are stored: JSON that loses nothing.

What JSON lacks is written as `{"$": [kind, ...]}`. So is a user's dict that has the key "$" itself.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import inf
from typing import Any
from zoneinfo import ZoneInfo

from bpmn.errors import Rejection
from bpmn.feel.exchange import decode_json, encode_json
from bpmn.feel.values import Range, Value, YearsMonths, type_name

TAG = "$"
UNTAGGED = frozenset({type(None), bool, int, Decimal, str})


def dumps(value: Value) -> str:
    return encode_json(pack(value)).decode()


def loads(text: str) -> Value:
    value, tags = decode_json(text), text.count(f'"{TAG}"')
    return unpack(value, tags) if tags else value


def pack(value: Value) -> Any:
    """The value with tags in it. A container is copied only if something in it changes."""
    kind = type(value)
    if kind is dict:
        if TAG not in value and UNTAGGED.issuperset(map(type, value.values())):
            return value
        packed = value
        for key, item in value.items():
            if type(item) not in UNTAGGED and (tagged := pack(item)) is not item:
                if packed is value:
                    packed = value.copy()
                packed[key] = tagged
        return {TAG: ["dict", *packed.items()]} if TAG in value else packed
    if kind is list or kind is tuple:
        if UNTAGGED.issuperset(map(type, value)):
            return value
        return [item if type(item) in UNTAGGED else pack(item) for item in value]
    if kind in UNTAGGED:
        return value
    if kind not in PACKERS:
        raise Rejection(f"a {type_name(value)} cannot be stored in a variable; store its result instead")
    return {TAG: PACKERS[kind](value)}


def unpack(decoded: Any, tags_max: float = inf) -> Value:
    """Works in place, on what was just decoded, and looks no further once it has found so many tags."""
    containers: list[Any] = [outermost := [decoded]]
    for container in containers:
        for key, item in container.items() if type(container) is dict else enumerate(container):
            if (kind := type(item)) is dict and TAG in item:
                name, *parts = item[TAG]
                container[key] = UNPACKERS[name](*parts)
                if (tags_max := tags_max - 1) == 0:
                    return outermost[0]
            elif (kind is dict or kind is list) and item:
                containers.append(item)
    return outermost[0]


def pack_datetime(moment: datetime) -> tuple[object, ...]:
    if moment.tzinfo is UTC:  # the encoder writes these itself, several times faster than isoformat()
        return "datetime", moment
    if type(moment.tzinfo) is ZoneInfo:
        return "zoned", moment.replace(tzinfo=None).isoformat(), moment.tzinfo.key, moment.fold
    return "datetime", moment.isoformat()


def pack_time(clock: time) -> tuple[object, ...]:
    if type(clock.tzinfo) is ZoneInfo:
        return "zoned time", clock.replace(tzinfo=None).isoformat(), clock.tzinfo.key
    return "time", clock.isoformat()


PACKERS: dict[type, Callable[[Any], tuple[object, ...]]] = {
    datetime: pack_datetime,
    time: pack_time,
    date: lambda day: ("date", day),
    timedelta: lambda length: ("duration", length.days, length.seconds, length.microseconds),
    YearsMonths: lambda length: ("months", length.months),
    bytes: lambda content: ("bytes", b64encode(content).decode()),
    Range: lambda span: ("range", pack([span.start, span.end]), span.start_included, span.end_included, span.operator),
}
UNPACKERS: dict[str, Callable[..., Value]] = {
    "datetime": datetime.fromisoformat,
    "zoned": lambda local, zone, fold: datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(zone), fold=fold),
    "time": time.fromisoformat,
    "zoned time": lambda local, zone: time.fromisoformat(local).replace(tzinfo=ZoneInfo(zone)),
    "date": date.fromisoformat,
    "duration": timedelta,
    "months": YearsMonths,
    "bytes": b64decode,
    "range": lambda ends, *rest: Range(*unpack(ends), *rest),
    "dict": lambda *entries: dict(map(unpack, entries)),
}
