"""Located events on a grid of latitude and longitude, fitted to them. It needs no tiles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, cos, floor, log10, pi, radians

from bpmn.feel import Value, Variables
from orchestrator.rules.functions import EARTH_RADIUS_KM, Point, point_in
from orchestrator.situations.wording import title

HEIGHT, MARGIN, SCALE_MAX = 320, 44, 140
KM_PER_DEGREE = EARTH_RADIUS_KM * pi / 180
SPAN_MIN_DEGREES = 0.01
SHAPES = (
    "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
    "m-5-5h10v10h-10z",
    "m0-7l7 12h-14z",
    "m0-7l7 7l-7 7l-7-7z",
)


@dataclass(frozen=True)
class Pin:
    path: str
    series: int
    label: str


@dataclass(frozen=True)
class Map:
    pins: list[Pin]
    legend: list[tuple[str, str]]
    """Each type of event, with its shape."""
    parallels: list[tuple[int, str]]
    meridians: list[tuple[int, str]]
    scale: tuple[int, str]
    """Its length, and the distance that this is at the middle of the map."""
    width: int
    height: int = HEIGHT


def map_of(events: Iterable[Variables], width: int) -> Map | None:
    located = [(event, point) for event in events for point in points_in(event)]
    if not located:
        return None
    lats, lons = [lat for _, (lat, _) in located], unwrapped([lon for _, (_, lon) in located])
    lat_middle, lon_middle = (min(lats) + max(lats)) / 2, (min(lons) + max(lons)) / 2
    squeeze = max(cos(radians(lat_middle)), 0.05)
    per_lat = min(
        (HEIGHT - 2 * MARGIN) / max(max(lats) - min(lats), SPAN_MIN_DEGREES),
        (width - 2 * MARGIN) / max((max(lons) - min(lons)) * squeeze, SPAN_MIN_DEGREES),
    )

    def x(lon: float) -> int:
        return round(width / 2 + (lon - lon_middle) * per_lat * squeeze)

    def y(lat: float) -> int:
        return round(HEIGHT / 2 - (lat - lat_middle) * per_lat)

    types = list(dict.fromkeys(event["type"] for event, _ in located))
    pins = []
    for (event, point), lon in zip(located, lons, strict=True):
        series = types.index(event["type"]) % len(SHAPES)
        label = f"{title(event['type'])}, {event['time']:%Y-%m-%d %H:%M %Z}: {point[0]:.4f}, {point[1]:.4f}"
        pins.append(Pin(f"M{x(lon)} {y(point[0])}{SHAPES[series]}", series, label))
    km = round_down(SCALE_MAX / per_lat * KM_PER_DEGREE)
    return Map(
        sorted(pins, key=lambda pin: pin.series),
        [(title(name), SHAPES[number % len(SHAPES)]) for number, name in enumerate(types)],
        [(y(lat), degrees(lat, "NS")) for lat in grid(lat_middle, HEIGHT, per_lat) if abs(lat) <= 90],
        [(x(lon), degrees((lon + 180) % 360 - 180, "EW")) for lon in grid(lon_middle, width, per_lat * squeeze)],
        (round(km / KM_PER_DEGREE * per_lat), f"{km:,.0f} km" if km >= 1 else f"{km * 1000:.0f} m"),
        width,
    )


def points_in(value: Value) -> Iterator[Point]:
    """Also those in nested fields."""
    if (point := point_in(value)) and abs(point[0]) <= 90 and abs(point[1]) <= 180:
        yield point
    if type(value) is dict:
        for member in value.values():
            yield from points_in(member)


def unwrapped(lons: list[float]) -> list[float]:
    """The map is cut in the widest gap between them, so that it may lie across the 180th meridian."""
    ordered = sorted(lons)
    _, west = max(pairwise([ordered[-1] - 360, *ordered]), key=lambda pair: pair[1] - pair[0])
    return [lon + 360 if lon < west else lon for lon in lons]


def grid(middle: float, pixels: int, per_degree: float) -> list[float]:
    """Round degrees, clear of the edges."""
    step, reach = round_down(170 / per_degree), (pixels / 2 - MARGIN * 0.6) / per_degree
    return [n * step for n in range(ceil((middle - reach) / step), floor((middle + reach) / step) + 1)]


def round_down(number: float) -> float:
    power = 10.0 ** floor(log10(number))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= number)


def degrees(angle: float, sides: str) -> str:
    angle = round(angle, 6)
    return f"{abs(angle):g}°{sides[angle < 0] if angle % 180 else ''}"
