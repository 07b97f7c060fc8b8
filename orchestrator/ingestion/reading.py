"""The first pass over a table, which checks and sorts all its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from django.conf import settings

from bpmn.errors import Rejection
from orchestrator.events.log import latest_time_us
from orchestrator.ingestion.entries import Checker, Entry, numbered, refused_row
from orchestrator.ingestion.layout import Layout
from orchestrator.ingestion.spool import Spool
from orchestrator.tables import BadRow, Table


@dataclass
class Tally:
    """What has become of the rows, or of their labels, so far."""

    total: int = 0
    logged: int = 0
    repeated: int = 0
    refused: int = 0

    @property
    def done(self) -> int:
        return self.logged + self.repeated + self.refused


@dataclass
class Reading:
    """Call `read`, go through `in_order` as often as needed, then `close`."""

    table: Table
    layout: Layout
    on_bad_row: Callable[[BadRow], None]
    rows: Tally = field(default_factory=Tally, init=False)
    _spool: Spool = field(default_factory=Spool, init=False)

    def close(self) -> None:
        self._spool.close()

    def read(self, on_progress: Callable[[int], None] = lambda rows: None) -> None:
        self._spool.fill(self._chunks(on_progress))

    def in_order(self) -> Iterator[Entry]:
        return self._spool.in_order() if self.layout.has_ids else numbered(self._spool.in_order())

    def refuse(self, line: int, type_name: str, refusal: Rejection) -> None:
        self._report(refused_row(line, self.layout.shapes[type_name], refusal))

    def _note(self, entries: list[Entry]) -> None:
        """Sees the good rows, in the file's order."""

    def _report(self, row: BadRow) -> None:
        self.rows.refused += 1
        self.on_bad_row(row)

    def _chunks(self, on_progress: Callable[[int], None]) -> Iterator[list[Entry]]:
        checker = Checker(self.layout, latest_time_us(), settings.LIMITS)
        for chunk in self.table.read_chunks(self.layout.kinds):
            entries = []
            for entry in checker.entries_in(chunk):
                if isinstance(entry, BadRow):
                    self._report(entry)
                else:
                    entries.append(entry)
            self.rows.total += len(chunk.lines) + len(chunk.broken)
            on_progress(self.rows.total)
            self._note(entries)
            yield entries
