"""Giving each node of a graph a cell, and each edge a row to run in.

A column is a node's distance from the start. A row holds chains of nodes that follow one another, so the longest way
through is one straight line. Each branch goes below all that is already in its columns, the innermost first, so that
well-nested branches never cross.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from bpmn.pictures.geometry import Point

Row = tuple[int, int]
"""A lane, and a place in it. Places above the main line are negative."""


@dataclass(eq=False)
class Node:
    id: str
    width: float
    height: float
    lane: int = 0
    sides: str = ""
    """Those that a forward edge may use besides left and right: "t" for top, "b" for bottom."""
    loop_sides: str = "tb"
    beside: "Node | None" = None
    """For a note or the like: the node to stay near."""
    rises_above: float = 0
    hangs_below: float = 0
    """The room that its label or its boundary events need."""
    column: int = 0
    row: Row | None = None
    outgoing: list["Edge"] = field(default_factory=list)
    incoming: list["Edge"] = field(default_factory=list)


@dataclass(eq=False)
class Edge:
    id: str
    source: Node
    target: Node
    label_width: float = 0
    foot: Point | None = None
    """Where it leaves a boundary event, from the middle of the node's bottom."""
    is_loop: bool = False
    row: Row | None = None
    reserved: int = 0
    """The columns of that row, as bits, which are its own or its chain's."""

    def __post_init__(self) -> None:
        self.source.outgoing.append(self)
        self.target.incoming.append(self)


def in_order(nodes: list[Node]) -> list[Node]:
    """Each before those that it leads to, but for the edges that this marks as loops."""
    finished: list[Node] = []
    is_open: dict[Node, bool] = {}
    for root in sorted(nodes, key=lambda node: bool(node.incoming)):
        if root in is_open:
            continue
        stack = [(root, iter(root.outgoing))]
        is_open[root] = True
        while stack:
            node, edges = stack[-1]
            if (edge := next(edges, None)) is None:
                is_open[node] = False
                finished.append(stack.pop()[0])
            elif edge.target in is_open:
                edge.is_loop = is_open[edge.target]
            else:
                is_open[edge.target] = True
                stack.append((edge.target, iter(edge.target.outgoing)))
    return finished[::-1]


def forward(edges: list[Edge]) -> Iterator[Edge]:
    return (edge for edge in edges if not edge.is_loop)


def span(first: int, last: int) -> int:
    """Those columns, as bits."""
    return (1 << last + 1) - (1 << first) if first <= last else 0


class Grid:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        flowing = [node for node in nodes if node.beside is None]
        ordered = in_order(flowing)
        for node in ordered:
            node.column = max((edge.source.column + 1 for edge in forward(node.incoming)), default=0)
        self.ahead: dict[Node, int] = {}
        """The length of the longest way on from each."""
        for node in reversed(ordered):
            onwards = (edge for edge in forward(node.outgoing) if not edge.foot)
            self.ahead[node] = max((self.ahead[edge.target] + 1 for edge in onwards), default=0)
        self.columns = max((node.column for node in nodes), default=0) + 1
        self.taken: dict[Row, int] = defaultdict(int)
        self.depths: dict[int, list[int]] = defaultdict(lambda: [0] * (self.columns + 1))

        for root in sorted((node for node in flowing if not node.column), key=lambda node: -self.ahead[node]):
            self.grow(root)
        loops = (edge for node in flowing for edge in node.outgoing if edge.is_loop)
        for edge in sorted(loops, key=lambda edge: edge.source.column - edge.target.column):
            self.place_loop(edge)
        for node in nodes:
            if node.beside:
                self.place_beside(node, node.beside)

    def grow(self, root: Node) -> None:
        branches = self.place_chain(root, None)
        while branches:
            edge = branches.pop()
            if edge.target.row is None:
                branches += self.place_chain(edge.target, edge)
            elif edge.row is None:
                self.place_edge(edge)

    def place_chain(self, first: Node, entry: Edge | None) -> list[Edge]:
        """Returns the edges that branch off it, the one to place first at the end."""
        chain, links = [first], [entry] if entry else []
        while onwards := [edge for edge in forward(chain[-1].outgoing) if not edge.foot]:
            edge = max(onwards, key=lambda edge: (edge.target.row is None, self.ahead[edge.target]))
            if edge.target.row is not None:
                links.append(edge)
            if edge.target.row is not None or edge.target.lane != first.lane:
                break
            links.append(edge)
            chain.append(edge.target)
        left = entry.source.column if entry else 0
        right = max([chain[-1].column, *(edge.target.column for edge in links)])
        if entry and entry.source.lane != first.lane:
            left += 1
        row = self.new_row(first.lane, left, right)
        for node in chain:
            node.row = row
        for link in links:
            link.row, link.reserved = row, span(left, right)
        return [edge for node in chain for edge in reversed(node.outgoing) if not edge.is_loop and edge.row is None]

    def place_edge(self, edge: Edge) -> None:
        source, target = edge.source, edge.target
        between = span(source.column + 1, target.column - 1)
        rows = [target.row] if edge.foot else [target.row, source.row] if source.sides else [source.row, target.row]
        for row in rows:
            if row and not self.taken[row] & between and not (source.row == row and (edge.foot or source.sides)):
                edge.row = row
                self.take(row, source.column + 1, target.column - 1)
                return
        edge.row = self.new_row(source.lane, source.column, target.column)
        edge.reserved = span(source.column, target.column)

    def place_loop(self, edge: Edge) -> None:
        left, right = max(edge.target.column - 1, 0), edge.source.column + 1
        lane, place = edge.source.row or (0, 0)
        edge.reserved = span(left, right)
        if place == 0 and not edge.foot:
            edge.row = self.row_above(lane, left, right)
        else:
            edge.row = self.new_row(lane, left, right)

    def place_beside(self, node: Node, anchor: Node) -> None:
        lane, place = anchor.row or (0, 0)
        node.column = anchor.column
        node.row = (self.new_row if place > 0 else self.row_above)(lane, node.column, node.column)

    def new_row(self, lane: int, left: int, right: int) -> Row:
        return self.take((lane, max(self.depths[lane][left : right + 1])), left, right)

    def row_above(self, lane: int, left: int, right: int) -> Row:
        place = next(place for place in count(-1, -1) if not self.taken[lane, place] & span(left, right))
        return self.take((lane, place), left, right)

    def take(self, row: Row, left: int, right: int) -> Row:
        self.taken[row] |= span(left, right)
        depths = self.depths[row[0]]
        depths[left : right + 1] = [max(depth, row[1] + 1) for depth in depths[left : right + 1]]
        return row
