"""Boxes and points. y grows downwards."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def overlaps(self, other: "Box") -> bool:
        return self.x < other.right and other.x < self.right and self.y < other.bottom and other.y < self.bottom

    def border_towards(self, point: Point) -> Point:
        x, y = self.centre
        dx, dy = point[0] - x, point[1] - y
        scale = max(2 * abs(dx) / (self.width or 1), 2 * abs(dy) / (self.height or 1), 1)
        return x + dx / scale, y + dy / scale


def around(points: Iterable[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def without_needless(points: list[Point]) -> list[Point]:
    """Of an orthogonal line, only its ends and corners."""
    kept = points[:1]
    for point, following in pairwise(points[1:]):
        if not any(kept[-1][axis] == point[axis] == following[axis] for axis in (0, 1)):
            kept.append(point)
    return [*kept, points[-1]]


@dataclass
class Drawing:
    """Where things are, by their ids. A shape comes after those that it lies on."""

    shapes: dict[str, Box] = field(default_factory=dict)
    lines: dict[str, list[Point]] = field(default_factory=dict)
    labels: dict[str, Box] = field(default_factory=dict)

    def include(self, other: "Drawing", dx: float, dy: float) -> None:
        self.shapes |= {id: box.moved(dx, dy) for id, box in other.shapes.items()}
        self.labels |= {id: box.moved(dx, dy) for id, box in other.labels.items()}
        self.lines |= {id: [(x + dx, y + dy) for x, y in points] for id, points in other.lines.items()}
