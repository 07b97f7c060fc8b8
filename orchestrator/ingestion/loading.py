"""Loads a table in two passes: the first checks and sorts all its rows, and only the second writes to the log."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from bpmn.errors import Rejection
from bpmn.feel import loads
from orchestrator.events import log_events
from orchestrator.ingestion.entries import Entry
from orchestrator.ingestion.reading import Reading, Tally
from orchestrator.rules import label_event
from orchestrator.rules.times import MICROSECOND, from_us
from orchestrator.tables import BadRow

BATCH_EVENTS = 1000
BATCH_BYTES = 8_000_000


class _Row(NamedTuple):
    time_us: int
    type: str
    id: str
    text: str
    line: int
    outcome: object


class _Turn(NamedTuple):
    row: _Row
    is_label: bool


@dataclass
class Load(Reading):
    """Call `read`, go through `log`, then `close`. The tallies are up to date at every step."""

    label_delay: timedelta = timedelta()
    labels: Tally = field(default_factory=Tally, init=False)
    _refused_lines: set[int] = field(default_factory=set, init=False)

    def log(self, *, publish: bool = True, load: str | None = None) -> Iterator[list[int]]:
        """Commits one batch at a time, and gives the positions of its events, also of those that were there already."""
        for batch in self._batches():
            results = log_events([self._event(turn) for turn in batch], publish=publish, load=load)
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

    def _note(self, entries: list[Entry]) -> None:
        self.labels.total += sum(outcome is not None for *_, outcome in entries)

    def _turns(self) -> Iterator[_Turn]:
        """Rows and labels in time order. On a tie the label goes first, but never before its own row."""
        delay_us = self.label_delay // MICROSECOND
        rows = map(_Row._make, self.in_order() if self.labels.total else ())
        labels = (row for row in rows if row.outcome is not None)
        label = next(labels, None)
        labels_owed = 0
        for row in map(_Row._make, self.in_order()):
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
            if turn.is_label and turn.row.line in self._refused_lines:
                self.labels.refused += 1
                continue
            batch[turn.row.line] = turn
            size_bytes += len(turn.row.text)
        if batch:
            yield list(batch.values())

    def _event(self, turn: _Turn) -> dict[str, Any]:
        row = turn.row
        shape = self.layout.shapes[row.type]
        # A label's type may be of another zone, so the time carries its own.
        time = from_us(row.time_us, shape.event_type.zone)
        event: dict[str, Any] = loads(row.text) | {"id": row.id, "type": row.type, "time": time}
        if not turn.is_label:
            return event
        assert shape.label_type
        return label_event(shape.label_type, event, row.outcome, time + self.label_delay)

    def _refuse(self, turn: _Turn, refusal: Rejection) -> None:
        line = turn.row.line
        if turn.is_label:
            self.labels.refused += 1
            self.on_bad_row(BadRow(line, self.layout.label_column, f"its label was refused: {refusal}"))
            return
        if turn.row.outcome is not None:
            self._refused_lines.add(line)
        self.refuse(line, turn.row.type, refusal)
