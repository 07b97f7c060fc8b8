"""Event definitions, and where each may stand."""

import re
from dataclasses import replace
from typing import Literal, get_args

from bpmn.diagram import formulas
from bpmn.diagram.human_work import read_calendar_name
from bpmn.diagram.model import (
    Compensation,
    Conditional,
    Constant,
    Event,
    Link,
    Message,
    Raised,
    Signal,
    Terminate,
    Timer,
    TimerForm,
)
from bpmn.diagram.schedules import BadSchedule, parse_schedule
from bpmn.diagram.tags import Refusal, Tag

ISO = re.compile(r"(P(?=T?\d)|R\d*/|\d{4}-)[\w:.+/@-]*")
QUOTED = re.compile(r"(['\"])([^'\"\\]*)\1")
AWAITED = ("message", "signal", "timer", "conditional")
ALLOWED = {
    "the start event of a process": AWAITED,
    "the start event of an embedded subprocess": (),
    "the start event of an event subprocess": (*AWAITED, "error", "escalation", "compensate"),
    "boundaryEvent": (*AWAITED, "error", "escalation", "compensate", "cancel"),
    "intermediateCatchEvent": (*AWAITED, "link"),
    "intermediateThrowEvent": ("message", "signal", "escalation", "compensate", "link"),
    "endEvent": ("message", "signal", "escalation", "compensate", "error", "cancel", "terminate"),
}


def definitions(tag: Tag, position: str) -> list[Tag]:
    found = [child for child in tag.children if child.kind.endswith("EventDefinition") and ":" not in child.kind]
    found += [reference.lookup(reference.text, "EventDefinition") for reference in tag.all("eventDefinitionRef")]
    for definition in found:
        if definition.kind.removesuffix("EventDefinition") not in ALLOWED[position]:
            raise Refusal(tag, f"BPMN does not allow {definition.kind} on {position}")
    return found


def read_event(tag: Tag, owner: Tag, thrown: bool) -> Event:
    match tag.kind.removesuffix("EventDefinition"):
        case "message":
            return read_message(tag, owner)
        case "signal":
            if name := tag.get("camunda:signalExpression", "camunda:signalName"):
                return Signal(formulas.text(tag, name))
            if not tag.get("signalRef"):
                return Signal(_by_own_name(owner, "signal"))
            signal = tag.lookup(tag.need("signalRef"), "signal")
            if signal.get("camunda:scope") not in (None, "global"):
                raise Refusal(tag, "a signal that is limited to its own instance is not supported")
            return Signal(formulas.text(signal, signal.get("name") or signal.id))
        case "timer":
            return replace(_timer(tag), calendar=read_calendar_name(owner))
        case "conditional":
            return _conditional(tag)
        case "error":
            return _raised(tag, "error", thrown)
        case "escalation":
            return _raised(tag, "escalation", thrown)
        case "cancel":
            return Raised("cancel")
        case "compensate":
            return Compensation(tag.get("activityRef"), tag.flag("waitForCompletion", True))
        case "link":
            return Link(tag.get("name") or owner.need("name"))
    whole = tag.flag("camunda:terminateAll")
    if whole and any(listener.get("event") == "end" for listener in owner.all("camunda:executionListener")):
        raise Refusal(owner, "an end listener cannot run after terminateAll; use a start listener")
    return Terminate(whole)


def read_message(tag: Tag, owner: Tag) -> Message:
    reference = tag.get("messageRef")
    if reference is None:
        return Message(formulas.attribute(tag, "camunda:messageExpression") or _by_own_name(owner, "message"))
    message = tag.lookup(reference, "message")
    declared = message.one("zeebe:subscription")
    key = formulas.attribute(owner.one("zeebe:subscription") or declared, "correlationKey")
    message.refuse_unread()
    return Message(formulas.text(message, message.get("name") or message.id), key)


def _by_own_name(owner: Tag, kind: str) -> Constant:
    name = owner.get("name") or owner.id
    owner.warn(f"no {kind} is chosen, so it is taken to be {name!r}")
    return Constant(name)


def _timer(tag: Tag) -> Timer:
    given = [(form, part) for form in get_args(TimerForm) for part in tag.all(form) if part.text]
    if len(given) != 1:
        raise Refusal(tag, "a timer needs exactly one of timeDate, timeDuration and timeCycle; add one, such as PT1H")
    form, part = given[0]
    when = formulas.text(part, part.text)
    if isinstance(when, Constant) and tag.file.is_spiff and not ISO.fullmatch(part.text):
        quoted = QUOTED.fullmatch(part.text)
        when = Constant(quoted[2]) if quoted else formulas.python(part, part.text)
    if isinstance(when, Constant):
        try:
            parse_schedule(form, when.value)
        except BadSchedule as error:
            raise Refusal(part, str(error)) from None
    return Timer(form, when)


def _conditional(tag: Tag) -> Conditional:
    condition = formulas.content(tag.one("condition"))
    if condition is None:
        raise Refusal(tag, "a conditional event needs a condition; add one, such as =amount > 100")
    changes = (tag.get("camunda:variableEvents", "camunda:variableEvent") or "").replace(",", " ").split()
    if not set(changes) <= {"create", "update", "delete"}:
        raise Refusal(tag, f"variableEvents may be create, update and delete, not {', '.join(changes)}")
    return Conditional(condition, tag.get("camunda:variableName"), tuple(changes))


def _raised(tag: Tag, kind: Literal["error", "escalation"], thrown: bool) -> Raised:
    reference = tag.get(f"{kind}Ref")
    if reference and reference.rpartition(":")[2] not in tag.file.by_id:
        tag.warn(f"no {kind} has the id {reference}, so that is taken as the code")
        declared, code = None, formulas.attribute(tag, f"{kind}Ref")
    else:
        declared = tag.lookup(reference, kind) if reference else None
        code = formulas.attribute(declared, f"{kind}Code")
    if thrown:
        unnamed = Constant(declared.id if declared else "")
        return Raised(kind, code or unnamed, formulas.attribute(declared, "camunda:errorMessage"))
    if not isinstance(code, Constant | None):
        raise Refusal(tag, f"the code of a caught {kind} must be plain text, not an expression")
    return Raised(kind, code, None, tag.get(f"camunda:{kind}CodeVariable"), tag.get("camunda:errorMessageVariable"))
