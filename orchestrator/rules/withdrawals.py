"""Taking a document back. Nothing leaves the log, so that is one more version, which says `withdrawn`."""

from bpmn.feel import Variables
from bpmn.feel.syntax import Binary, Literal, Name
from orchestrator.rules.event_types import Event, EventType
from orchestrator.rules.keys import EACH, fields_read

WITHDRAWN = "withdrawn"
# What a window asks of each version of a type that may be withdrawn.
STANDS = Binary("!=", Name(WITHDRAWN), Literal(True))


def may_be_withdrawn(event_type: EventType) -> bool:
    flag = event_type.fields.get(WITHDRAWN)
    return bool(event_type.identity) and flag is not None and flag.kind == "boolean"


def is_withdrawal(event: Event, event_type: EventType) -> bool:
    return event.fields.get(WITHDRAWN) is True and may_be_withdrawn(event_type)


def withdrawal_of(finding: Event, event_type: EventType, why: str) -> Variables:
    """It keeps only what it is found and routed by, so that no reader goes on using figures that no longer hold."""
    heading = event_type.heading
    kept = {name for key in event_type.keys for name in fields_read(key.removeprefix(EACH))}
    kept.update(event_type.identity, heading.period if heading else ())
    fields = {name: finding.fields.get(name) if name in kept else None for name in event_type.fields}
    trail = {"trail": [{"note": why}]} if heading and "trail" in heading.marks else {}
    return fields | trail | {WITHDRAWN: True}
