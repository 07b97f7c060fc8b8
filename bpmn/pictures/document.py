"""A BPMN file as far as pictures need it. It need not be able to run, only be well-formed."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from lxml import etree

from bpmn.errors import Finding, InvalidFiles
from bpmn.pictures.geometry import Box, Point
from bpmn.xml import parse_xml

Tag = etree._Element

SUBPROCESSES = frozenset({"subProcess", "adHocSubProcess", "transaction"})
DATA = frozenset({"dataObjectReference", "dataStoreReference", "dataObject", "dataStore", "dataInput", "dataOutput"})
NOTES = frozenset({"dataObjectReference", "dataStoreReference", "textAnnotation"})
CONNECTIONS = ("sequenceFlow", "messageFlow", "association", "dataInputAssociation", "dataOutputAssociation")
COORDINATE_MAX = 10**7


def kind_of(tag: Tag) -> str:
    return str(tag.tag).rpartition("}")[2]


def id_of(tag: Tag) -> str:
    return tag.get("id", "")


def is_event(tag: Tag) -> bool:
    return kind_of(tag).endswith("Event")


def is_gateway(tag: Tag) -> bool:
    return kind_of(tag).endswith("Gateway")


def is_activity(tag: Tag) -> bool:
    return kind_of(tag).endswith(("Task", "task", "callActivity")) or kind_of(tag) in SUBPROCESSES


def is_true(tag: Tag, attribute: str, default: bool = False) -> bool:
    return tag.get(attribute, str(default)).strip().lower() in ("true", "1")


def nodes_in(container: Tag) -> list[Tag]:
    return [tag for tag in container if id_of(tag) and (is_event(tag) or is_gateway(tag) or is_activity(tag))]


def children(tag: Tag, *kinds: str) -> Iterator[Tag]:
    return tag.iterchildren(*(f"{{*}}{kind}" for kind in kinds))


def text_of(tag: Tag) -> str:
    return (tag.findtext("{*}text", "") if kind_of(tag) == "textAnnotation" else tag.get("name", "")).strip()


def numbers(tag: Tag | None, *names: str) -> list[float] | None:
    with suppress(ValueError):
        found = [float(tag.get(name, "")) for name in names] if tag is not None else [math.nan]
        if all(abs(number) < COORDINATE_MAX for number in found):
            return found
    return None


def bounds_of(shape: Tag | None) -> Box | None:
    found = numbers(None if shape is None else shape.find("{*}Bounds"), "x", "y", "width", "height")
    return Box(*found) if found and min(found[2:]) >= 0 else None


def waypoints_of(edge: Tag) -> list[Point]:
    points = [(found[0], found[1]) for tag in children(edge, "waypoint") if (found := numbers(tag, "x", "y"))]
    return points if len(points) > 1 else []


class Document:
    def __init__(self, file: str, content: bytes) -> None:
        self.root = parse_xml(file, content)
        if kind_of(self.root) != "definitions":
            raise InvalidFiles([Finding(file, f"this is not a diagram: its root is {kind_of(self.root)}")])
        own = str(self.root.tag).removesuffix("definitions")
        self.by_id = {id_of(tag): tag for tag in self.root.iter(f"{own or '{}'}*") if id_of(tag)}

    def find(self, reference: str | None) -> Tag | None:
        """A reference may have a prefix."""
        id = (reference or "").strip()
        return self.by_id.get(id if id in self.by_id else id.rpartition(":")[2])

    def referred(self, tag: Tag, attribute: str) -> str:
        """The id, or nothing if the file has no such element."""
        found = self.find(tag.get(attribute) or tag.findtext(f"{{*}}{attribute}"))
        return "" if found is None else id_of(found)

    @cached_property
    def connections(self) -> dict[Tag | None, list[Tag]]:
        """By the container of their source, as some tools write them elsewhere."""
        found = defaultdict(list)
        for tag in self.root.iter(*(f"{{*}}{kind}" for kind in CONNECTIONS)):
            if source := self.ends_of(tag)[0]:
                found[self.by_id[source].getparent()].append(tag)
        return found

    def planes(self) -> list[Tag]:
        return self.root.findall("{*}BPMNDiagram/{*}BPMNPlane")

    def drawn_on(self, plane: Tag) -> dict[str, Tag]:
        """By the id of what they show, the shapes and edges that can be used."""
        usable = (each for each in children(plane, "BPMNShape", "BPMNEdge") if bounds_of(each) or waypoints_of(each))
        return {id: each for each in usable if (id := self.referred(each, "bpmnElement"))}

    def ends_of(self, connection: Tag) -> tuple[str, str]:
        source, target = self.referred(connection, "sourceRef"), self.referred(connection, "targetRef")
        parent = connection.getparent()
        owner = "" if parent is None else id_of(parent)
        match kind_of(connection):
            case "dataInputAssociation":
                return source, owner
            case "dataOutputAssociation":
                return owner, target
        return source, target
