"""Streams: the events that some windows share, and how a series of them is made and read."""

from collections.abc import Iterable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bpmn.feel import Expression, Variables
from orchestrator.rules.buckets import Buckets
from orchestrator.rules.event_types import Event
from orchestrator.rules.series import Read, Series
from orchestrator.rules.times import BEGINNING_US, from_us
from orchestrator.rules.windows import Window

# A name that expressions use, the method of Series that gives its value, and the field that it reads.
Reading = tuple[str, Read, str]
Readings = tuple[tuple[Window, tuple[Reading, ...]], ...]

# In scope, the trigger's fields as they are: most expressions need no more, and its time is slow to make.
FIELDS = "`fields`"

# What an event sees in a window whose key it lacks.
NO_EVENTS = Series(BEGINNING_US, ())


def row_of(event: Event, fields: Iterable[str], zone: ZoneInfo) -> Variables:
    """With declared fields only: in a filter, an extra one could take the place of a name such as `now`."""
    row = {"id": event.id, "type": event.type, "time": from_us(event.time_us, zone)}
    for name in fields:
        row[name] = event.fields.get(name)
    return row


@dataclass(frozen=True, eq=False, slots=True)
class Stream:
    """What some windows share: the same events, split into one series for each key."""

    of: tuple[str, ...]
    by: str
    match: str
    zone: ZoneInfo
    longest: tuple[Window, ...]
    """The windows of which one always starts first."""
    fields: tuple[str, ...] = ()
    condition: Expression | None = None
    summed: tuple[str, ...] = ()
    keeps_rows: bool = False
    readings: Readings = ()

    def new_series(self, since_us: int) -> Series:
        window = self.longest[0]
        return Buckets(since_us, window) if window.bucket else Series(since_us, self.summed)

    def takes(self, event: Event) -> bool:
        return self.condition is None or self.condition(event.fields) is True

    def offer(self, series: Series, event: Event) -> None:
        if event.time_us >= series.since_us and (self.condition is None or self.takes(event)):
            series.add(event, row_of(event, self.fields, self.zone) if self.keeps_rows else None)

    def earliest_us(self, series: Series | None, now_us: int, as_of: int) -> int:
        """How far back the series must go to be read then, as far as can be told from what it holds."""
        earliest_us = now_us
        for window in self.longest:
            if not window.count:
                start_us = window.start_us(now_us)
            elif series is None:
                start_us = now_us - window.reach_us
            else:
                span = series.span(window, now_us, as_of)
                start_us = series.times[span[0]] if series.count(span) == window.count else series.since_us - 1
            if start_us < earliest_us:
                earliest_us = start_us
        return earliest_us
