"""A series that keeps one summary for each stretch of time, in place of its events."""

from bisect import bisect_left

from bpmn.feel import Value, Variables
from bpmn.feel.values import NUMBERS
from orchestrator.rules.event_types import Event
from orchestrator.rules.series import Series, Span
from orchestrator.rules.summaries import Summary
from orchestrator.rules.times import from_us
from orchestrator.rules.windows import Window


class Bucket:
    __slots__ = ("count", "signals")

    def __init__(self) -> None:
        self.count = 0
        self.signals: dict[str, Summary] = {}


class Buckets(Series):
    """Its entries are buckets, at their starts. It cannot be read as of an earlier position."""

    __slots__ = ("buckets", "changed", "window")

    def __init__(self, since_us: int, window: Window) -> None:
        super().__init__(since_us, ())
        self.window = window
        self.buckets: dict[int, Bucket] = {}
        self.changed: set[int] = set()

    def add(self, event: Event, row: Variables | None) -> None:
        start_us = self.window.bucket_start_us(event.time_us)
        if (bucket := self.buckets.get(start_us)) is None:
            bucket = self.buckets[start_us] = Bucket()
            super().add(Event("", "", start_us, {}), {})
            self.late.clear()
        bucket.count += 1
        for name in self.window.signals:
            number: Value = event.fields.get(name)
            if type(number) in NUMBERS:
                if name not in bucket.signals:
                    bucket.signals[name] = Summary(number, event.time_us)
                bucket.signals[name].add(number, event.time_us)
        self.changed.add(start_us)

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
            bucket = self.buckets[start_us]
            row = {"start": from_us(start_us, self.window.zone), "count": bucket.count}
            row |= dict.fromkeys(self.window.signals) | {name: of.as_value() for name, of in bucket.signals.items()}
            self.rows[bisect_left(self.times, start_us)] = row
        self.changed.clear()
