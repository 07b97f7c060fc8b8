"""Completing a BPMN file's diagram interchange. What is fully drawn stays as it is."""

from collections.abc import Iterator
from itertools import count

from lxml import etree

from bpmn.pictures.connections import connect_the_rest
from bpmn.pictures.document import (
    Document,
    Tag,
    bounds_of,
    children,
    id_of,
    is_true,
    kind_of,
    nodes_in,
    waypoints_of,
)
from bpmn.pictures.geometry import Box, Drawing, Point
from bpmn.pictures.processes import HEADER, ProcessLayout, has_inside

NAMESPACES = {
    "bpmndi": "http://www.omg.org/spec/BPMN/20100524/DI",
    "dc": "http://www.omg.org/spec/DD/20100524/DC",
    "di": "http://www.omg.org/spec/DD/20100524/DI",
}
BPMNDI, DC, DI = (f"{{{namespace}}}" for namespace in NAMESPACES.values())
MARGIN = 100
POOL_GAP = 60


def with_layout(file: str, content: bytes) -> str:
    """The file as text, with a place for every process, node and flow."""
    return etree.tostring(laid_out(file, content).root, encoding="unicode")


def laid_out(file: str, content: bytes) -> Document:
    document = Document(file, content)
    writer = Writer(document)
    planes = {plane: document.drawn_on(plane) for plane in document.planes()}
    shown = {id: each for drawn in planes.values() for id, each in drawn.items()}
    for plane, drawn in planes.items():
        if drawn and not lacks_nodes(document, drawn, shown):
            mend(document, plane, drawn)
            writer.write(plane, connect_the_rest(document, drawing_of(drawn)))
        else:
            document.root.remove(next(plane.iterancestors()))

    done = {id for plane in document.planes() for id in document.drawn_on(plane)}
    for subject in subjects(document):
        if (needed := needed_for(document, subject)) and done.isdisjoint(needed):
            drawing = drawing_for(document, subject)
            writer.write(writer.plane_for(subject), drawing)
            done.update(drawing.shapes)
    if not document.planes() and (empty := next(subjects(document), None)) is not None:
        writer.plane_for(empty)
    return document


def mend(document: Document, plane: Tag, drawn: dict[str, Tag]) -> None:
    """What some tools write, and a viewer stumbles over: shapes with no bounds, and open subprocesses not marked so."""
    for each in list(children(plane, "BPMNShape", "BPMNEdge")):
        if not (bounds_of(each) or waypoints_of(each)):
            plane.remove(each)
    for id, shape in drawn.items():
        if "isExpanded" not in shape.attrib and any(id_of(node) in drawn for node in nodes_in(document.by_id[id])):
            shape.set("isExpanded", "true")


def lacks_nodes(document: Document, drawn: dict[str, Tag], shown: dict[str, Tag]) -> bool:
    """Whether it shows a process or subprocess of which some node is drawn nowhere."""
    containers = {document.by_id[id].getparent() for id in drawn if kind_of(document.by_id[id]) != "textAnnotation"}
    containers |= {document.by_id[id] for id, shape in drawn.items() if is_true(shape, "isExpanded")}
    # A pool may hide its process on purpose, but not if nothing at all is drawn in the pools.
    if all(kind_of(document.by_id[id]) in ("participant", "lane") for id in drawn):
        containers |= {document.find(document.by_id[id].get("processRef")) for id in drawn}
    return any(id_of(node) not in shown for each in containers if each is not None for node in nodes_in(each))


def subjects(document: Document) -> Iterator[Tag]:
    """What a plane can show, each before its parts."""
    yield from children(document.root, "collaboration")
    yield from children(document.root, "process")
    yield from filter(has_inside, document.by_id.values())


def needed_for(document: Document, subject: Tag) -> list[str]:
    pools = pools_of(document, subject)
    inside = [process for process in pools.values() if process is not None] if pools else [subject]
    return [*pools, *(id_of(node) for container in inside for node in nodes_in(container))]


def pools_of(document: Document, collaboration: Tag) -> dict[str, Tag | None]:
    """Each with its process, which only the first pool that names it can show."""
    pools: dict[str, Tag | None] = {}
    for pool in (pool for pool in children(collaboration, "participant") if id_of(pool)):
        process = document.find(pool.get("processRef"))
        pools[id_of(pool)] = None if process in pools.values() else process
    return pools


def drawing_for(document: Document, subject: Tag) -> Drawing:
    drawing = Drawing()
    pools = pools_of(document, subject)
    layouts = {id: ProcessLayout(document, process) for id, process in pools.items() if process is not None}
    width = max([400, *(layout.width for layout in layouts.values())])
    y: float = MARGIN
    for id in pools:
        layout = layouts.get(id)
        drawing.shapes[id] = box = Box(MARGIN, y, HEADER + width, layout.height if layout else 60)
        if layout:
            layout.widen(width)
            drawing.include(layout.drawing, MARGIN + HEADER, y)
        y = box.bottom + POOL_GAP
    # With pools, this is only the collaboration's own notes.
    drawing.include(ProcessLayout(document, subject).drawing, MARGIN, y - POOL_GAP * bool(pools))
    drawing.include(connect_the_rest(document, drawing), 0, 0)
    return drawing


def drawing_of(drawn: dict[str, Tag]) -> Drawing:
    shapes = {id: box for id, each in drawn.items() if (box := bounds_of(each))}
    return Drawing(shapes, {id: points for id, each in drawn.items() if (points := waypoints_of(each))})


class Writer:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.ids = unused_ids(document.root)

    def plane_for(self, subject: Tag) -> Tag:
        subject.set("id", id_of(subject) or next(self.ids))
        diagram = etree.SubElement(self.document.root, f"{BPMNDI}BPMNDiagram", id=next(self.ids), nsmap=NAMESPACES)
        return etree.SubElement(diagram, f"{BPMNDI}BPMNPlane", id=next(self.ids), bpmnElement=id_of(subject))

    def write(self, plane: Tag, drawing: Drawing) -> None:
        for id in (*drawing.shapes, *drawing.lines):
            kind = "BPMNShape" if id in drawing.shapes else "BPMNEdge"
            tag = etree.SubElement(plane, BPMNDI + kind, id=next(self.ids), bpmnElement=id)
            if id in drawing.shapes:
                add_box(tag, f"{DC}Bounds", drawing.shapes[id])
                tag.attrib.update(list(appearance_of(self.document.by_id[id]).items()))
            add_points(tag, f"{DI}waypoint", drawing.lines.get(id, []))
            if id in drawing.labels:
                add_box(etree.SubElement(tag, f"{BPMNDI}BPMNLabel"), f"{DC}Bounds", drawing.labels[id])


def appearance_of(tag: Tag) -> dict[str, str]:
    if kind_of(tag) in ("participant", "lane"):
        return {"isHorizontal": "true"}
    if kind_of(tag) == "exclusiveGateway":
        return {"isMarkerVisible": "true"}
    return {"isExpanded": "true"} if has_inside(tag) else {}


def unused_ids(root: Tag) -> Iterator[str]:
    used = set(map(id_of, root.iter()))
    return (id for number in count(1) if (id := f"layout_{number}") not in used)


def add_box(parent: Tag, name: str, box: Box) -> None:
    etree.SubElement(parent, name, {key: str(round(number)) for key, number in box._asdict().items()})


def add_points(parent: Tag, name: str, points: list[Point]) -> None:
    for x, y in points:
        etree.SubElement(parent, name, x=str(round(x)), y=str(round(y)))
