"""All that a sheet can name in a deployed solution."""

from collections import defaultdict
from typing import NamedTuple

from bpmn.diagram.model import Constant, Message, Signal
from bpmn.dmn import Decision
from orchestrator import catalog, events
from orchestrator.catalog.models import Kind
from workers.scenarios.names import Names


class Place(NamedTuple):
    process: str
    element: str


class Script:
    def __init__(self) -> None:
        self.files = {version.key: version.file for version in catalog.live(Kind.PROCESS)}
        self.processes = {version.key: catalog.process_of(version) for version in catalog.live(Kind.PROCESS)}
        self.decisions = {version.key: catalog.decision_of(version) for version in catalog.live(Kind.DECISION)}
        self.logic: dict[str, Decision] = {}
        """The decisions, and the knowledge models that they call."""
        for decision in self.decisions.values():
            self.logic |= {node.key: node for node in decision.graph(services=True) if node.logic}
        self.logic |= self.decisions
        self.rule_files = {version.key: version.file for version in catalog.live(Kind.RULES)}
        self.rule_sets = {v.key: rules for v in catalog.live(Kind.RULES) if (rules := events.rules_of(v).rule_set)}
        self.event_types = events.event_types()
        self.elements = {
            Place(key, element.id): element
            for key, process in self.processes.items()
            for element in process.elements.values()
            if element is not process.body
        }
        self.process_names = Names("process", ((key, [key, each.name]) for key, each in self.processes.items()))
        self.decision_names = Names("decision", ((key, [key, each.name]) for key, each in self.decisions.items()))
        self.event_names = Names.of("event type", self.event_types)
        named = [(place, [place.element, element.name]) for place, element in self.elements.items()]
        self.element_names = Names("element", named)

        topics: dict[str, list[Place]] = defaultdict(list)
        for key, process in self.processes.items():
            for reference in (reference for reference in process.references if reference.kind == "topic"):
                topics[reference.key].append(Place(key, reference.element))
        by_topic = [(place, [topic]) for topic, places in topics.items() for place in places]
        self.job_names = Names("element or topic", [*named, *by_topic])

    def caught(self, kind: type[Message | Signal]) -> set[str]:
        """The names that can be known without running the process."""
        return {
            str(event.name.value)
            for element in self.elements.values()
            for event in element.catches
            if isinstance(event, kind) and isinstance(event.name, Constant)
        }

    def name_of(self, place: Place) -> str:
        """Its name where that finds it and no other, else its id."""
        name = " ".join(self.elements[place].name.split()) if place in self.elements else ""
        return name if name and self.element_names.get(name) == [place] else place.element


def rules_of(decision: Decision) -> dict[str, list[str]]:
    """By id: its number, and its description."""
    rules = decision.table.rules if decision.table else ()
    return {rule.id: [str(number), rule.description] for number, rule in enumerate(rules, 1)}
