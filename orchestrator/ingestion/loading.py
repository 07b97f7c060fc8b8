"""Loads a table in two passes: the first checks and sorts all its rows, and only the second writes to the log."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from bpmn.errors import Rejection
from orchestrator.events import log_events
from orchestrator.ingestion.entries import Entry, entry_of, refused_row
from orchestrator.ingestion.layout import Layout
from orchestrator.ingestion.spool import Spool, Spooled
from orchestrator.rules import label_event
from orchestrator.rules.times import MICROSECOND, from_us
from orchestrator.tables import BadRow, Table

BATCH_EVENTS = 1000
BATCH_BYTES = 8_000_000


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


class _Turn(NamedTuple):
    row: Spooled
    is_label: bool


@dataclass
class Load:
    """Call `read`, go through `log`, then `close`. The tallies are up to date at every step."""

    table: Table
    layout: Layout
    on_bad_row: Callable[[BadRow], None]
    label_delay: timedelta = timedelta()
    rows: Tally = field(default_factory=Tally, init=False)
    labels: Tally = field(default_factory=Tally, init=False)
    _spool: Spool = field(default_factory=Spool, init=False)

    def close(self) -> None:
        self._spool.close()

    def read(self, on_progress: Callable[[int], None] = lambda rows: None) -> None:
        self._spool.fill(self._entries(on_progress))

    def log(self, *, publish: bool = True) -> Iterator[list[int]]:
        """Commits one batch at a time, and gives the positions of its events, also of those that were there already."""
        for batch in self._batches():
            results = log_events([self._event(turn) for turn in batch], publish=publish)
            positions = []
            for turn, result in zip(batch, results, strict=True):
                if isinstance(result, Rejection):
                    self._refuse(turn, result)
                    continue
                tally = self.labels if turn.is_label else self.rows
                tally.repeated += result.repeated
                tally.logged += not result.repeated
                positions.append(result.position)
            yield list(dict.fromkeys(positions))

    def _entries(self, on_progress: Callable[[int], None]) -> Iterator[Entry]:
        for row in self.table.read(self.layout.kinds):
            entry = row if isinstance(row, BadRow) else entry_of(row, self.layout)
            self.rows.total += 1
            if self.rows.total % BATCH_EVENTS == 0:
                on_progress(self.rows.total)
            if isinstance(entry, BadRow):
                self.rows.refused += 1
                self.on_bad_row(entry)
            else:
                self.labels.total += entry.outcome is not None
                yield entry

    def _turns(self) -> Iterator[_Turn]:
        """Rows and labels in time order. On a tie the label goes first, but never before its own row."""
        delay_us = self.label_delay // MICROSECOND
        labels = self._spool.in_order(labelled_only=True)
        label = next(labels, None)
        labels_owed = 0
        for row in self._spool.in_order():
            while label and labels_owed and label.time_us + delay_us <= row.time_us:
                yield _Turn(label, True)
                label = next(labels, None)
                labels_owed -= 1
            yield _Turn(row, False)
            labels_owed += row.outcome is not None
        while label:
            yield _Turn(label, True)
            label = next(labels, None)

    def _batches(self) -> Iterator[list[_Turn]]:
        """A label is never in the batch of its row: if the log refuses the row, the label is about something else."""
        batch: dict[int, _Turn] = {}
        size_bytes = 0
        for turn in self._turns():
            if turn.row.line in batch or len(batch) == BATCH_EVENTS or size_bytes > BATCH_BYTES:
                yield list(batch.values())
                batch, size_bytes = {}, 0
            if turn.is_label and self.rows.refused and self._spool.was_refused(turn.row.line):
                self.labels.refused += 1
                continue
            batch[turn.row.line] = turn
            size_bytes += turn.row.size_bytes
        if batch:
            yield list(batch.values())

    def _event(self, turn: _Turn) -> dict[str, Any]:
        row = turn.row
        if not turn.is_label:
            return row.event
        shape = self.layout.shapes[row.event["type"]]
        assert shape.label_type
        zone = shape.event_type.zone
        # The label's type may be of another zone, so the times that it gets must carry theirs.
        event = row.event | {"time": from_us(row.time_us, zone)}
        return label_event(shape.label_type, event, row.outcome, event["time"] + self.label_delay)

    def _refuse(self, turn: _Turn, refusal: Rejection) -> None:
        line = turn.row.line
        if turn.is_label:
            self.labels.refused += 1
            self.on_bad_row(BadRow(line, self.layout.label_column, f"its label was refused: {refusal}"))
            return
        self.rows.refused += 1
        self._spool.mark_refused(line)
        self.on_bad_row(refused_row(line, self.layout.shapes[turn.row.event["type"]], refusal))
