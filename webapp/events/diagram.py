"""A situation's top-down diagram: where each box and line goes."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean
from textwrap import wrap

from orchestrator.situations.graph import Id, Part

HEIGHT, GAP, LEVEL, MARGIN = 56, 16, 104, 12
LINE_CHARACTERS, LINE_HEIGHT, CHARACTER_WIDTH = 21, 15, 6.6
SWEEPS = 6

# A box, or where the lines down to one pass through a level.
Spot = tuple[Id, int]


@dataclass(frozen=True)
class Box:
    kind: str
    name: str
    label: str
    x: int
    y: int
    width: int
    lines: list[tuple[str, int, bool]]
    """Each with its baseline, and whether it is the note."""


@dataclass(frozen=True)
class Line:
    path: str
    is_look_back: bool


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    boxes: list[Box]
    lines: list[Line]
    box_height: int = HEIGHT


def draw(parts: dict[Id, Part]) -> Diagram:
    down, back = without_cycles(parts)
    levels = levels_of(down)
    routes = [
        [(upper, levels[upper]), *((lower, n + 1) for n in range(levels[upper], levels[lower]))]
        for upper in down
        for lower in down[upper]
    ]
    widths = {(id, levels[id]): width_of(part) for id, part in parts.items()}
    xs = positions(widths, routes)

    def top(level: int) -> int:
        return MARGIN + level * LEVEL

    def line(route: list[Spot]) -> str:
        """From the cause up to its effect, where the arrow is."""
        path = f"M{xs[route[-1]]} {top(route[-1][1])}"
        for lower, upper in pairwise(reversed(route)):
            start, end = top(lower[1]), top(upper[1]) + HEIGHT
            # Lines end side by side, so that each has an arrow of its own.
            away = xs[lower] - xs[upper]
            x = xs[upper] + round(widths.get(upper, 0) * 0.45 * away / (abs(away) + 200))
            path += f"C{xs[lower]} {(start + end) // 2} {x} {(start + end) // 2 + 8} {x} {end + 2}"
            path += "" if upper == route[0] else f"V{top(upper[1])}"
        return path

    def loop(reader: Id, read: Id) -> str:
        """From a box down to the one that it feeds back into."""
        (x1, y1), (x2, y2) = (
            (xs[id, levels[id]] - widths[id, levels[id]] // 2, top(levels[id]) + HEIGHT // 2) for id in (read, reader)
        )
        return f"M{x1} {y1}H{min(x1, x2) - 8}q-12 0-12 12V{y2 - 12}q0 12 12 12H{x2 - 2}"

    lines = [Line(line(route), "window" in (route[0][0][0], route[-1][0][0])) for route in routes]
    lines += [Line(loop(reader, read), "window" in (reader[0], read[0])) for reader, read in back]
    boxes = [box(id, part, xs[id, levels[id]], top(levels[id])) for id, part in parts.items()]
    right = max(x + widths.get(spot, 0) // 2 for spot, x in xs.items())
    return Diagram(right + 3 * MARGIN, top(max(levels.values())) + HEIGHT + MARGIN, boxes, lines)


def texts_of(part: Part) -> list[tuple[str, bool]]:
    """Each with whether it is the note."""
    texts = [(text, False) for text in wrap(part.label, LINE_CHARACTERS, max_lines=2, placeholder="…")]
    return texts + [(text, True) for text in wrap(part.note, LINE_CHARACTERS + 6, max_lines=1, placeholder="…")]


def width_of(part: Part) -> int:
    longest = max(len(text) * (0.82 if is_note else 1) for text, is_note in texts_of(part))
    return max(round(longest * CHARACTER_WIDTH) + 2 * MARGIN, 88)


def box(id: Id, part: Part, middle: int, y: int) -> Box:
    texts, width = texts_of(part), width_of(part)
    first = (HEIGHT - LINE_HEIGHT * len(texts)) // 2 + 12
    lines = [(text, first + LINE_HEIGHT * number, is_note) for number, (text, is_note) in enumerate(texts)]
    return Box(*id, f"{part.label}, {part.note}".removesuffix(", "), middle - width // 2, y, width, lines)


def without_cycles(parts: dict[Id, Part]) -> tuple[dict[Id, list[Id]], list[tuple[Id, Id]]]:
    """What each rests on, and apart from that the edges that lead back up."""
    root = next(iter(parts))
    down: dict[Id, list[Id]] = {root: []}
    back, path = [], {root: iter(parts[root].rests_on)}
    while path:
        upper = next(reversed(path))
        if (lower := next(path[upper], None)) is None:
            del path[upper]
        elif lower in path:
            back.append((upper, lower))
        else:
            down[upper].append(lower)
            if lower not in down:
                down[lower], path[lower] = [], iter(parts[lower].rests_on)
    return down, back


def levels_of(down: dict[Id, list[Id]]) -> dict[Id, int]:
    """Each lies below all that rest on it, and the events from outside at the bottom."""
    levels = dict.fromkeys(down, 0)
    for upper in reversed(list(TopologicalSorter(down).static_order())):
        for lower in down[upper]:
            levels[lower] = max(levels[lower], levels[upper] + 1)
    bottom = max(levels.values())
    return {id: bottom if id[0] == "event" else level for id, level in levels.items()}


def positions(widths: dict[Spot, int], routes: list[list[Spot]]) -> dict[Spot, int]:
    """Level by level, down and up in turn, each moves as near to the middle of its neighbours as there is room."""
    neighbours: dict[tuple[Spot, int], set[Spot]] = defaultdict(set)
    rows: dict[int, list[Spot]] = defaultdict(list)
    for spot in dict.fromkeys([*widths, *(spot for route in routes for spot in route)]):
        rows[spot[1]].append(spot)
    for upper, lower in (pair for route in routes for pair in pairwise(route)):
        neighbours[lower, 1].add(upper)
        neighbours[upper, -1].add(lower)
    xs = {spot: 0.0 for row in rows.values() for spot in row}
    for direction in [1, -1] * SWEEPS + [1]:
        for _, row in sorted(rows.items())[::direction]:
            wanted = {spot: fmean(xs[near] for near in neighbours[spot, direction] or [spot]) for spot in row}
            row.sort(key=wanted.__getitem__)
            halves = [(widths.get(spot, 0) + GAP) / 2 for spot in row]
            xs.update(zip(row, spread([wanted[spot] for spot in row], halves), strict=True))
    left = min(x - widths.get(spot, 0) // 2 for spot, x in xs.items())
    return {spot: round(x - left) + 3 * MARGIN for spot, x in xs.items()}


def spread(wanted: list[float], halves: list[float]) -> list[float]:
    """Those that would overlap move as one block, centred on where they want to be."""
    offsets = [0, *accumulate(left + right for left, right in pairwise(halves))]
    blocks: list[list[float]] = []
    for x, offset in zip(wanted, offsets, strict=True):
        blocks.append([x - offset])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    starts = [fmean(block) for block in blocks for _ in block]
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]
