"""The requirements graph of one DMN file. What cannot run is noted, with every reason at once."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from lxml.etree import _Element as Element

from bpmn.dmn import boxes
from bpmn.dmn.box_reader import BoxReader
from bpmn.dmn.decision import Decision, Kind
from bpmn.dmn.source import Source, children, tag_of
from bpmn.dmn.type_reader import Types
from bpmn.dmn.types import ItemType
from bpmn.errors import Finding, InvalidFiles
from bpmn.feel.limits import NESTING_MAX

KINDS: dict[str, Kind] = {
    "inputData": "input",
    "decision": "decision",
    "businessKnowledgeModel": "knowledge",
    "decisionService": "service",
}
REQUIREMENTS = ("{*}informationRequirement/*[@href]", "{*}knowledgeRequirement/*[@href]", "{*}outputDecision")
SERVICE_INPUTS = ("inputData", "inputDecision")


@dataclass(frozen=True)
class DmnFile:
    """A node that has an error is here too, and raises it when it is evaluated."""

    namespace: str
    nodes: dict[str, Decision]
    types: dict[str, ItemType]
    errors: list[Finding]
    warnings: list[Finding]
    imports: dict[str, bytes] = field(repr=False)
    """The files that it imports, however indirectly."""

    def decisions(self) -> list[Decision]:
        """What can be deployed and asked: the decisions and decision services. Raises with the file's errors."""
        if self.errors:
            raise InvalidFiles(self.errors)
        return [
            node for node in self.nodes.values() if node.kind == "service" or (node.kind == "decision" and node.logic)
        ]


def key_of(element: Element) -> str:
    return element.get("id") or element.get("name", "")


def variable_of(element: Element) -> str:
    variable = element.find("{*}variable")
    return (None if variable is None else variable.get("name")) or element.get("name") or key_of(element)


def links_of(element: Element) -> list[Element]:
    return [link for path in REQUIREMENTS for link in element.iterfind(path)]


class Reader:
    def __init__(self, source: Source, imported: list[tuple[str, DmnFile]]) -> None:
        self.source = source
        self.namespace = source.root.get("namespace", "")
        self.foreign = {
            f"{file.namespace}#{key}": (prefix, node) for prefix, file in imported for key, node in file.nodes.items()
        }
        types = {f"{prefix}.{name}".lstrip("."): item for prefix, file in imported for name, item in file.types.items()}
        self.types = Types(source, types)
        self.boxes = BoxReader(source, self.types)
        self.nodes: dict[str, Decision] = {}
        self.depths: dict[Decision, int] = {}
        source.learn(node.variable for _, node in self.foreign.values())
        source.learn(name for item in types.values() for name in item.components)
        source.functions |= set(map(variable_of, children(source.root, "businessKnowledgeModel", "decisionService")))
        self.handed = {self.own_key(link) for link in source.root.iterfind("{*}decisionService/{*}inputDecision")}

    def read(self, imports: dict[str, bytes]) -> DmnFile:
        elements: dict[str, Element] = {}
        for element in children(self.source.root, *KINDS):
            if tag_of(element) == "decisionService" and not links_of(element):
                self.source.warn(element, "the decision service has no output decision, so it is left out")
            elif elements.setdefault(key_of(element), element) is not element or not key_of(element):
                self.source.refuse(element, f"each <{tag_of(element)}> needs an id of its own")
        for key in self.ordered(elements):
            self.nodes[key] = self.node(elements[key])
        nodes = {key: self.nodes[key] for key in elements if key in self.nodes}
        errors = sorted(self.source.errors, key=lambda finding: finding.line or 0)
        return DmnFile(self.namespace, nodes, self.types.own, errors, self.source.warnings, imports)

    def own_key(self, link: Element) -> str | None:
        namespace, _, key = link.get("href", "").rpartition("#")
        return key if namespace in ("", self.namespace) and link.get("href") not in self.foreign else None

    def ordered(self, elements: dict[str, Element]) -> list[str]:
        graph = {}
        for key, element in elements.items():
            links = links_of(element) + children(element, *SERVICE_INPUTS)
            graph[key] = [other for other in map(self.own_key, links) if other in elements]
            if tag_of(element) == "businessKnowledgeModel":
                graph[key] = [other for other in graph[key] if other != key]
        try:
            return [key for key in TopologicalSorter(graph).static_order() if key is not None]
        except CycleError as error:
            self.source.refuse(
                elements[error.args[1][0]], f"decisions require one another: {' > '.join(error.args[1])}"
            )
            return []

    def linked(self, element: Element, links: list[Element]) -> list[tuple[str, Decision]]:
        found = []
        for link in links:
            key, href = self.own_key(link), link.get("href", "")
            if key in self.nodes:
                found.append(("", self.nodes[key]))
            elif href in self.foreign:
                found.append(self.foreign[href])
            elif key != key_of(element):
                # Input data only draws what an expression reads by name anyway.
                say = self.source.warn if tag_of(link) == "requiredInput" else self.source.refuse
                say(link, f"it requires {href.rpartition('#')[2]}, which is not in this file or one that it imports")
        return found

    def node(self, element: Element) -> Decision:
        errors_before, kind = len(self.source.errors), KINDS[tag_of(element)]
        requires = self.linked(element, links_of(element))
        handed = tuple(node for _, node in self.linked(element, children(element, "inputData")))
        handed += tuple(node for _, node in self.linked(element, children(element, "inputDecision")))
        depth = 1 + max((self.depths.get(node, 0) for _, node in requires), default=0)
        if depth > NESTING_MAX:
            self.source.refuse(element, f"its requirements are more than {NESTING_MAX} deep")
            requires, depth = [], 0
        wanted, parameters = self.types.enforced(element.find("{*}variable")), {n.variable: n.type for n in handed}
        if kind in ("knowledge", "service"):
            wanted = wanted and next((part.returns for part in wanted.lineage() if part.returns), None)
        body = element.find("{*}encapsulatedLogic") if kind == "knowledge" else element
        if kind == "knowledge" and body is not None:
            parameters = self.boxes.parameters(body)
        with self.source.knowing(parameters):
            logic = None if body is None or kind in ("input", "service") else self.boxes.logic(body)
        if logic is None and kind in ("decision", "knowledge") and key_of(element) not in self.handed:
            self.source.refuse(element, "it has no logic; give it a decision table or an expression")
        if errors := self.source.errors[errors_before:]:
            kind, logic = "knowledge" if kind == "service" else kind, boxes.failing("\n".join(map(str, errors[:10])))
        name, file = element.get("name") or key_of(element), self.source.file
        node = Decision(
            kind, key_of(element), name, variable_of(element), file, logic, wanted, tuple(requires), parameters, handed
        )
        self.depths[node] = depth
        return node
