"""A window's definition: which events it holds, and the stretch of time that it covers."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from orchestrator.rules import grains
from orchestrator.rules.grains import PERIOD_DAYS, Grain
from orchestrator.rules.measures import Measure
from orchestrator.rules.times import BEGINNING_US, DAY_US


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
    bucket: Grain = 0
    signals: tuple[str, ...] = ()
    description: str = field(default="", compare=False)
    measure: Measure | None = None
    """What its buckets are stored as, which may be finer."""

    @property
    def reach_us(self) -> int:
        """About how far it looks back. That of a counted window depends on the events, and is a first guess."""
        return self.lag_us + (self.length_us or PERIOD_DAYS.get(self.period, 7) * DAY_US)

    def start_us(self, now_us: int) -> int:
        """The earliest time that it holds; the latest is `now_us - lag_us`."""
        if self.length_us:
            return now_us - self.lag_us - self.length_us + 1
        return grains.start_us(self.period, self.zone, now_us - self.lag_us) if self.period else BEGINNING_US

    def bucket_start_us(self, time_us: int) -> int:
        return grains.start_us(self.bucket, self.zone, time_us)
