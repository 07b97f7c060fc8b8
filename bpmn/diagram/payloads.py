"""What events carry, and how messages find their instance, in SpiffArena and Flowable."""

from dataclasses import replace

from bpmn.diagram import formulas
from bpmn.diagram.model import Assignment, Constant, Element, Formula, Hook, Message, Moment, Script
from bpmn.diagram.tags import Refusal, Tag
from bpmn.feel import NOW, Expression, ExpressionError, Scope, Value, Variables, to_text
from bpmn.feel.expression import Frame

CORRELATIONS = "correlations"
"""The variable that holds the correlation properties of the messages sent and received so far."""


def read_payload(tag: Tag, element: Element, thrown: bool) -> None:
    """`tag` is an event definition, or a send or receive task. Its message or signal may hold the settings instead."""
    reference = tag.get("messageRef", "signalRef", "errorRef", "escalationRef")
    declared = tag.file.by_id.get(reference or "")

    def setting(*kinds: str) -> Tag | None:
        found = [part for holder in filter(None, (declared, tag)) for kind in kinds for part in holder.all(kind)]
        return next((part for part in found if part.text), None)

    payload = setting("spiffworkflow:messagePayload", "spiffworkflow:payloadExpression")
    variable = setting("spiffworkflow:messageVariable", "spiffworkflow:variableName")
    if thrown and payload:
        element.payload = formulas.python(payload, payload.text)
    elif variable and not thrown:
        element.payload_variable, element.keeps_results = variable.text, True
        element.outputs += (Assignment((variable.text,), formulas.variable(variable.text)),)


def correlated(tag: Tag, element: Element, message: Message, thrown: bool) -> Message:
    """SpiffArena matches on named properties. Here their values, in the order of their ids, make the key."""
    if not tag.file.is_spiff:
        return message
    own = {
        _text(part, "spiffworkflow:propertyId"): formulas.python(part, _text(part, "spiffworkflow:expression"))
        for part in tag.all("spiffworkflow:processVariableCorrelation")
    }
    properties = _properties(tag)
    if not properties:
        return message
    payload = element.payload if thrown else formulas.variable(element.payload_variable or "")

    def learnt(scope: Scope) -> Variables:
        carried = payload(scope) if payload and (thrown or element.payload_variable) else scope
        fields = {**carried, NOW: scope.get(NOW)} if type(carried) is dict else {}
        # A message that found its instance by a key need not repeat the key's parts.
        present = {name: read for name, read in properties.items() if thrown or not read.undefined(fields)}
        return _known(scope) | {name: read(fields) for name, read in present.items()}

    def key(frame: Frame) -> Value:
        scope = frame[0]
        values = learnt(scope) if thrown else _known(scope) | {name: read(scope) for name, read in own.items()}
        parts = [values.get(name) for name in properties]
        return None if None in parts else ",".join(map(to_text, parts))

    remember = Expression(CORRELATIONS, lambda frame: learnt(frame[0]), metered=False)
    element.hooks += (Hook(Moment.START if thrown else Moment.END, Script(remember, CORRELATIONS)),)
    reads = [((name,), False) for read in own.values() for name in read.names]
    return replace(message, key=Expression(", ".join(properties), key, reads, metered=False), key_is_optional=True)


def _known(scope: Scope) -> Variables:
    known = scope.get(CORRELATIONS, {})
    if type(known) is not dict:
        raise ExpressionError(f"the variable {CORRELATIONS} is needed for messages; give yours another name")
    return known


def _text(tag: Tag, kind: str) -> str:
    part = tag.one(kind)
    if part is None or not part.text:
        raise Refusal(tag, f"{tag.kind} needs a {kind}")
    return part.text


def _properties(tag: Tag) -> dict[str, Expression]:
    """How to read each correlation property from this message's payload."""
    found = {}
    for declared in sorted(tag.file.correlation_properties, key=lambda each: each.id):
        for retrieval in declared.all("correlationPropertyRetrievalExpression"):
            if retrieval.get("messageRef") == tag.get("messageRef"):
                for part in (part for part in retrieval.children if part.text):
                    found[declared.id] = formulas.python(part, part.text)
    return found


def registry_event(tag: Tag, element: Element) -> Message | None:
    """An event of Flowable's registry arrives as a message that is named after its type."""
    kind = tag.one("camunda:eventType")
    if kind is None or not kind.text:
        return None
    keys = [formulas.template(part, part.need("value")) for part in tag.all("camunda:eventCorrelationParameter")]
    read_event_outputs(tag, element)
    if keys and tag.kind == "startEvent":
        tag.warn("every message of this name starts the process, whatever its correlation parameters")
    return Message(Constant(kind.text), _joined(keys) if keys else None)


def read_event_outputs(tag: Tag, element: Element) -> None:
    for part in tag.all("camunda:eventOutParameter"):
        element.keeps_results = True
        element.outputs += (Assignment((part.need("target"),), formulas.variable(part.need("source"))),)


def _joined(parts: list[Formula]) -> Formula:
    return formulas.combination(parts, lambda values: None if None in values else ",".join(map(to_text, values)))
