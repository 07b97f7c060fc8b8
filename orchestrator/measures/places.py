"""The places that an event names: by a name, a point, or both."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bpmn.feel import Value
from orchestrator.rules.fields import UnfitError, as_point
from orchestrator.rules.times import DEFAULT_ZONE

NAMES = ("name", "place", "city", "label")
NAME_LENGTH_MAX = 200
# About a hundred metres. Without rounding, each reading of a moving sensor would be a place of its own.
DIGITS = 3


class Place(NamedTuple):
    name: str
    lat: float | None
    lon: float | None


def places_in(value: Value) -> Iterator[Place]:
    """What is neither a name nor a point is no place."""
    point = point_of(value)
    if point or type(value) is dict:
        named = {key.lower(): part for key, part in value.items()} if type(value) is dict else {}
        name = next((named[key] for key in NAMES if type(named.get(key)) is str), "")
        if point or name.strip():
            yield Place(" ".join(name.split())[:NAME_LENGTH_MAX], *(point or (None, None)))
    elif type(value) is str and value.strip():
        yield Place(" ".join(value.split())[:NAME_LENGTH_MAX], None, None)
    elif type(value) is list:
        for item in value:
            yield from places_in(item)


def point_of(value: Value) -> tuple[float, float] | None:
    with suppress(UnfitError):
        point = as_point(value, DEFAULT_ZONE)
        return round(float(point["lat"]), DIGITS), round(float(point["lon"]), DIGITS)
    return None
