"""What `charts/lines.html` takes: series along an axis of times or numbers."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from itertools import groupby, pairwise
from math import isfinite

from webapp.charts.axes import Axis, Position, Scale, number_of, scale_for

# However many points there are, the page stays small.
COLUMNS_MAX, READINGS_MAX, DOTS_MAX = 500, 48, 24
STYLES = 6

Amount = float | Decimal
Point = tuple[float, float]


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[Position, Amount | None]]
    """In order. None leaves a gap."""
    band: Sequence[tuple[Position, Amount, Amount]] = ()
    """A low and a high value, such as each day's minimum and maximum, shaded behind the line."""
    steps: bool = False
    """Each value holds until the next point, as in a histogram."""


@dataclass(frozen=True)
class Drawn:
    name: str
    style: int
    line: str
    dots: str
    band: str


@dataclass(frozen=True)
class Reading:
    """The values at one place, shown under the pointer and in the table."""

    at: str
    values: list[tuple[str, str]]
    left: float
    width: float
    place: float


@dataclass(frozen=True)
class Lines:
    title: str
    """What a screen reader calls the picture. It is not shown."""
    series: Sequence[Series]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    markers: Sequence[tuple[Position, str]] = ()
    """Named places along x."""
    limits: Sequence[tuple[Amount, str]] = ()
    """Named heights."""

    @cached_property
    def _points(self) -> list[list[tuple[float, float | None]]]:
        return [
            [(number_of(x), float(y) if y is not None and isfinite(y) else None) for x, y in series.points]
            for series in self.series
        ]

    @cached_property
    def _known(self) -> list[list[Point]]:
        return [[(x, y) for x, y in points if y is not None] for points in self._points]

    @property
    def is_empty(self) -> bool:
        return not any(self._known)

    @cached_property
    def across(self) -> Scale:
        of_times = any(isinstance(series.points[0][0], datetime) for series in self.series if series.points)
        return scale_for(self.x, [x for points in self._points for x, _ in points], of_times)

    @cached_property
    def up(self) -> Scale:
        ends = [float(end) for series in self.series for _, *both in series.band for end in both]
        heights = [y for points in self._known for _, y in points] + [float(at) for at, _ in self.limits]
        return scale_for(self.y, heights + list(filter(isfinite, ends)))

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        return [(self.across.place(at), text) for at, text in self.across.ticks]

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        return [(100 - self.up.place(at), text) for at, text in self.up.ticks]

    @property
    def placed_markers(self) -> list[tuple[float, str]]:
        return [(self.across.place(number_of(at)), text) for at, text in self.markers]

    @property
    def placed_limits(self) -> list[tuple[float, str]]:
        return [(100 - self.up.place(float(at)), text) for at, text in self.limits]

    @cached_property
    def drawn(self) -> list[Drawn]:
        return [self._draw(index, series) for index, series in enumerate(self.series)]

    @cached_property
    def readings(self) -> list[Reading]:
        """At every point if there are few, else at some that are evenly spread."""
        xs = sorted({x for points in self._known for x, _ in points})
        if len(xs) > READINGS_MAX:
            slots = groupby(xs, lambda x: int(self.across.place(x) * (READINGS_MAX - 1) / 100))
            xs = sorted({next(alike) for _, alike in slots} | {xs[-1]})
        places = [self.across.place(x) for x in xs]
        edges = pairwise([0, *((before + after) / 2 for before, after in pairwise(places)), 100])
        return [
            Reading(self.across.written(x), self._values(x, left, right), left, right - left, place)
            for x, place, (left, right) in zip(xs, places, edges, strict=False)
        ]

    def _values(self, x: float, left: float, right: float) -> list[tuple[str, str]]:
        """Series need not share their points, so each gives its nearest within the reading's strip."""

        def nearest(points: list[Point]) -> str:
            after = bisect_left(points, (x,))
            near = [at for at in points[max(after - 1, 0) : after + 1] if left <= self.across.place(at[0]) <= right]
            return self.up.written(min(near, key=lambda at: abs(at[0] - x))[1]) if near else "\N{EM DASH}"

        return [(series.name, nearest(points)) for series, points in zip(self.series, self._known, strict=True)]

    def _draw(self, index: int, series: Series) -> Drawn:
        unbroken = groupby(self._points[index], lambda point: point[1] is not None)
        runs = [self._placed((x, y) for x, y in run if y is not None) for known, run in unbroken if known]
        joint = "H{:.2f}V{:.2f}" if series.steps else "L{:.2f} {:.2f}"
        line = "".join("M{:.2f} {:.2f}".format(*run[0]) + "".join(joint.format(*at) for at in run[1:]) for run in runs)
        few = len(self._known[index]) <= DOTS_MAX and not series.steps
        dots = "".join(f"M{x:.2f} {y:.2f}h0" for run in runs if few or len(run) == 1 for x, y in run)
        lows = self._placed((number_of(x), float(low)) for x, low, _ in series.band)
        highs = self._placed((number_of(x), float(high)) for x, _, high in series.band)
        band = " ".join(f"{x:.2f},{y:.2f}" for x, y in highs + lows[::-1])
        return Drawn(series.name, index % STYLES + 1, line, dots, band)

    def _placed(self, points: Iterable[Point]) -> list[Point]:
        """Of the points in one thin column, the highest and the lowest stay, so that no spike is lost."""
        placed = ((self.across.place(x), 100 - self.up.place(y)) for x, y in points)
        kept = []
        for _, alike in groupby(placed, lambda at: int(at[0] * COLUMNS_MAX / 100)):
            column = list(alike)
            extremes = {min(column, key=lambda at: at[1]), max(column, key=lambda at: at[1])}
            kept += sorted(extremes, key=column.index)
        return kept
