"""From cells to coordinates.

An edge runs level only in its own row, and upright only through empty cells or in the aisle between two columns. So it
never passes through a shape.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from bpmn.pictures.geometry import Box, Drawing, Point, without_needless
from bpmn.pictures.grid import Edge, Grid, Node, Row

AISLE = 50
TRACK = 12
ROW_GAP = 30
LANE_PADDING = 20
LANE_HEIGHT_MIN = 100
End = tuple[Literal["out", "in"], Node]


class Arrangement:
    """A graph laid out from left to right. `spare` is the height to leave free at the bottom of each lane."""

    def __init__(self, nodes: list[Node], spare: Mapping[int, float]) -> None:
        self.nodes, self.grid = nodes, Grid(nodes)
        self.edges = [edge for node in nodes for edge in node.outgoing]
        self.rows = sorted(filter(None, {node.row for node in nodes} | {edge.row for edge in self.edges}))
        self.numbers = {row: number for number, row in enumerate(self.rows)}
        self.filled = {(node.column, self.number(node)) for node in nodes}
        self.uprights: dict[tuple[int, int], End] = {}
        """Whose line passes in a column from a row to the next."""
        self.tracks: dict[int, dict[End, int]] = defaultdict(dict)
        """By the column to the right of their aisle."""
        self.direct = {(edge, way) for edge in self.edges for way in ("out", "in") if self.claim(edge, way)}
        self.space_columns()
        self.space_rows(spare)
        self.drawing = Drawing({node.id: self.box(node) for node in nodes}, {e.id: self.route(e) for e in self.edges})

    def number(self, member: Node | Edge) -> int:
        assert member.row is not None
        return self.numbers[member.row]

    def claim(self, edge: Edge, way: Literal["out", "in"]) -> bool:
        """Whether this end goes straight up or down to the edge's row. If it cannot, it gets a track in the aisle."""
        node = edge.source if way == "out" else edge.target
        start, stop, column = self.number(node), self.number(edge), node.column
        has_foot = way == "out" and edge.foot is not None
        if start == stop and not has_foot:
            return False
        sides = "b" if has_foot else node.loop_sides if edge.is_loop else node.sides
        gaps = [(column, number) for number in range(min(start, stop), max(start, stop))]
        cells = [(column, number + (start < stop)) for _, number in gaps]
        is_free = self.filled.isdisjoint(cells) and all(
            self.uprights.get(gap, (way, node)) == (way, node) for gap in gaps
        )
        # The corner must not lie on another edge.
        has_corner = edge.row and not (self.grid.taken[edge.row] & ~edge.reserved) >> column & 1
        if gaps and ("b" if start < stop else "t") in sides and is_free and has_corner:
            self.uprights |= dict.fromkeys(gaps, (way, node))
            return True
        aisle = self.tracks[column + (way == "out")]
        aisle.setdefault((way, node), len(aisle))
        return False

    def space_columns(self) -> None:
        widths, labels = [0.0] * (self.grid.columns + 1), [0.0] * (self.grid.columns + 1)
        for node in self.nodes:
            widths[node.column] = max(widths[node.column], node.width)
        for edge in self.edges:
            labels[edge.source.column + 1] = max(labels[edge.source.column + 1], edge.label_width)
        self.aisles: list[float] = []
        self.middles: list[float] = []
        x = 0.0
        for column, width in enumerate(widths):
            self.aisles.append(x)
            x += max(AISLE, labels[column] + 20) + TRACK * max(len(self.tracks[column]) - 1, 0)
            self.middles.append(x + width / 2)
            x += width
        self.width = x

    def space_rows(self, spare: Mapping[int, float]) -> None:
        above: dict[Row | None, float] = defaultdict(lambda: 5)
        below: dict[Row | None, float] = defaultdict(lambda: 0)
        for node in self.nodes:
            above[node.row] = max(above[node.row], node.height / 2 + node.rises_above)
            below[node.row] = max(below[node.row], node.height / 2 + node.hangs_below)
        self.levels: dict[Row | None, float] = {}
        self.floors: dict[Row | None, float] = {}
        self.lanes: dict[int, tuple[float, float]] = {}
        """The top and the bottom of each."""
        y = 0.0
        for lane, height in spare.items():
            top = y
            y += LANE_PADDING
            for row in (row for row in self.rows if row[0] == lane):
                self.levels[row] = y + ROW_GAP / 2 + above[row]
                y = self.floors[row] = self.levels[row] + below[row] + ROW_GAP / 2
            y = max(y + height + LANE_PADDING, top + LANE_HEIGHT_MIN)
            self.lanes[lane] = top, y
        self.height = y

    def box(self, node: Node) -> Box:
        x, y = self.middles[node.column], self.levels[node.row]
        return Box(x - node.width / 2, y - node.height / 2, node.width, node.height)

    def route(self, edge: Edge) -> list[Point]:
        return without_needless([*self.end(edge, "out"), *reversed(self.end(edge, "in"))])

    def end(self, edge: Edge, way: Literal["out", "in"]) -> list[Point]:
        """From the node to the edge's row."""
        node = edge.source if way == "out" else edge.target
        box, level = self.box(node), self.levels[edge.row]
        x, y = box.centre
        foot = edge.foot and way == "out" and (x + edge.foot[0], box.bottom + edge.foot[1])
        if (edge, way) in self.direct:
            start = foot or (x, box.bottom if level > y else box.y)
            return [start, (start[0], level)]
        side = (box.right if way == "out" else box.x, y)
        if node.row == edge.row and not foot:
            return [side]
        column = node.column + (way == "out")
        track = self.aisles[column] + AISLE / 2 + TRACK * self.tracks[column][way, node]
        lead = [foot, (foot[0], self.floors[node.row])] if foot else [side]
        return [*lead, (track, lead[-1][1]), (track, level)]
