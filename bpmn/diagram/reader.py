"""From a file to its executable processes."""

from collections.abc import Iterator
from datetime import UTC, datetime

from bpmn.diagram import checks, data
from bpmn.diagram.dialects import recognise
from bpmn.diagram.hooks import read_hooks
from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import (
    Call,
    Compensation,
    Conditional,
    Constant,
    Decide,
    Diagram,
    Element,
    Event,
    Job,
    Message,
    Process,
    Reference,
    Signal,
    StartTrigger,
    Timer,
)
from bpmn.diagram.nodes import read_children
from bpmn.diagram.schedules import BadSchedule, parse_schedule
from bpmn.diagram.tags import BPMN, Refusal, Tag
from bpmn.diagram.task_rows import read_row_facts
from bpmn.errors import Finding, InvalidFiles
from bpmn.feel import NOW, ExpressionError, to_text
from bpmn.xml import parse_xml

ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def read_diagram(file: str, xml: bytes) -> Diagram:
    root = parse_xml(file, xml)
    if root.tag != f"{{{BPMN}}}definitions":
        raise InvalidFiles([Finding(file, f"expected BPMN 2.0 definitions, but found {root.tag}", line=1)])
    source = recognise(file, root)
    definitions = Tag(source, root, "definitions")
    for association in _descendants(definitions, "association"):
        first, second = association.get("sourceRef") or "", association.get("targetRef") or ""
        source.associated.setdefault(first, []).append(second)
        source.associated.setdefault(second, []).append(first)
    source.correlation_properties = definitions.all("correlationProperty")
    processes = []
    with definitions.reporting():
        for tag in _executable(definitions):
            with tag.reporting():
                processes.append(_read_process(tag))
    if source.errors:
        raise InvalidFiles(sorted(dict.fromkeys(source.errors), key=lambda finding: finding.line or 0))
    return Diagram(processes, list(dict.fromkeys(source.warnings)), source.forms)


def _descendants(tag: Tag, kind: str) -> Iterator[Tag]:
    for child in tag.children:
        if child.kind == kind:
            yield child
        yield from _descendants(child, kind)


def _executable(definitions: Tag) -> list[Tag]:
    """Those marked as executable, and those that do not say but have something to run."""
    found = [tag for tag in definitions.all("process") if tag.flag("isExecutable", bool(tag.all("sequenceFlow")))]
    if not found:
        definitions.warn('no process here is executable; set isExecutable="true" on the one that should run')
    return found


def _read_process(tag: Tag) -> Process:
    body = Element(tag.need("id"), tag.get("name") or "", "process", tag.line)
    tag.file.process = body.id
    known_errors = len(tag.file.errors)
    tag.file.asks_execution = False
    read_children(tag, body, _lanes(tag))
    read_hooks(tag, body)
    data.read_interface(tag, body)
    elements = {element.id: element for element in _elements(body)}
    # An element that was refused is half read, and would be blamed again for that.
    if len(tag.file.errors) == known_errors:
        for element, fault in checks.faults(body):
            tag.lookup(element.id).report(fault)
        _check_compensation(tag, body, body)
    properties, row = tag.properties(), read_row_facts(tag)
    tag.refuse_unread()
    starts = list(_starts(tag, body))
    references = [reference for element in (body, *elements.values()) for reference in _references(element)]
    asks = tag.file.asks_execution
    return Process(body.id, body.name or body.id, body, elements, starts, references, properties, row, asks)


def _lanes(process: Tag) -> dict[str, str]:
    """Each element's lane, in the dialects where a lane says who works a task. In Camunda's it is decoration."""
    dialects = process.file.dialects
    if "spiffworkflow:" not in dialects and dialects & {"camunda:", "zeebe:"}:
        return {}
    lanes = _descendants(process, "lane")
    return {node.text: name for lane in lanes if (name := lane.get("name")) for node in lane.all("flowNodeRef")}


def _elements(parent: Element) -> Iterator[Element]:
    for child in parent.children:
        yield child
        yield from _elements(child)


def _check_compensation(tag: Tag, parent: Element, outer: Element) -> None:
    in_reach = {child.id for child in parent.children + (outer.children if parent.triggered_by_event else [])}
    for element in parent.children:
        for event in element.throws:
            if isinstance(event, Compensation) and event.activity and event.activity not in in_reach:
                tag.lookup(element.id).report(f"{event.activity} is not an activity of the same process or subprocess")
        if element.children:
            _check_compensation(tag, element, parent)


def _starts(process: Tag, body: Element) -> Iterator[StartTrigger]:
    receivers = [
        child
        for child in body.children
        if child.kind == "receiveTask" and child.id and process.lookup(child.id).flag("instantiate")
    ]
    for element in body.start_events + [receiver for receiver in receivers if not receiver.incoming]:
        if not element.catches:
            yield StartTrigger(element.id, "plain")
        for event in element.catches:
            try:
                yield _trigger(element, event)
            except (ExpressionError, BadSchedule) as error:
                raise Refusal(process.lookup(element.id), f"a start event has no variables yet: {error}") from None
    if not body.start_events and not receivers and body.entries:
        yield StartTrigger(body.entries[0].id, "plain")


def _trigger(element: Element, event: Event) -> StartTrigger:
    if isinstance(event, Conditional):
        return StartTrigger(element.id, "conditional", event=event)
    if isinstance(event, Timer):
        if event.calendar:
            raise BadSchedule("it cannot count working time; use a cron cycle")
        parse_schedule(event.form, to_text(event.when({NOW: ANY_TIME})))
        return StartTrigger(element.id, "timer", event=event)
    assert isinstance(event, Message | Signal)
    name = event.name({NOW: ANY_TIME})
    if not isinstance(name, str):
        raise ExpressionError(f"its name must be text, but is {to_text(name)}")
    return StartTrigger(element.id, "message" if isinstance(event, Message) else "signal", name, event)


def _references(element: Element) -> Iterator[Reference]:
    match element.work:
        case Job(topic=Constant(key), headers=headers):
            yield Reference("topic", key, element.id, element.line, headers)
        case HumanWork(form=Constant(key)):
            yield Reference("form", key, element.id, element.line)
        case Decide(decision=Constant(key)):
            yield Reference("decision", key, element.id, element.line)
        case Call(process=Constant(key)):
            yield Reference("process", key, element.id, element.line)
    for hook in element.hooks:
        if isinstance(hook.work, Job) and isinstance(hook.work.topic, Constant):
            yield Reference("topic", hook.work.topic.value, element.id, hook.line or element.line)
    for timed in (element.work, *element.catches):
        if isinstance(timed, HumanWork | Timer) and isinstance(timed.calendar, Constant):
            yield Reference("calendar", timed.calendar.value, element.id, element.line)
    for event in element.throws:
        if isinstance(event, Message) and isinstance(event.name, Constant):
            yield Reference("message", event.name.value, element.id, element.line)
