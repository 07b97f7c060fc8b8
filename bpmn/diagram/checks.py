"""Shapes that are well-formed element by element, but cannot run."""

from collections.abc import Iterator

from bpmn.diagram.model import Compensation, Element, Link, Raised


def faults(parent: Element) -> Iterator[tuple[Element, str]]:
    """What is wrong in a process or subprocess, and in all that it holds."""
    siblings = {child.id: child for child in parent.children}
    yield from ((parent, fault) for fault in _start_faults(parent))
    for element in parent.children:
        for check in (_flow_faults(element, siblings), _event_faults(element, parent)):
            yield from ((element, fault) for fault in check)
        yield from faults(element)


def _start_faults(parent: Element) -> Iterator[str]:
    starts = parent.start_events
    if parent.triggered_by_event and len(starts) != 1:
        yield f"an event subprocess needs exactly one start event, but has {len(starts)}"
    elif parent.triggered_by_event and (parent.loop or parent.kind != "subProcess"):
        yield "an event subprocess must be a plain subprocess that does not loop"
    elif parent.kind == "adHocSubProcess" and starts:
        yield "an ad-hoc subprocess may not have a start event"
    elif sum(not start.catches for start in starts) > 1:
        yield "there is more than one plain start event; keep one, and fork after it"
    elif (parent.children or parent.kind == "process") and not (starts or parent.entries):
        yield "there is nowhere to begin; add a start event"


def _flow_faults(element: Element, siblings: dict[str, Element]) -> Iterator[str]:
    is_apart = element.triggered_by_event or element.for_compensation
    if element.incoming and (is_apart or element.kind in ("startEvent", "boundaryEvent")):
        yield "only an event starts this element, so no sequence flow may lead to it"
    is_final = element.kind == "endEvent" or any(isinstance(event, Link) for event in element.throws)
    undoes = any(isinstance(event, Compensation) for event in element.catches) and element.kind == "boundaryEvent"
    if any(flow.id for flow in element.outgoing) and (is_apart or is_final or undoes):
        yield "no sequence flow may leave this element"
    if element.default and element.default not in (flow.id for flow in element.outgoing):
        yield f"its default flow {element.default} is not one of its outgoing flows"
    if element.kind == "eventBasedGateway":
        if not element.outgoing:
            yield "an event-based gateway needs events to wait for"
        for target in (siblings[flow.target] for flow in element.outgoing):
            if target.kind not in ("intermediateCatchEvent", "receiveTask") or any(
                isinstance(event, Link) for event in target.catches
            ):
                yield f"an event-based gateway must lead to catch events or receive tasks, which {target.id} is not"
            elif target.boundaries or target.loop or target.needs_all or target.inputs:
                yield f"after this gateway, {target.id} may have no boundary event, loop, input or parallel trigger"


def _event_faults(element: Element, parent: Element) -> Iterator[str]:
    if element.needs_all and element.kind != "intermediateCatchEvent":
        yield "parallelMultiple is supported on intermediate catch events only"
    if not element.interrupting and any(_is(event, "error") or _is(event, "cancel") for event in element.catches):
        yield "an error or cancel event always interrupts"
    if element.kind != "transaction" and any(
        _is(event, "cancel") for boundary in element.boundaries for event in boundary.catches
    ):
        yield "only a transaction may have a cancel boundary event"
    if parent.kind != "transaction" and any(_is(event, "cancel") for event in element.throws):
        yield "a cancel end event must be directly inside a transaction"
    if element.work and element.throws:
        yield "an event whose message is sent by a job can throw nothing else; throw these one after another"
    if len(element.throws) > 1 and any(isinstance(event, Raised | Compensation | Link) for event in element.throws):
        yield "only messages, signals and terminate can be thrown together; throw these one after another"


def _is(event: object, kind: str) -> bool:
    return isinstance(event, Raised) and event.kind == kind
