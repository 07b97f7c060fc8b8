"""A table of raw records, loaded through a feed reader."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from bpmn.errors import Rejection
from orchestrator.events.log import check, latest_time_us
from orchestrator.ingestion.entries import Entry
from orchestrator.ingestion.layout import Layout, Shape
from orchestrator.ingestion.loading import Load
from orchestrator.measures.feeds import Feed
from orchestrator.rules import EventType
from orchestrator.tables import BadRow, Row, Table


def feed_layout(table: Table, types: Mapping[str, EventType]) -> Layout:
    """The reader gets every cell as the file has it, and may make events of any type. All have ids."""
    shapes = {name: Shape(known, {"id": "id"}, None) for name, known in types.items()}
    return Layout(shapes, dict.fromkeys(table.columns, "any"), None, None)


@dataclass
class FedLoad(Load):
    """Its tally counts events, and the records that were refused."""

    feed: Feed = field(kw_only=True)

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
            events = self.feed.events_in(dict(row.values))
        except Rejection as rejection:
            yield BadRow(row.line, None, str(rejection))
            return
        for made in (check(sent, types, latest_us) for sent in events):
            if isinstance(made, Rejection):
                yield BadRow(row.line, None, str(made))
            else:
                yield made.event.time_us, made.event.type, made.event.id, made.text, row.line, None
