"""Loads tables in two passes: the first checks and sorts all their rows, and only the second writes to the log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from heapq import merge
from operator import attrgetter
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
    time_us: int
    load: "Load"
    row: _Row
    is_label: bool


@dataclass
class Load(Reading):
    """Call `read`, go through `log_merged`, then `close`. The tallies are up to date at every step."""

    label_delay: timedelta = timedelta()
    labels: Tally = field(default_factory=Tally, init=False)
    _refused_lines: set[int] = field(default_factory=set, init=False)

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
                yield _Turn(label.time_us + delay_us, self, label, True)
                label = next(labels, None)
                labels_owed -= 1
            yield _Turn(row.time_us, self, row, False)
            labels_owed += row.outcome is not None
        while label:
            yield _Turn(label.time_us + delay_us, self, label, True)
            label = next(labels, None)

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


def log_merged(loads: Sequence[Load], *, publish: bool = True, name: str | None = None) -> Iterator[list[int]]:
    """In time order, and then in that of the loads, which have been read. `name` is that of the open load.

    Commits one batch at a time, and gives the positions of its events, also of those that were there already.
    """
    for batch in _batches(merge(*(load._turns() for load in loads), key=attrgetter("time_us"))):
        results = log_events([turn.load._event(turn) for turn in batch], publish=publish, load=name)
        positions = []
        for turn, result in zip(batch, results, strict=True):
            if isinstance(result, Rejection):
                turn.load._refuse(turn, result)
                continue
            tally = turn.load.labels if turn.is_label else turn.load.rows
            tally.repeated += result.repeated
            tally.logged += not result.repeated
            positions.append(result.position)
        yield list(dict.fromkeys(positions))


def _batches(turns: Iterator[_Turn]) -> Iterator[list[_Turn]]:
    """A label is never in the batch of its row: if the log refuses the row, the label is about something else."""
    batch: dict[tuple[int, int], _Turn] = {}
    size_bytes = 0
    for turn in turns:
        origin = id(turn.load), turn.row.line
        if origin in batch or len(batch) == BATCH_EVENTS or size_bytes > BATCH_BYTES:
            yield list(batch.values())
            batch, size_bytes = {}, 0
        if turn.is_label and turn.row.line in turn.load._refused_lines:
            turn.load.labels.refused += 1
            continue
        batch[origin] = turn
        size_bytes += len(turn.row.text)
    if batch:
        yield list(batch.values())
