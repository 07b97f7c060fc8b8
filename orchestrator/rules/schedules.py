"""Events that the clock makes."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from orchestrator.rules.document import Entry
from orchestrator.rules.times import DAY_US, from_us, to_us

STEPS_US = {"minute": 60_000_000, "hour": 3_600_000_000}
PERIODS_US = STEPS_US | {"day": DAY_US, "week": 7 * DAY_US, "month": 31 * DAY_US, "year": 366 * DAY_US}


@dataclass(frozen=True)
class Schedule:
    """At the start of each period, or at a time on its first day."""

    every: str
    at: time
    zone: ZoneInfo

    def next_us(self, from_time_us: int) -> int:
        """The first that is not before this time."""
        local = from_us(from_time_us, self.zone)
        if step_us := STEPS_US.get(self.every):
            offset_us = (local.utcoffset() or timedelta()) // timedelta(microseconds=1)
            return from_time_us + -(from_time_us + offset_us) % step_us
        day = local.date()
        while not self._is_on(day) or to_us(datetime.combine(day, self.at, self.zone)) < from_time_us:
            day += timedelta(days=1)
        return to_us(datetime.combine(day, self.at, self.zone))

    def _is_on(self, day: date) -> bool:
        firsts = {"week": day.weekday() == 0, "month": day.day == 1, "year": (day.month, day.day) == (1, 1)}
        return firsts.get(self.every, True)


def read_schedule(entry: Entry, zone: ZoneInfo) -> Schedule:
    options = entry.options(["every"], ["at"])
    every = options["every"].choice("period", PERIODS_US)
    if "at" not in options:
        return Schedule(every, time(), zone)
    if every in STEPS_US:
        raise options["at"].mistake("`at` needs a period of a day or more; remove it")
    for spelling in ("%H:%M", "%H:%M:%S"):
        with suppress(ValueError):
            return Schedule(every, datetime.strptime(options["at"].text(), spelling).replace(tzinfo=zone).time(), zone)
    raise options["at"].mistake("`at` must be a time of day, such as 09:30")
