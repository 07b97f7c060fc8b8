"""Flow nodes, and the flows and attachments between them."""

from dataclasses import replace

from bpmn.diagram import activities, data, events, formulas, payloads
from bpmn.diagram.foreign import HOOKS_MAX, Asking, asking
from bpmn.diagram.hooks import read_flow_hooks, read_hooks
from bpmn.diagram.implementations import implementation, read_connector_mappings
from bpmn.diagram.model import Compensation, Element, Event, Flow, Link, Message, Moment, Raised
from bpmn.diagram.tags import Refusal, Tag
from bpmn.diagram.task_forms import read_form

SUBPROCESSES = ("subProcess", "transaction", "adHocSubProcess")
TASKS = ("task", "manualTask", "userTask", "serviceTask", "sendTask", "receiveTask", "scriptTask", "businessRuleTask")
ACTIVITIES = (*TASKS, *SUBPROCESSES, "callActivity")
THROWING = ("intermediateThrowEvent", "endEvent")
EVENTS = ("startEvent", "intermediateCatchEvent", "boundaryEvent", *THROWING)
GATEWAYS = ("exclusiveGateway", "parallelGateway", "inclusiveGateway", "complexGateway", "eventBasedGateway")
FLOW_NODES = (*ACTIVITIES, *EVENTS, *GATEWAYS)
# What else a process or a subprocess may hold.
OTHER_PARTS = (
    "sequenceFlow association laneSet documentation textAnnotation group dataObject dataObjectReference "
    "dataStoreReference property ioSpecification ioBinding dataInputAssociation dataOutputAssociation incoming "
    "outgoing multiInstanceLoopCharacteristics standardLoopCharacteristics completionCondition auditing monitoring "
    "categoryValueRef supports supportedInterfaceRef resourceRole performer humanPerformer potentialOwner"
)


def read_children(tag: Tag, parent: Element, lanes: dict[str, str]) -> None:
    parent.hooks += tuple(data.initial_values(tag))
    tags = [child for child in tag.children if child.kind in FLOW_NODES]
    for child in tag.children:
        if child.kind not in FLOW_NODES and ":" not in child.kind and child.kind not in OTHER_PARTS.split():
            child.report(f"{child.kind} is not supported")
    for child in tags:
        element = Element(child.id, child.get("name") or "", child.kind, child.line)
        parent.children.append(element)
        with child.reporting():
            _read_node(child, element, parent, lanes)
            if child.kind in SUBPROCESSES:
                inherited = {inner.id: lanes[child.id] for inner in child.children if child.id in lanes}
                read_children(child, element, inherited | lanes if inherited else lanes)
    nodes = {element.id: element for element in parent.children}
    for flow in tag.all("sequenceFlow"):
        if not flow.get("sourceRef", "targetRef"):
            flow.pass_over("this flow connects nothing, and is left out")
            continue
        with flow.reporting():
            _connect(flow, nodes)
    for child in tags:
        if child.kind == "boundaryEvent":
            with child.reporting():
                _attach(child, nodes)
    _connect_links(tag, parent)


def _read_node(tag: Tag, element: Element, parent: Element, lanes: dict[str, str]) -> None:
    if "#" in tag.need("id"):
        raise Refusal(tag, "an id may not contain #")
    element.default = tag.get("default")
    read_hooks(tag, element)
    if len(element.hooks) > HOOKS_MAX:
        raise Refusal(tag, f"an element may have {HOOKS_MAX} listeners at most; split it")
    if tag.properties().get("inbound.type"):
        tag.warn("an inbound connector does not run here; send this event's message through the API")
    if tag.kind in GATEWAYS:
        element.activation = formulas.content(tag.one("activationCondition"))
        if tag.flag("instantiate") or tag.get("eventGatewayType") == "Parallel":
            raise Refusal(tag, "a gateway that starts the process is not supported; use several start events")
        return
    element.inputs = formulas.mappings(tag, "input", Asking(element, Moment.BEFORE_INPUTS))
    with asking(tag, Asking(element, Moment.BEFORE_INPUTS)):
        element.inputs += formulas.fields(tag)
    element.outputs = formulas.mappings(tag, "output", Asking(element, Moment.END))
    element.keeps_results = bool(tag.all("zeebe:ioMapping", "zeebe:output"))
    with asking(tag, None if tag.kind == "startEvent" else Asking(element, Moment.START)):
        if tag.kind in EVENTS:
            _read_event(tag, element, parent)
        else:
            _read_activity(tag, element, lanes.get(tag.id))
    read_connector_mappings(tag, element)
    data.read_associations(tag, element)
    if any(isinstance(event, Raised) for event in element.throws):
        # What it throws may take the token away, so its last hooks run before that.
        element.hooks = tuple(replace(hook, moment=min(hook.moment, Moment.START)) for hook in element.hooks)


