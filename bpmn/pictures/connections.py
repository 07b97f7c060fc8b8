"""Lines between shapes that are already in place: messages, associations, and flows that a file left undrawn."""

from collections.abc import Iterable
from itertools import cycle, pairwise

from bpmn.pictures.document import CONNECTIONS, SUBPROCESSES, Document, id_of, kind_of, text_of
from bpmn.pictures.geometry import Box, Drawing, Point, around, without_needless
from bpmn.pictures.text import label_size

CLEARANCE = 22


def connect_the_rest(document: Document, drawing: Drawing) -> Drawing:
    """The lines that the drawing lacks, where it has both their ends."""
    added = Drawing()
    kinds = {id: kind_of(document.by_id[id]) for id in drawing.shapes}
    obstacles = [
        box for id, box in drawing.shapes.items() if kinds[id] not in {"participant", "lane", "group", *SUBPROCESSES}
    ]
    pools = [box for id, box in drawing.shapes.items() if kinds[id] == "participant"]

    distances = cycle((18, 26, 39, 47))

    def box_of(id: str) -> Box | None:
        line = drawing.lines.get(id)
        return around([around(line[:2]).centre]) if line else drawing.shapes.get(id)

    for tag in document.root.iter(*(f"{{*}}{kind}" for kind in CONNECTIONS)):
        source, target = map(box_of, document.ends_of(tag))
        if not (source and target) or not id_of(tag) or id_of(tag) in drawing.lines:
            continue
        if kind_of(tag) == "messageFlow":
            # Those that go up keep apart from those that go down, where a shape is wide enough.
            aside = -12 if source.y < target.y else 12
            source, target = (
                box.moved(aside, 0) if box.width >= 100 and box not in pools else box for box in (source, target)
            )
            # A pool is met wherever the other end is.
            if source in pools:
                source = source._replace(x=target.centre[0], width=0)
            elif target in pools:
                target = target._replace(x=source.centre[0], width=0)
            points = least_obstructed(upright_ways(source, target, pools, next(distances)), obstacles)
        elif kind_of(tag) == "sequenceFlow":
            points = least_obstructed(level_ways(source, target), obstacles)
        else:
            points = [source.border_towards(target.centre), target.border_towards(source.centre)]
        added.lines[id_of(tag)] = points
        if text := text_of(tag):
            width, height = label_size(text)
            middle = (len(points) - 1) // 2
            x, y = around(points[middle : middle + 2]).centre
            added.labels[id_of(tag)] = Box(x + 5, y - height - 2, width, height)
    return added


def least_obstructed(ways: Iterable[list[Point]], obstacles: list[Box]) -> list[Point]:
    tried = []
    for way in map(without_needless, ways):
        parts = [around(pair) for pair in pairwise(way)]
        whole = around(way)
        tried.append((sum(part.overlaps(box) for box in obstacles if whole.overlaps(box) for part in parts), way))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda pair: pair[0])[1]


def level_ways(source: Box, target: Box) -> Iterable[list[Point]]:
    (sx, sy), (tx, ty) = source.centre, target.centre
    start, end = (source.right, sy), (target.x, ty)
    if source.right < target.x:
        for x in ((source.right + target.x) / 2, source.right + CLEARANCE, target.x - CLEARANCE):
            yield [start, (x, sy), (x, ty), end]
    if source.bottom < target.y or target.bottom < source.y:
        yield from upright_ways(source, target, [], 0)
    for distance in (CLEARANCE, 3 * CLEARANCE):
        below, above = max(source.bottom, target.bottom) + distance, min(source.y, target.y) - distance
        yield [(sx, source.bottom), (sx, below), (target.x - CLEARANCE, below), (target.x - CLEARANCE, ty), end]
        yield [start, (source.right + CLEARANCE, sy), (source.right + CLEARANCE, above), (tx, above), (tx, target.y)]


def upright_ways(source: Box, target: Box, pools: list[Box], distance: float) -> Iterable[list[Point]]:
    """They turn between the pools, and may first step aside to pass what lies above or below an end."""
    down = 1 if source.centre[1] < target.centre[1] else -1
    start = source.centre[0], source.bottom if down > 0 else source.y
    end = target.centre[0], target.y if down > 0 else target.bottom
    own = next((pool for pool in pools if pool.y <= source.centre[1] <= pool.bottom), None)
    turn = (own.bottom if down > 0 else own.y) + down * distance if own else (start[1] + end[1]) / 2

    def leads(point: Point, step: float) -> list[list[Point]]:
        x, y = point
        return [[point], *([point, (x, y + step), (x + aside, y + step)] for aside in (75, -75, 43, -43, 110, -110))]

    for first in leads(start, down * CLEARANCE):
        for last in leads(end, -down * CLEARANCE):
            yield [*first, (first[-1][0], turn), (last[-1][0], turn), *reversed(last)]
