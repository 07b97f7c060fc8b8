"""What FEEL gains in a rule file. Like FEEL's own functions, each gives null for what it cannot work on."""

from collections.abc import Callable
from decimal import Decimal
from inspect import signature
from math import asin, cos, radians, sin, sqrt

from bpmn.feel import ExpressionError, Function, Value, from_python
from bpmn.feel.values import NUMBERS
from orchestrator.rules.summaries import merged
from orchestrator.rules.tags import combinations, index_of_tags

EARTH_RADIUS_KM = 6371.0088

Point = tuple[float, float]


def point_in(value: Value) -> Point | None:
    """Latitude and longitude, from `{lat, lon}`."""
    if type(value) is dict and type(value.get("lat")) in NUMBERS and type(value.get("lon")) in NUMBERS:
        return float(value["lat"]), float(value["lon"])
    return None


def distance(a: Value, b: Value) -> Decimal | None:
    """Along the Earth's surface, in kilometres, to the millimetre."""
    start, end = point_in(a), point_in(b)
    if start is None or end is None:
        return None
    lat_a, lon_a, lat_b, lon_b = map(radians, (*start, *end))
    haversine = sin((lat_b - lat_a) / 2) ** 2 + cos(lat_a) * cos(lat_b) * sin((lon_b - lon_a) / 2) ** 2
    return Decimal(f"{2 * EARTH_RADIUS_KM * asin(min(1, sqrt(haversine))):.6f}")


def within(point: Value, area: Value) -> bool | None:
    """An area is a circle, `{lat, lon, km}`, or the list of a polygon's corners."""
    if type(area) is dict:
        away = distance(point, area)
        return None if away is None or type(area.get("km")) not in NUMBERS else bool(away <= area["km"])
    place = point_in(point)
    corners = [found for corner in area if (found := point_in(corner))] if type(area) is list else []
    if place is None or len(corners) < 3 or len(corners) < len(area):
        return None
    # Each edge goes the shorter way round, so an area may lie across the 180th meridian.
    ring = [corners[0]]
    for lat, lon in corners[1:]:
        ring.append((lat, ring[-1][1] + (lon - ring[-1][1] + 180) % 360 - 180))
    return any(encloses(ring, place[0], place[1] + turn) for turn in (0, 360, -360))


def encloses(ring: list[Point], lat: float, lon: float) -> bool:
    crossings = sum(
        (lat_a > lat) != (lat_b > lat) and lon < lon_a + (lat - lat_a) / (lat_b - lat_a) * (lon_b - lon_a)
        for (lat_a, lon_a), (lat_b, lon_b) in zip(ring, [*ring[1:], ring[0]], strict=True)
    )
    return crossings % 2 == 1


def as_function(python: Callable[..., object], gives_feel: bool = False) -> Function:
    """Whatever goes wrong in it is the expression's failure, and no crash. `gives_feel` spares its result the check."""

    def call(arguments: Value) -> Value:
        try:
            result = python(*arguments)
            return result if gives_feel else from_python(result)
        except ExpressionError:
            raise
        except Exception as error:
            raise ExpressionError(f"{python.__name__} failed: {type(error).__name__}: {error}") from error

    parameters = signature(python).parameters
    return Function(tuple(parameters), call, sum(each.default is not each.empty for each in parameters.values()))


FUNCTIONS = {
    "distance": as_function(distance),
    "within": as_function(within),
    "combinations": as_function(combinations),
    "index_of_tags": as_function(index_of_tags, gives_feel=True),
    "summary": as_function(merged, gives_feel=True),
}
