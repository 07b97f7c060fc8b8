"""The rows of a table as events, checked and waiting for their turn."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import compress, repeat
from operator import itemgetter
from typing import Any

from bpmn.errors import Rejection
from orchestrator.ingestion.layout import Layout, Shape, named_type
from orchestrator.limits import Limits
from orchestrator.rules import Event, EventType, InvalidEvent
from orchestrator.rules.admission import admitted_text
from orchestrator.rules.times import to_us
from orchestrator.tables import BadRow, Chunk, Row

# An event's time, type, id and fields as they are stored, then its line and its label's outcome. A plain tuple is
# the quickest to put on disk.
Entry = tuple[int, str, str, str, int, object]
Columns = Mapping[str, list[Any]]

_ID_TO_BE_DERIVED = "-"
line_of = itemgetter(4)


class ColumnFault(Rejection):
    """Holds the column, and what is wrong in it."""


@dataclass(frozen=True)
class Checker:
    """If the table has no ids, an entry has its fingerprint for one until it is `numbered`."""

    layout: Layout
    latest_us: int
    limits: Limits

    def entries_in(self, chunk: Chunk) -> Iterable[Entry | BadRow]:
        """Those of each type at once, if they are all good."""
        if chunk.is_clean:
            with suppress(Rejection):
                entries = [
                    entry for part in self._by_type(chunk.lines, chunk.columns) for entry in self._entries(*part)
                ]
                return sorted(entries, key=line_of)
        return (row if isinstance(row, BadRow) else self._entry_or_fault(row) for row in chunk.rows())

    def _by_type(self, lines: Sequence[int], columns: Columns) -> Iterator[tuple[str, Sequence[int], Columns]]:
        if not self.layout.type_column:
            yield next(iter(self.layout.shapes)), lines, columns
            return
        for name in set(names := columns[self.layout.type_column]):
            chosen = [other == name for other in names]
            yield name, list(compress(lines, chosen)), {of: list(compress(columns[of], chosen)) for of in columns}

    def _entry_or_fault(self, row: Row) -> Entry | BadRow:
        [(type_name, lines, columns)] = self._by_type([row.line], {of: [value] for of, value in row.values.items()})
        try:
            return self._entries(type_name, lines, columns)[0]
        except ColumnFault as fault:
            return BadRow(row.line, *fault.args)
        except Rejection as refusal:
            shape = named_type(type_name, self.layout.shapes)
            assert shape
            return refused_row(row.line, shape, refusal)

    def _entries(self, type_name: str, lines: Sequence[int], columns: Columns) -> list[Entry]:
        layout = self.layout
        if not (shape := named_type(type_name or "", layout.shapes)):
            raise ColumnFault(layout.type_column, f"expected a deployed event type, found {type_name or ''!r}")
        event_type = shape.event_type
        sent = {name: columns[column] for name, column in shape.columns.items()}
        events = event_type.check_columns({"id": [_ID_TO_BE_DERIVED] * len(lines)} | sent)
        texts = [admitted_text(event_type, event, self.latest_us, self.limits) for event in events]
        for event in events if event_type.identity else ():
            event_type.document(event)
        outcomes = columns[layout.label_column] if layout.label_column else [None] * len(lines)
        if not shape.label_type and outcomes.count(None) < len(outcomes):
            raise ColumnFault(layout.label_column, f"no deployed event type labels a {type_name}")
        ids = [event.id if "id" in sent else _fingerprint(event, event_type) for event in events]
        return list(zip([event.time_us for event in events], repeat(event_type.name), ids, texts, lines, outcomes))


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
