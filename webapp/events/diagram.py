"""A situation's top-down diagram: where each box and line goes."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean
from textwrap import wrap

from orchestrator.situations.graph import Id, Part

WIDTH, HEIGHT, GAP, LEVEL, MARGIN = 164, 56, 20, 104, 12
LINE_CHARACTERS, LINE_HEIGHT = 23, 15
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
    box_width: int = WIDTH
    box_height: int = HEIGHT


def draw(parts: dict[Id, Part]) -> Diagram:
    down, back = without_cycles(parts)
    levels = levels_of(down)
    routes = [
        [(upper, levels[upper]), *((lower, n + 1) for n in range(levels[upper], levels[lower]))]
        for upper in down
        for lower in down[upper]
    ]
    xs = positions(levels, routes)

    def top(level: int) -> int:
        return MARGIN + level * LEVEL

    def line(route: list[Spot]) -> str:
        """From the cause up to its effect, where the arrow is."""
        path = f"M{xs[route[-1]]} {top(route[-1][1])}"
        for lower, upper in pairwise(reversed(route)):
            start, end = top(lower[1]), top(upper[1]) + HEIGHT
            # Lines end side by side, so that each has an arrow of its own.
            x = xs[upper] + (max(-60, min(60, (xs[lower] - xs[upper]) // 5)) if upper == route[0] else 0)
            path += f"C{xs[lower]} {(start + end) // 2} {x} {(start + end) // 2 + 8} {x} {end + 2}"
            path += "" if upper == route[0] else f"V{top(upper[1])}"
        return path

    def loop(reader: Id, read: Id) -> str:
        """From a box down to the one that it feeds back into."""
        (x1, y1), (x2, y2) = ((xs[id, levels[id]] - WIDTH // 2, top(levels[id]) + HEIGHT // 2) for id in (read, reader))
        return f"M{x1} {y1 - 6}C{min(x1, x2) - 36} {y1 - 6} {min(x1, x2) - 36} {y2 + 6} {x2 - 2} {y2 + 6}"

    lines = [Line(line(route), "window" in (route[0][0][0], route[-1][0][0])) for route in routes]
    lines += [Line(loop(reader, read), "window" in (reader[0], read[0])) for reader, read in back]
    boxes = [box(id, part, xs[id, levels[id]], top(levels[id])) for id, part in parts.items()]
    return Diagram(
        max(xs.values()) + WIDTH // 2 + 3 * MARGIN, top(max(levels.values())) + HEIGHT + MARGIN, boxes, lines
    )


def box(id: Id, part: Part, middle: int, y: int) -> Box:
    texts = [(text, False) for text in wrap(part.label, LINE_CHARACTERS, max_lines=2, placeholder="…")]
    texts += [(text, True) for text in wrap(part.note, LINE_CHARACTERS + 4, max_lines=1, placeholder="…")]
    first = (HEIGHT - LINE_HEIGHT * len(texts)) // 2 + 12
    lines = [(text, first + LINE_HEIGHT * number, is_note) for number, (text, is_note) in enumerate(texts)]
    return Box(*id, f"{part.label}, {part.note}".removesuffix(", "), middle - WIDTH // 2, y, lines)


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


def positions(levels: dict[Id, int], routes: list[list[Spot]]) -> dict[Spot, int]:
    """Level by level, down and up in turn, each moves as near to the middle of its neighbours as there is room."""
    neighbours: dict[tuple[Spot, int], set[Spot]] = defaultdict(set)
    rows: dict[int, list[Spot]] = defaultdict(list)
    for spot in dict.fromkeys([*levels.items(), *(spot for route in routes for spot in route)]):
        rows[spot[1]].append(spot)
    for upper, lower in (pair for route in routes for pair in pairwise(route)):
        neighbours[lower, 1].add(upper)
        neighbours[upper, -1].add(lower)
    xs = {spot: 0.0 for row in rows.values() for spot in row}
    for direction in [1, -1] * SWEEPS + [1]:
        for _, row in sorted(rows.items())[::direction]:
            wanted = {spot: fmean(xs[near] for near in neighbours[spot, direction] or [spot]) for spot in row}
            row.sort(key=wanted.__getitem__)
            halves = [(WIDTH + GAP) / 2 if levels[id] == level else GAP / 2 for id, level in row]
            xs.update(zip(row, spread([wanted[spot] for spot in row], halves), strict=True))
    left = min(x - (WIDTH // 2 if levels[id] == level else 0) for (id, level), x in xs.items())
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
