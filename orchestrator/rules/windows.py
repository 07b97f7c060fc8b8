"""A window's definition: which events it holds, and the stretch of time that it covers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from orchestrator.rules.times import BEGINNING_US, DAY_US, from_us, to_us

PERIOD_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}


@dataclass(frozen=True, slots=True)
class Window:
    """Exactly one of `length_us`, `count` and `period` is set. `by` is empty for a global window."""

    of: tuple[str, ...]
    by: str
    zone: ZoneInfo
    length_us: int = 0
    count: int = 0
    period: str = ""
    lag_us: int = 0

    @property
    def reach_us(self) -> int:
        """About how far it looks back. That of a counted window depends on the events, and is a first guess."""
        return self.lag_us + (self.length_us or PERIOD_DAYS.get(self.period, 7) * DAY_US)

    def start_us(self, now_us: int) -> int:
        """The earliest time that it holds; the latest is `now_us - lag_us`."""
        if self.length_us:
            return now_us - self.lag_us - self.length_us + 1
        return to_us(self._period_start(now_us - self.lag_us)) if self.period else BEGINNING_US

    def _period_start(self, time_us: int) -> datetime:
        day = from_us(time_us, self.zone).date()
        if self.period == "week":
            day -= timedelta(days=day.weekday())
        elif self.period != "day":
            day = day.replace(month=1 if self.period == "year" else day.month, day=1)
        return datetime(day.year, day.month, day.day, tzinfo=self.zone)