def _read_activity(tag: Tag, element: Element, lane: str | None) -> None:
    element.triggered_by_event = tag.flag("triggeredByEvent")
    if skip := tag.get("camunda:skipExpression"):
        element.skip = formulas.expression(tag, skip)
    element.for_compensation = tag.flag("isForCompensation")
    element.tokens_needed = tag.number("startQuantity", 1) or 1
    element.tokens_made = tag.number("completionQuantity", 1) or 1
    if element.tokens_made > 100:
        raise Refusal(tag, f"completionQuantity may be 100 at most, not {element.tokens_made}")
    with asking(tag, Asking(element, Moment.START, whole=True)):
        element.loop = activities.read_loop(tag)
    called = tag.file.by_id.get((tag.get("calledElement") or "").rpartition(":")[2])
    if called and called.kind.startswith("global"):
        kind = called.kind.removeprefix("global")
        element.work = activities.read_work(called, kind[0].lower() + kind[1:], lane)
        called.refuse_unread()
    else:
        element.work = activities.read_work(tag, tag.kind, lane)
    if tag.kind == "receiveTask":
        element.catches = (payloads.registry_event(tag, element) or _message(tag, tag, element, thrown=False),)
    elif tag.kind == "sendTask" and element.work is None:
        element.throws = (_message(tag, tag, element, thrown=True),)
    else:
        payloads.read_event_outputs(tag, element)


def _message(tag: Tag, owner: Tag, element: Element, thrown: bool) -> Message:
    payloads.read_payload(tag, element, thrown)
    return payloads.correlated(tag, element, events.read_message(tag, owner), thrown)


def _read_event(tag: Tag, element: Element, parent: Element) -> None:
    thrown = tag.kind in THROWING
    found: list[Event] = []
    for definition in events.definitions(tag, _position(tag, parent)):
        if thrown and definition.kind == "messageEventDefinition":
            element.work = implementation(definition) or implementation(tag)
            read_connector_mappings(definition, element)
            element.inputs += formulas.fields(definition)
            if element.work:
                continue
        if thrown and definition.kind == "signalEventDefinition":
            for payload in activities.passing(definition, "camunda:in"):
                if payload.only is None or payload.local:
                    raise Refusal(tag, 'variables="all" and local are not supported on a signal; name each variable')
                element.inputs += (replace(payload.only, hides=False),)
        if definition.kind == "messageEventDefinition":
            found.append(_message(definition, tag, element, thrown))
        else:
            payloads.read_payload(definition, element, thrown)
            found.append(events.read_event(definition, tag, thrown))
    if thrown:
        element.throws = tuple(found)
        return
    if not found and (message := payloads.registry_event(tag, element)):
        found.append(message)
    element.catches = tuple(found)
    element.needs_all = tag.flag("parallelMultiple") and len(found) > 1
    element.interrupting = tag.flag("isInterrupting" if tag.kind == "startEvent" else "cancelActivity", True)
    if tag.kind == "startEvent" and read_form(tag):
        tag.warn("the form of a start event is not shown")
    if not found and (tag.kind != "startEvent" or parent.triggered_by_event):
        raise Refusal(tag, "nothing says what this event waits for; give it an event definition")


