"""Event time, held as whole microseconds since 1970 so that window arithmetic is exact and cannot overflow."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LOCAL_EPOCH = EPOCH.replace(tzinfo=None)
NO_OFFSET = timedelta()
MICROSECOND = timedelta(microseconds=1)
DAY_US = 86_400_000_000
BEGINNING_US = -(2**62)
END_US = 2**62
DEFAULT_ZONE = ZoneInfo("UTC")


def to_us(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def local_to_us(moment: datetime, zone: ZoneInfo) -> int:
    """For a time without a zone. Giving it one would take three times as long."""
    return (moment - LOCAL_EPOCH - (zone.utcoffset(moment) or NO_OFFSET)) // MICROSECOND


def from_us(time_us: int, zone: ZoneInfo) -> datetime:
    return on_clock_of(zone, EPOCH + MICROSECOND * time_us)


def on_clock_of(zone: ZoneInfo, moment: datetime) -> datetime:
    """With a fixed offset: Python compares times in a named zone wrongly during the hour that autumn repeats."""
    if zone is DEFAULT_ZONE:
        return moment.astimezone(UTC)
    return moment.astimezone(timezone(moment.astimezone(zone).utcoffset() or timedelta()))
