"""A series that keeps one summary for each stretch of time, in place of its events."""

from bisect import bisect_left

from bpmn.feel import Variables
from orchestrator.rules.event_types import Event
from orchestrator.rules.series import Series, Span
from orchestrator.rules.summaries import Bucket
from orchestrator.rules.times import from_us
from orchestrator.rules.windows import Window

# A key, a start, and what there is of that bucket.
KeyedBucket = tuple[str, int, Bucket]


class Buckets(Series):
    """Its entries are buckets, at their starts. It cannot be read as of an earlier position."""

    __slots__ = ("buckets", "changed", "window")

    def __init__(self, since_us: int, window: Window) -> None:
        super().__init__(since_us, ())
        self.window = window
        self.buckets: dict[int, Bucket] = {}
        self.changed: set[int] = set()

    def add(self, event: Event, row: Variables | None) -> None:
        start_us = self._open(event.time_us)
        self.buckets[start_us].add(event.fields, self.window.signals, (event.time_us, event.position))

    def merge(self, time_us: int, part: Bucket) -> None:
        """Events that were logged after those that it holds. The part is its own from now on."""
        self.buckets[self._open(time_us)] += part

    def _open(self, time_us: int) -> int:
        start_us = self.window.bucket_start_us(time_us)
        if start_us not in self.buckets:
            self.buckets[start_us] = Bucket()
            super().add(Event("", "", start_us, {}), {})
            self.late.clear()
        self.changed.add(start_us)
        return start_us

    def span(self, window: Window, now_us: int, as_of: int) -> Span:
        self._write_rows()
        return super().span(window, now_us, as_of)

    def forget_before(self, time_us: int) -> bool:
        if forgot := super().forget_before(time_us):
            self.buckets = {start_us: self.buckets[start_us] for start_us in self.times}
            self.changed &= self.buckets.keys()
        return forgot

    def _write_rows(self) -> None:
        for start_us in self.changed:
            row = {"start": from_us(start_us, self.window.zone)} | self.buckets[start_us].as_value(self.window.signals)
            self.rows[bisect_left(self.times, start_us)] = row
        self.changed.clear()
