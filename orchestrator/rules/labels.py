"""Labels: events that say, once it is known, what an earlier event turned out to be."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from bpmn.errors import Rejection
from orchestrator.rules.event_types import EventType, Labelling


def labelling(label: EventType, labelled: EventType) -> Labelling | None:
    """How the one labels the other, if its fields have the shape of a label.

    Its identity holds the event's id. Besides fields that the event has too, it has one outcome, and may have one
    date and time, which is the event's.
    """
    if label.name == labelled.name or len(label.identity) != 1 or label.identity[0] in labelled.fields:
        return None
    own = {
        name: field.kind
        for name, field in label.fields.items()
        if field.required and name not in labelled.fields and name not in label.identity
    }
    times = [name for name, kind in own.items() if kind == "date and time"]
    outcomes = [name for name in own if name not in times]
    if len(outcomes) != 1 or len(times) > 1:
        return None
    return Labelling(labelled.name, label.identity[0], outcomes[0], next(iter(times), None))


def evident_labelling(label: EventType, others: Iterable[EventType]) -> Labelling | None:
    """What needs no saying: a true or false outcome, and only one type that it fits and shares a field with."""
    fitting = [
        found
        for other in others
        if (found := labelling(label, other))
        and label.fields[found.outcome_field].kind == "boolean"
        and not other.fields.keys().isdisjoint(label.fields)
    ]
    return fitting[0] if len(fitting) == 1 else None


def label_event(label_type: EventType, event: Mapping[str, Any], outcome: object, known_at: datetime) -> dict[str, Any]:
    """The event's label, ready to be logged. Its id follows from the event's, so that loading it again adds nothing."""
    roles = label_type.labelling
    if roles is None:
        raise Rejection(
            f"{label_type.name} is not a label; declare it with `labels:` and the event type that it labels"
        )
    label = {name: event.get(name) for name in label_type.fields}
    label[roles.id_field] = event.get("id")
    label[roles.outcome_field] = outcome
    if roles.time_field:
        label[roles.time_field] = event.get("time")
    return {"id": f"label-{event.get('id')}", "type": label_type.name, "time": known_at, **label}
