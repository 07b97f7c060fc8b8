"""Grains, the sizes of buckets: a length that divides a day, or a period of the calendar."""

from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from orchestrator.rules.times import DAY_US, EPOCH, MICROSECOND, from_us, to_us

Grain = int | str

SECOND_US, MINUTE_US, HOUR_US = 1_000_000, 60_000_000, 3_600_000_000
PERIOD_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
GRAINS: dict[str, Grain] = {"minute": MINUTE_US, "hour": HOUR_US} | {period: period for period in PERIOD_DAYS}


def length_us(grain: Grain) -> int:
    """About: months differ, and so do the days on which the clocks change."""
    return PERIOD_DAYS[grain] * DAY_US if isinstance(grain, str) else grain


def nests(fine: Grain, coarse: Grain) -> bool:
    """Whether each bucket of the one lies within a bucket of the other."""
    if isinstance(coarse, int):
        return isinstance(fine, int) and coarse % fine == 0
    return isinstance(fine, int) or fine in ("day", coarse) or (fine, coarse) == ("month", "year")


def start_us(grain: Grain, zone: ZoneInfo, time_us: int) -> int:
    """Of the bucket that holds this time. Zones differ by whole seconds, so the times of a second share it."""
    is_whole = isinstance(grain, str) or not grain % SECOND_US
    return _start_us(grain, zone, time_us - time_us % SECOND_US if is_whole else time_us)


@lru_cache(maxsize=4096)
def _start_us(grain: Grain, zone: ZoneInfo, time_us: int) -> int:
    if isinstance(grain, str):
        day = from_us(time_us, zone).date()
        if grain == "week":
            day -= timedelta(days=day.weekday())
        elif grain != "day":
            day = day.replace(month=1 if grain == "year" else day.month, day=1)
        return to_us(datetime(day.year, day.month, day.day, tzinfo=zone))
    # By the clock on the wall, so the bucket in which it is put forward or back is shorter or longer.
    local = (EPOCH + MICROSECOND * time_us).astimezone(zone)
    since_midnight = local - local.replace(hour=0, minute=0, second=0, microsecond=0)
    # The hour that autumn repeats has buckets of its own, unless it is only a part of one.
    fold = local.fold if grain <= HOUR_US else 0
    return to_us((local - since_midnight % (MICROSECOND * grain)).replace(fold=fold))


def next_start_us(grain: Grain, zone: ZoneInfo, time_us: int) -> int:
    """The first start that is not before this time."""
    probe_us = time_us
    while (found_us := start_us(grain, zone, probe_us)) < time_us:
        probe_us += length_us(grain) // 2
    return found_us
