"""The rows of a table as events, checked and waiting for their turn."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal

from bpmn.errors import Rejection
from orchestrator.ingestion.layout import Layout, Shape
from orchestrator.limits import Limits
from orchestrator.rules import Event, EventType, InvalidEvent
from orchestrator.rules.admission import admitted_text
from orchestrator.rules.times import to_us
from orchestrator.tables import BadRow, Row

# An event's time, type, id and fields as they are stored, then its line and its label's outcome. A plain tuple is
# the quickest to put on disk.
Entry = tuple[int, str, str, str, int, object]

_ID_TO_BE_DERIVED = "-"


def entry_of(row: Row, layout: Layout, latest_us: int, limits: Limits) -> Entry | BadRow:
    """If the table has no ids, the entry has its fingerprint for one until it is `numbered`."""
    values = row.values
    type_name = values[layout.type_column] if layout.type_column else layout.first_type
    if not (shape := layout.shapes.get(type_name)):
        return BadRow(row.line, layout.type_column, f"expected a deployed event type, found {type_name or ''!r}")
    event_type, has_id = shape.event_type, "id" in shape.columns
    sent = {} if has_id else {"id": _ID_TO_BE_DERIVED}
    for name, column in shape.columns.items():
        if (value := values[column]) is not None:
            sent[name] = value
    try:
        event = event_type.check(sent)
        text = admitted_text(event_type, event, latest_us, limits)
        if event_type.identity:
            event_type.document(event)
    except Rejection as refusal:
        return refused_row(row.line, shape, refusal)
    outcome = values[layout.label_column] if layout.label_column else None
    if outcome is not None and not shape.label_type:
        return BadRow(row.line, layout.label_column, f"no deployed event type labels a {type_name}")
    return event.time_us, type_name, event.id if has_id else _fingerprint(event, event_type), text, row.line, outcome


def numbered(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Rows with one fingerprint stay separate events. They have the same time, so they come close together."""
    twins: Counter[str] = Counter()
    last_us = None
    for time_us, type_name, fingerprint, text, line, outcome in entries:
        if time_us != last_us:
            twins.clear()
            last_us = time_us
        twins[fingerprint] += 1
        yield time_us, type_name, f"{fingerprint}-{twins[fingerprint]}", text, line, outcome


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
