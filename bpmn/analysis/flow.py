"""Elements that no token reaches, flows that none takes, and joins where one is left waiting."""

from collections.abc import Iterator

from bpmn.analysis.graph import first_inside, next_to, reach
from bpmn.diagram import Element, Process
from bpmn.diagram.model import Flow, Link
from bpmn.diagram.nodes import ACTIVITIES
from bpmn.engine.surgery.finishing import deadlocks
from bpmn.errors import Finding

Fault = tuple[Element, str]


def flow_faults(file: str, process: Process) -> Iterator[Finding]:
    scopes = [process.body, *(element for element in process.elements.values() if element.children)]
    faults = [fault for scope in scopes for fault in _unreached(scope, process)]
    faults += [(each, fault) for each in process.elements.values() if (fault := _choice_fault(each, process))]
    faults += [(join, f"{fault}; {_join_remedy(join)}") for join, fault in deadlocks(process)]
    return (Finding(file, message, element.id, element.line) for element, message in faults)


def _unreached(scope: Element, process: Process) -> Iterator[Fault]:
    """One finding for each part that is cut off, at its beginning."""
    known = reach(first_inside(scope, process), lambda element: next_to(element, process))
    # A boundary event is blamed through its activity.
    lost = [child for child in scope.children if child not in known and child.kind != "boundaryEvent"]
    for element in sorted(lost, key=lambda element: (bool(element.incoming), element.for_compensation)):
        if element not in known:
            part = reach([element], lambda each: set(next_to(each, process)) - known)
            known.update(part)
            others = {1: "", 2: ", nor the one after it"}.get(len(part), f", nor the {len(part) - 1} after it")
            yield element, f"this element cannot be reached{others}; {_way_in(element)}, or remove it"


def _way_in(element: Element) -> str:
    if element.for_compensation:
        return "associate it with a compensation boundary event"
    if link := next((event for event in element.catches if isinstance(event, Link)), None):
        return f"add an event that throws the link {link.name!r}"
    return "draw a flow to it"


def _choice_fault(element: Element, process: Process) -> str | None:
    def told(flow: Flow) -> str:
        """A modeler makes up the ids of flows, and does not show them."""
        target = process.elements[flow.target].name
        return f"{flow.id} (to {target})" if target else flow.id

    flows = [flow for flow in element.outgoing if flow.id != element.default]
    default = [flow for flow in element.outgoing if flow.id == element.default]
    if element.kind == "exclusiveGateway":
        always = next((flow for flow in flows if flow.condition is None), None)
        if always and (hidden := flows[flows.index(always) + 1 :] + default):
            never = ", ".join(map(told, hidden[:5]))
            return f"the flow {told(always)} has no condition, so it is taken instead of {never}; give it one"
    elif element.kind in ACTIVITIES and len(element.outgoing) == 1 and flows and flows[0].condition:
        return f"its only flow, {flows[0].id}, has a condition, and false raises an incident; add a default flow"
    return None


def _join_remedy(join: Element) -> str:
    if join.kind == "parallelGateway":
        return "make it an inclusive gateway, which waits only for tokens that can still come"
    return "lower its startQuantity" if join.kind in ACTIVITIES else "see that its condition can become true"
