"""What a firing depends on besides its row: other firings, newer versions, and events that came late."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence

from orchestrator.rules.derivations import Reader, Row, RuleSet
from orchestrator.rules.event_types import Event
from orchestrator.rules.firing import Derived, SeriesAt
from orchestrator.rules.grains import length_us, next_start_us
from orchestrator.rules.recent import Recent
from orchestrator.rules.series import Series
from orchestrator.rules.streams import Stream
from orchestrator.rules.times import BEGINNING_US, DAY_US, END_US
from orchestrator.rules.windows import Window


def is_suppressed(derived: Derived, rules: RuleSet, series_at: SeriesAt) -> bool:
    """By `once`. The other firing may be the later one, if this comes of a late event."""
    row, event = derived.row, derived.event
    if row is None or row.once is None or (key := event.key(row.once.by)) is None:
        return False
    return has_fired_near(row, key, event.time_us, rules, series_at)


def has_fired_near(row: Row, key: str, time_us: int, rules: RuleSet, series_at: SeriesAt) -> bool:
    times, per_us = series_at(rules.outputs[row], key, time_us).times, row.once.per_us if row.once else 0
    return bisect_right(times, time_us - per_us) < bisect_left(times, time_us + per_us)


def is_replaced(event: Event, now_us: int, recent: Recent) -> bool:
    document = recent.types[event.type].document(event)
    successor = recent.next_version(document, event) if document else None
    return successor is not None and successor.time_us <= now_us


def triggers_that_see(
    late: Event, stream: Stream, reader: Reader, series_at: SeriesAt, due_us: Callable[[Event], int]
) -> Iterator[tuple[Event, int]]:
    """Those on the late event's key whose windows hold it, each with the time at which it is evaluated."""
    row = reader.table.rows[0]
    # Activity exactly at a deadline counts, but an event at a trigger's very time comes after it if logged after it.
    first_us = late.time_us + min(window.lag_us or not reader.table.moment for window in reader.windows)
    since_us = BEGINNING_US if row.at else first_us - row.after_us
    for key in late.keys(stream.by):
        triggers = series_at(reader.triggers, key, since_us)
        if (first := bisect_left(triggers.times, since_us)) == len(triggers.times):
            continue
        series = series_at(stream, key, late.time_us)
        last_us = max(last_sight_us(late, window, series) for window in reader.windows)
        for index in fit_to_try(reader, triggers.times, first, bisect_right(triggers.times, last_us - row.after_us)):
            found = triggers.rows[index]
            trigger = Event(found["type"], found["id"], triggers.times[index], found, triggers.positions[index])
            if trigger.position != late.position and first_us <= (now_us := due_us(trigger)) <= last_us:
                yield trigger, now_us


def fit_to_try(reader: Reader, times: Sequence[int], first: int, stop: int) -> Iterator[int]:
    """A bucket counts whole, so all but the last trigger in it would now see what came after them."""
    still_open = (window for window in reader.windows if window.bucket and window.lag_us < length_us(window.bucket))
    if reader.table.moment or (window := next(still_open, None)) is None:
        yield from range(first, stop)
        return
    while first < stop:
        first = bisect_left(times, next_start_us(window.bucket, window.zone, times[first] + 1))
        if first <= stop:
            yield first - 1


def last_sight_us(late: Event, window: Window, series: Series) -> int:
    """No later than this, the window has let go of the event."""
    if not window.count:
        # A day that the clocks are put back in is longer.
        return late.time_us + window.reach_us + (DAY_US if window.period else -1)
    pushed_out = bisect_right(series.times, late.time_us) + window.count - 1 + len(series.replaced)
    return series.times[pushed_out] + window.lag_us if pushed_out < len(series.times) else END_US
