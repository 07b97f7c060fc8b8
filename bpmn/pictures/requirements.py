"""A requirements diagram for a DMN file that has none."""

from lxml import etree

from bpmn.pictures.document import Document, Tag, children, id_of, kind_of
from bpmn.pictures.geometry import Box, Point
from bpmn.pictures.grid import Edge, Node
from bpmn.pictures.layout import MARGIN, add_box, add_points, unused_ids
from bpmn.pictures.routing import Arrangement

SIZES = {
    "decision": (180, 80),
    "inputData": (126, 46),
    "businessKnowledgeModel": (136, 46),
    "knowledgeSource": (100, 64),
}
REQUIREMENTS = ("informationRequirement", "knowledgeRequirement", "authorityRequirement")
DC, DI = "http://www.omg.org/spec/DMN/20180521/DC/", "http://www.omg.org/spec/DMN/20180521/DI/"


def with_requirements_layout(file: str, content: bytes) -> str:
    """The file as text. DMN 1.1 has no notation for a layout, and stays as it is."""
    document = Document(file, content)
    namespace = etree.QName(document.root).namespace or ""
    if namespace.endswith("/MODEL/") and document.root.find("{*}DMNDI/*/{*}DMNShape") is None:
        # DMN 1.4 kept the notation of 1.3.
        add_diagram(document, namespace.replace("/MODEL/", "/DMNDI/").replace("20211108", "20191111"))
    return etree.tostring(document.root, encoding="unicode")


def add_diagram(document: Document, namespace: str) -> None:
    root, ids = document.root, unused_ids(document.root)
    tags: list[Tag] = list(children(root, *SIZES))
    for tag in (*tags, *(requirement for each in tags for requirement in children(each, *REQUIREMENTS))):
        tag.set("id", id_of(tag) or next(ids))
    # Laid out on its side, from the top decision to what it requires, and then turned.
    nodes = {id_of(tag): Node(id_of(tag), *SIZES[kind_of(tag)][::-1], loop_sides="") for tag in tags}
    for tag in tags:
        for requirement in children(tag, *REQUIREMENTS):
            for reference in requirement:
                if required := nodes.get(reference.get("href", "").removeprefix("#")):
                    Edge(id_of(requirement), nodes[id_of(tag)], required)
    drawing = Arrangement(list(nodes.values()), {0: 0}).drawing

    def turned(point: Point) -> Point:
        return point[1] + MARGIN, point[0] + MARGIN

    for empty in list(children(root, "DMNDI")):
        root.remove(empty)
    section = etree.SubElement(root, f"{{{namespace}}}DMNDI", nsmap={"dmndi": namespace, "dc": DC, "di": DI})
    diagram = etree.SubElement(section, f"{{{namespace}}}DMNDiagram", id=next(ids))
    for id, box in drawing.shapes.items():
        shape = etree.SubElement(diagram, f"{{{namespace}}}DMNShape", id=next(ids), dmnElementRef=id)
        add_box(shape, f"{{{DC}}}Bounds", Box(*turned((box.x, box.y)), box.height, box.width))
    for id, points in drawing.lines.items():
        edge = etree.SubElement(diagram, f"{{{namespace}}}DMNEdge", id=next(ids), dmnElementRef=id)
        add_points(edge, f"{{{DI}}}waypoint", [turned(point) for point in reversed(points)])
