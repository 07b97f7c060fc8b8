"""Laying out one process or subprocess, with its lanes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from bpmn.pictures.document import (
    NOTES,
    SUBPROCESSES,
    Document,
    Tag,
    children,
    id_of,
    is_activity,
    is_event,
    is_gateway,
    is_true,
    kind_of,
    nodes_in,
    text_of,
)
from bpmn.pictures.geometry import Box, Drawing
from bpmn.pictures.grid import Edge, Node
from bpmn.pictures.routing import AISLE, LANE_PADDING, ROW_GAP, Arrangement
from bpmn.pictures.text import LABEL_WIDTH, label_size

EVENT = 36
HEADER = 30
TITLE = 10
SIZES = {"dataObjectReference": (36, 50), "dataStoreReference": (50, 50)}


class ProcessLayout:
    """Its top left corner is at (0, 0). Subprocesses are expanded."""

    def __init__(self, document: Document, container: Tag) -> None:
        self.document, self.container = document, container
        tags = nodes_in(container)
        activities = {id_of(tag) for tag in tags if is_activity(tag) and not is_true(tag, "triggeredByEvent")}
        self.boundaries: dict[str, list[Tag]] = defaultdict(list)
        for tag in tags:
            if (host := document.referred(tag, "attachedToRef")) in activities:
                self.boundaries[host].append(tag)
        attached = {tag for tags in self.boundaries.values() for tag in tags}
        self.tags = {id_of(tag): tag for tag in (*tags, *children(container, *NOTES)) if id_of(tag)}
        self.insides = {id: ProcessLayout(document, tag) for id, tag in self.tags.items() if has_inside(tag)}
        self.lanes = list(lanes_in(container, 0)) if kind_of(container) == "process" else []
        self.leaves = [lane for lane, _ in self.lanes if not list(lanes_in(lane, 0))]
        self.nodes = {id: self.node_for(tag) for id, tag in self.tags.items() if tag not in attached}
        self.feet = {id: foot for host in self.boundaries for id, foot in self.feet_of(self.nodes[host])}
        self.drawing: Drawing = Drawing()
        self.connect()
        self.assign_lanes()
        self.draw()

    def node_for(self, tag: Tag) -> Node:
        id, text = id_of(tag), text_of(tag)
        label_height = label_size(text)[1]
        if is_event(tag):
            return Node(id, EVENT, EVENT, loop_sides="t", hangs_below=label_height)
        if is_gateway(tag):
            return Node(id, 50, 50, sides="tb", rises_above=label_height)
        if kind_of(tag) in SIZES:
            return Node(id, *SIZES[kind_of(tag)], hangs_below=label_height)
        if kind_of(tag) == "textAnnotation":
            return Node(id, 140, label_size(text, 125)[1] + 16)
        if inside := self.insides.get(id):
            node = Node(id, max(inside.width, label_size(text, 400)[0] + 20), inside.height + TITLE)
        else:
            width = 100 if label_height <= 70 else 160
            node = Node(id, width, max(80, label_size(text, width - 14)[1] + 36))
        if events := self.boundaries.get(id):
            node.width = max(node.width, sum(map(room_for, events[1:])) + 70)
            node.hangs_below = EVENT / 2 + max(label_size(text_of(event))[1] for event in events)
            node.loop_sides = "t"
        return node

    def feet_of(self, host: Node) -> Iterator[tuple[str, tuple[Node, float]]]:
        """From the right, so that their flows, which go to ever lower rows, do not cross."""
        x = host.width / 2 - 25
        for event, following in zip(self.boundaries[host.id], [*self.boundaries[host.id][1:], None], strict=True):
            yield id_of(event), (host, x)
            x -= 0 if following is None else room_for(following)

    def connect(self) -> None:
        for tag in self.document.connections.get(self.container, ()):
            source_id, target_id = self.document.ends_of(tag)
            host, x = self.feet.get(source_id, (None, 0))
            source, target = host or self.nodes.get(source_id), self.nodes.get(target_id)
            if source is None or target is None:
                continue
            notes = [node for node in (source, target) if kind_of(self.tags[node.id]) in NOTES]
            if len(notes) == 1:
                notes[0].beside = notes[0].beside or (target if notes[0] is source else source)
            elif (
                not notes
                and id_of(tag)
                and (kind_of(tag) == "sequenceFlow" or (host and kind_of(tag) == "association"))
            ):
                Edge(id_of(tag), source, target, label_size(text_of(tag))[0], (x, EVENT / 2) if host else None)

    def assign_lanes(self) -> None:
        """One that no lane lists goes with what leads to it."""
        listed = {
            id_of(tag): number
            for number, lane in enumerate(self.leaves)
            for reference in children(lane, "flowNodeRef")
            if (tag := self.document.find(reference.text)) is not None
        }
        for id, node in self.nodes.items():
            before = (listed[edge.source.id] for edge in node.incoming if edge.source.id in listed)
            node.lane = listed.setdefault(id, next(before, 0))

    def draw(self) -> None:
        # Event subprocesses stay out of the grid, where each would make a whole column as wide as itself.
        shelves: dict[int, list[Node]] = {lane: [] for lane in range(len(self.leaves) or 1)}
        in_grid: list[Node] = []
        for id, node in self.nodes.items():
            is_apart = id in self.insides and not (node.incoming or node.outgoing)
            (shelves[node.lane] if is_apart and is_true(self.tags[id], "triggeredByEvent") else in_grid).append(node)
        spare = {lane: sum(node.height + ROW_GAP for node in nodes) for lane, nodes in shelves.items()}
        arranged = Arrangement(in_grid, spare)
        content = arranged.drawing
        for lane, nodes in shelves.items():
            y = arranged.lanes[lane][1] - LANE_PADDING - spare[lane] + ROW_GAP
            for node in nodes:
                content.shapes[node.id] = Box(AISLE, y, node.width, node.height)
                y += node.height + ROW_GAP
        for id, inside in self.insides.items():
            content.include(inside.drawing, content.shapes[id].x, content.shapes[id].y + TITLE)
        for id, (host, x) in self.feet.items():
            box = content.shapes[host.id]
            content.shapes[id] = Box(box.centre[0] + x - EVENT / 2, box.bottom - EVENT / 2, EVENT, EVENT)
        self.label(content, arranged.edges)

        indent = HEADER * max((depth + 1 for _, depth in self.lanes), default=0)
        widths = (node.width + 2 * AISLE for nodes in shelves.values() for node in nodes)
        self.width, self.height = indent + max([arranged.width, *widths]), arranged.height
        numbers = {lane: number for number, lane in enumerate(self.leaves)}
        for lane_tag, depth in self.lanes:
            bands = [arranged.lanes[numbers[each]] for each in lane_tag.iter("{*}lane") if each in numbers]
            top, bottom = bands[0][0], bands[-1][1]
            self.drawing.shapes[id_of(lane_tag)] = Box(HEADER * depth, top, self.width - HEADER * depth, bottom - top)
        self.drawing.include(content, indent, 0)

    def widen(self, width: float) -> None:
        self.width = width
        for lane, _ in self.lanes:
            box = self.drawing.shapes[id_of(lane)]
            self.drawing.shapes[id_of(lane)] = box._replace(width=width - box.x)

    def label(self, drawing: Drawing, edges: list[Edge]) -> None:
        ports = {drawing.lines[edge.id][end] for edge in edges for end in (0, -1)}
        for id, tag in self.tags.items():
            if not text_of(tag) or is_activity(tag) or kind_of(tag) == "textAnnotation":
                continue
            box, (width, height) = drawing.shapes[id], label_size(text_of(tag))
            x = box.centre[0]
            if id in self.feet:
                drawing.labels[id] = Box(x + 6, box.bottom + 1, width, height)
            elif is_gateway(tag):
                left = x - width - 8 if (x, box.y) in ports else x - width / 2
                drawing.labels[id] = Box(left, box.y - height - 4, width, height)
            else:
                drawing.labels[id] = Box(x - width / 2, box.bottom + 6, width, height)
        for edge in (edge for edge in edges if edge.label_width):
            width, height = label_size(text_of(self.document.by_id[edge.id]))
            level = (pair for pair in pairwise(drawing.lines[edge.id]) if pair[0][1] == pair[1][1])
            (x, y), (to, _) = max(level, key=lambda pair: min(abs(pair[0][0] - pair[1][0]), width + 10))
            drawing.labels[edge.id] = Box(x + 8 if to > x else x - 8 - width, y - height - 3, width, height)


def room_for(event: Tag) -> float:
    return max(EVENT + 10, min(label_size(text_of(event))[0], LABEL_WIDTH) + 12)


def has_inside(tag: Tag) -> bool:
    return kind_of(tag) in SUBPROCESSES and bool(nodes_in(tag))


def lanes_in(parent: Tag, depth: int) -> Iterator[tuple[Tag, int]]:
    """Only those of the first set: a second one parts the same nodes in another way."""
    for lane_set in list(children(parent, "laneSet", "childLaneSet"))[:1]:
        for lane in (lane for lane in children(lane_set, "lane") if id_of(lane)):
            yield lane, depth
            yield from lanes_in(lane, depth + 1)
