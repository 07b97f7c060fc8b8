"""A table of raw records, loaded through a feed reader."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from bpmn.errors import Rejection
from bpmn.feel import Variables
from orchestrator.events.log import check, latest_time_us
from orchestrator.ingestion.entries import Entry
from orchestrator.ingestion.layout import Layout, Shape
from orchestrator.ingestion.loading import Load
from orchestrator.measures.feeds import Feed, fingerprint
from orchestrator.rules import EventType
from orchestrator.rules.event_types import READABLE_ENVELOPE
from orchestrator.tables import BadRow, Kind, Row, Table, name_key
from orchestrator.tables.cells import BadCell
from orchestrator.tables.spelling import QUESTIONS


def feed_layout(table: Table, types: Mapping[str, EventType]) -> Layout:
    """The reader gets every cell as the file has it, and may make events of any type. All have ids."""
    shapes = {name: Shape(known, {"id": "id"}, None) for name, known in types.items()}
    return Layout(shapes, dict.fromkeys(table.columns, "any"), None, None)


class Cells(dict[str, Any]):
    """A column is found whatever its letter case, spaces, hyphens and underscores, as it is without a reader."""

    def __missing__(self, name: str) -> Any:
        found = [cell for column, cell in self.items() if name_key(column) == name_key(name)]
        if len(found) != 1:
            raise KeyError(name)
        return found[0]

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def passed_on(row: Row, event: Variables, types: Mapping[str, EventType]) -> Iterator[tuple[Variables, str, str, Kind]]:
    """The numbers and dates that the reader gives as the very text of a cell: event, field, column and kind."""
    known = types.get(of) if isinstance(of := event.get("type"), str) else None
    columns = {cell: column for column, cell in row.values.items() if type(cell) is str}
    for name, declared in (READABLE_ENVELOPE | known.fields).items() if known else ():
        if declared.kind in QUESTIONS and type(text := event.get(name)) is str and text in columns:
            # Where cells are equal, the one that is named like the field is the likelier source.
            yield event, name, name if row.values.get(name) == text else columns[text], cast(Kind, declared.kind)


@dataclass
class FedLoad(Load):
    """Its tally counts events, and the records that were refused."""

    feed: Feed = field(kw_only=True)
    _kinds: dict[str, Kind] = field(default_factory=dict, init=False)
    _readers: dict[str, Callable[[Any], Any]] = field(default_factory=dict, init=False)

    def _chunks(self, on_progress: Callable[[int], None]) -> Iterator[list[Entry]]:
        types, latest_us = {name: shape.event_type for name, shape in self.layout.shapes.items()}, latest_time_us()
        for chunk in self.table.read_chunks(self.layout.kinds):
            entries: list[Entry] = []
            for made in (made for row in chunk.rows() for made in self._entries(row, types, latest_us)):
                self.rows.total += 1
                if isinstance(made, BadRow):
                    self._report(made)
                else:
                    entries.append(made)
            on_progress(self.rows.total)
            yield entries

    def _entries(self, row: Row | BadRow, types: Mapping[str, EventType], latest_us: int) -> Iterator[Entry | BadRow]:
        if isinstance(row, BadRow):
            yield row
            return
        try:
            events = self.feed.read(Cells(row.values))
        except Rejection as rejection:
            yield BadRow(row.line, None, str(rejection))
            return
        passed = [each for event in events for each in passed_on(row, event, types)]
        self._learn_spelling({column: kind for _, _, column, kind in passed})
        understood = dict(row.values)
        for event, name, column, _ in passed:
            # What is no number or date is left for the event's check to report.
            with suppress(BadCell):
                event[name] = understood[column] = self._readers[column](row.values[column])
        self.feed.with_ids(events, fingerprint(understood))
        for made in (check(sent, types, latest_us) for sent in events):
            if isinstance(made, Rejection):
                yield BadRow(row.line, None, str(made))
            else:
                yield made.event.time_us, made.event.type, made.event.id, made.text, row.line, None

    def _learn_spelling(self, kinds: Mapping[str, Kind]) -> None:
        """Only the whole file tells whether 1.500 is 1500, and only the reader which columns are numbers."""
        if kinds.keys() - self._kinds.keys():
            self._kinds |= kinds
            self._readers = self.table.readers(self._kinds)
