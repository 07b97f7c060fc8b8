"""A window's definition: which events it holds, and the stretch of time that it covers."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from orchestrator.rules.times import BEGINNING_US, DAY_US, EPOCH, MICROSECOND, from_us, to_us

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
    match: str = ""
    """What gives the key to look up, in the event that reads the window."""
    bucket: int | str = 0
    """A length that divides a day, or a period."""
    signals: tuple[str, ...] = ()
    description: str = field(default="", compare=False)

    @property
    def reach_us(self) -> int:
        """About how far it looks back. That of a counted window depends on the events, and is a first guess."""
        return self.lag_us + (self.length_us or PERIOD_DAYS.get(self.period, 7) * DAY_US)

    def start_us(self, now_us: int) -> int:
        """The earliest time that it holds; the latest is `now_us - lag_us`."""
        if self.length_us:
            return now_us - self.lag_us - self.length_us + 1
        return self._period_start_us(self.period, now_us - self.lag_us) if self.period else BEGINNING_US

    def bucket_start_us(self, time_us: int) -> int:
        if isinstance(self.bucket, str):
            return self._period_start_us(self.bucket, time_us)
        # By the clock on the wall, so the bucket in which it is put forward or back is shorter or longer.
        local = (EPOCH + MICROSECOND * time_us).astimezone(self.zone)
        since_midnight = local - local.replace(hour=0, minute=0, second=0, microsecond=0)
        return to_us((local - since_midnight % (MICROSECOND * self.bucket)).replace(fold=local.fold))

    def _period_start_us(self, period: str, time_us: int) -> int:
        day = from_us(time_us, self.zone).date()
        if period == "week":
            day -= timedelta(days=day.weekday())
        elif period != "day":
            day = day.replace(month=1 if period == "year" else day.month, day=1)
        return to_us(datetime(day.year, day.month, day.day, tzinfo=self.zone))
