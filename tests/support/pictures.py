"""What must hold of any layout that we make."""

from itertools import combinations, pairwise

from lxml import etree

from bpmn.pictures.document import Document, id_of, kind_of, nodes_in
from bpmn.pictures.geometry import around
from bpmn.pictures.layout import drawing_of


def without_layout(content):
    root = etree.fromstring(content)
    for diagram in root.findall("{*}BPMNDiagram"):
        root.remove(diagram)
    return etree.tostring(root)


def drawings(xml):
    document = Document("", xml.encode())
    return document, [drawing_of(document.drawn_on(plane)) for plane in document.planes()]


def undrawn(xml):
    document, found = drawings(xml)
    drawn = {id for drawing in found for id in (*drawing.shapes, *drawing.lines)}
    nodes = {id_of(node) for tag in document.root.iter("{*}process", "{*}subProcess") for node in nodes_in(tag)}
    flows = {id_of(flow) for flow in document.root.iter("{*}sequenceFlow") if nodes.issuperset(document.ends_of(flow))}
    return (nodes | flows) - drawn - {""}


def faults(xml):
    document, found = drawings(xml)
    tags = document.by_id
    yield from (f"{id} is not drawn" for id in undrawn(xml))
    for drawing in found:
        boxes = {id: box for id, box in drawing.shapes.items() if kind_of(tags[id]) not in ("participant", "lane")}
        for id, box in boxes.items():
            if (outer := boxes.get(id_of(tags[id].getparent()))) and not holds(outer, box):
                yield f"{id} sticks out of its subprocess"
        for a, b in combinations(boxes, 2):
            hosts = [document.referred(tags[id], "attachedToRef") for id in (a, b)]
            if tags[a].getparent() is tags[b].getparent() and {a, b}.isdisjoint(hosts) and boxes[a].overlaps(boxes[b]):
                yield f"{a} overlaps {b}"
        for id, points in drawing.lines.items():
            if kind_of(tags[id]) == "sequenceFlow":
                container = tags[document.ends_of(tags[id])[0]].getparent()
                siblings = {key: box for key, box in boxes.items() if tags[key].getparent() is container}
                yield from faults_of_flow(id, points, [boxes[end] for end in document.ends_of(tags[id])], siblings)


def faults_of_flow(id, points, ends, siblings):
    if not all(holds(box, around([point]), 1) for box, point in zip(ends, (points[0], points[-1]), strict=True)):
        yield f"{id} does not touch its ends"
    for part in map(around, pairwise(points)):
        if part.width and part.height:
            yield f"{id} slants"
        for key, box in siblings.items():
            if part.overlaps(box._replace(x=box.x + 1, y=box.y + 1, width=box.width - 2, height=box.height - 2)):
                yield f"{id} runs through {key}"


def holds(outer, inner, slack=0):
    gaps = inner.x - outer.x, inner.y - outer.y, outer.right - inner.right, outer.bottom - inner.bottom
    return min(gaps) >= -slack
