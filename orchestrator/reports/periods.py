"""Stretches of time, and the slots that counts are kept in.

Each count goes into a slot of every span, so any period is a few long slots with a few short ones at its edges.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bpmn.errors import Rejection
from orchestrator import clock
from orchestrator.rules.times import EPOCH

MINUTE_MS = 60_000
MILLISECOND = timedelta(milliseconds=1)
# In minutes. Each is a multiple of the one before.
HOUR, DAY = 60, 24 * 60
SPANS = (HOUR, DAY, 32 * DAY)
# Minutes since 1970 must fit an integer column.
YEAR_MIN, YEAR_MAX, LAST_HOUR = 1900, 5000, 2**25


def to_ms(moment: datetime) -> int:
    """A time with no zone is UTC, as SQLite returns it."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // MILLISECOND


def from_ms(time_ms: int) -> datetime:
    return EPOCH + time_ms * MILLISECOND


@dataclass(frozen=True)
class Period:
    """From `since` up to but not including `until`, widened to whole hours. Either end may be open."""

    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        if any(end and not YEAR_MIN <= end.year <= YEAR_MAX for end in (self.since, self.until)):
            raise Rejection(f"a period lies in the years {YEAR_MIN} to {YEAR_MAX}")
        if self.since and self.until and self.until <= self.since:
            raise Rejection("the period must end after it begins")

    @classmethod
    def last(cls, **length: float) -> "Period":
        return cls(clock.now() - timedelta(**length))

    @property
    def minutes(self) -> range:
        first = to_ms(self.since) // (HOUR * MINUTE_MS) if self.since else -LAST_HOUR
        end = -(-to_ms(self.until) // (HOUR * MINUTE_MS)) if self.until else LAST_HOUR
        return range(first * HOUR, end * HOUR)

    @property
    def bounds_ms(self) -> tuple[int, int]:
        """Both are inside it."""
        return self.minutes.start * MINUTE_MS, self.minutes.stop * MINUTE_MS - 1

    def slots(self) -> Iterator[tuple[int, range]]:
        """Spans, each with slots, that cover it exactly once."""
        start, stop = self.minutes.start, self.minutes.stop
        for span, longer in zip(SPANS, (*SPANS[1:], None), strict=True):
            if longer is None or (inner := -(-start // longer) * longer) >= stop // longer * longer:
                yield span, range(start // span, stop // span)
                return
            yield span, range(start // span, inner // span)
            yield span, range(stop // longer * longer // span, stop // span)
            start, stop = inner, stop // longer * longer


ALWAYS = Period()
