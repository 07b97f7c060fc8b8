"""One row of a table as an event, checked and waiting for its turn."""

import hashlib
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from bpmn.errors import Rejection
from orchestrator.ingestion.layout import Layout, Shape
from orchestrator.rules import Event, EventType, InvalidEvent
from orchestrator.rules.times import to_us
from orchestrator.tables import BadRow, Row

_ID_TO_BE_DERIVED = "-"


class Entry(NamedTuple):
    line: int
    time_us: int
    # What the id is made from, if the table has no ids.
    fingerprint: str | None
    event: dict[str, Any]
    outcome: object


def entry_of(row: Row, layout: Layout) -> Entry | BadRow:
    values = row.values
    type_name = values[layout.type_column] if layout.type_column else next(iter(layout.shapes))
    if not (shape := layout.shapes.get(type_name)):
        return BadRow(row.line, layout.type_column, f"expected a deployed event type, found {type_name or ''!r}")
    event = {name: value for name, column in shape.columns.items() if (value := values[column]) is not None}
    event["type"] = type_name
    has_id = "id" in shape.columns
    try:
        checked = shape.event_type.check(event if has_id else event | {"id": _ID_TO_BE_DERIVED})
    except InvalidEvent as refusal:
        return refused_row(row.line, shape, refusal)
    outcome = values[layout.label_column] if layout.label_column else None
    if outcome is not None and not shape.label_type:
        return BadRow(row.line, layout.label_column, f"no deployed event type labels a {type_name}")
    return Entry(row.line, checked.time_us, None if has_id else _fingerprint(checked, shape.event_type), event, outcome)


def refused_row(line: int, shape: Shape, refusal: Rejection) -> BadRow:
    if isinstance(refusal, InvalidEvent):
        return BadRow(line, shape.columns.get(refusal.field), " ".join(refusal.args))
    return BadRow(line, None, str(refusal))


def _fingerprint(event: Event, event_type: EventType) -> str:
    """The same for every spelling of a row. Ids in existing logs were made from it, so it must never change.

    Extra fields are left out: they are kept as the file spells them, and one export may have more than another.
    """
    declared = {name: event.fields[name] for name in event_type.fields}
    content = ascii((event.type, event.time_us, _canonical(declared)))
    return hashlib.blake2b(content.encode(), digest_size=12).hexdigest()


def _canonical(value: object) -> object:
    match value:
        case str() | bool() | None:
            return value
        case int() | Decimal():
            return value.as_integer_ratio()
        case datetime() if value.tzinfo:
            return to_us(value)
        case list():
            return [_canonical(item) for item in value]
        case dict():
            return {name: _canonical(value[name]) for name in sorted(value) if value[name] is not None}
    return str(value)