def _position(tag: Tag, parent: Element) -> str:
    if tag.kind != "startEvent":
        return tag.kind
    if parent.kind == "process":
        return "the start event of a process"
    return f"the start event of an {'event' if parent.triggered_by_event else 'embedded'} subprocess"


def _node(tag: Tag, attribute: str, nodes: dict[str, Element]) -> Element:
    reference = tag.need(attribute)
    if found := nodes.get(reference) or nodes.get(reference.rpartition(":")[2]):
        return found
    raise Refusal(tag, f"{attribute} names {reference}, which is not an element of the same process or subprocess")


def _connect(tag: Tag, nodes: dict[str, Element]) -> None:
    source, target = _node(tag, "sourceRef", nodes), _node(tag, "targetRef", nodes)
    condition, name = None, tag.id or f"{source.id}-{len(source.outgoing)}"
    try:
        written = tag.one("conditionExpression")
        if written and (source.kind in ("parallelGateway", "eventBasedGateway") or source.default == tag.id):
            if written.text:
                written.pass_over("this flow's condition is ignored, as BPMN prescribes")
        elif written:
            with asking(tag, Asking(source, Moment.AFTER_OUTPUTS, whole=True)):
                condition = formulas.held(written)
        source.hooks += read_flow_hooks(tag, name)
        if source.kind == "eventBasedGateway":
            _pass_hooks(source, target, name)
    finally:
        # Connected even if its condition is refused, or the elements at its ends would be blamed too.
        flow = Flow(name, source.id, target.id, condition, tag.line)
        source.outgoing.append(flow)
        target.incoming.append(flow)


def _pass_hooks(gateway: Element, target: Element, flow: str) -> None:
    """The gateway waits for its target's event, and its own token ends the moment that the event comes."""
    leaving = [hook for hook in gateway.hooks if hook.moment >= Moment.END and hook.flow in (None, flow)]
    target.hooks = (*(replace(hook, moment=Moment.BEFORE_INPUTS, flow=None) for hook in leaving), *target.hooks)
    _move_questions(target, gateway)


def _move_questions(event: Element, waiter: Element) -> None:
    """A timer or a key that only a worker can work out is needed before the wait begins."""
    questions = [hook for hook in event.hooks if hook.answer and hook.moment == Moment.START]
    waiter.hooks += tuple(replace(hook, whole=True) for hook in questions)
    event.hooks = tuple(hook for hook in event.hooks if hook not in questions)


def _attach(tag: Tag, nodes: dict[str, Element]) -> None:
    boundary, host = nodes[tag.id], _node(tag, "attachedToRef", nodes)
    if host.kind not in ACTIVITIES or host.triggered_by_event:
        raise Refusal(tag, f"a boundary event must be attached to an activity, which {host.id} is not")
    if not any(isinstance(event, Compensation) for event in boundary.catches):
        host.boundaries.append(boundary)
        _move_questions(boundary, host)
        if boundary.interrupting:
            boundary.hooks = host.on_interruption + boundary.hooks
        return
    handlers = [nodes[other] for other in tag.file.associated.get(tag.id, ()) if other in nodes]
    if not handlers:
        tag.warn("no association leads to a handler, so there is nothing to compensate with")
        return
    if len(handlers) > 1 or host.undone_by or handlers[0].kind not in ACTIVITIES:
        raise Refusal(tag, "a compensation boundary needs an association to exactly one activity, its handler")
    host.undone_by = handlers[0]
    host.undone_by.for_compensation = True


def _connect_links(tag: Tag, parent: Element) -> None:
    targets: dict[str, Element] = {}
    for element in parent.children:
        for event in element.catches:
            if isinstance(event, Link) and targets.setdefault(event.name, element) is not element:
                tag.lookup(element.id).report(f"the link {event.name!r} is caught twice; keep one")
    for element in parent.children:
        for link in (event for event in element.throws if isinstance(event, Link)):
            if link.name not in targets:
                tag.lookup(element.id).report(f"nothing in the same process or subprocess catches {link.name!r}")
                continue
            jump = Flow("", element.id, targets[link.name].id)
            element.outgoing.append(jump)
            targets[link.name].incoming.append(jump)
