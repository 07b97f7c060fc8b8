"""Dates, times and durations: their ISO 8601 spelling, and calendar arithmetic. Precision is one microsecond."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import TypeVar
from zoneinfo import ZoneInfo, available_timezones

from bpmn.feel.values import Value, YearsMonths

Day = TypeVar("Day", bound=date)

DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)", re.ASCII)
TIME = re.compile(
    r"(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:([Zz]|[+-]\d\d(?::?[0-5]\d(?::[0-5]\d)?)?)|@([\w/+-]{1,64}))?", re.ASCII
)
# How programs write it, which Python reads alike and several times faster.
USUAL = re.compile(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?(Z|[+-](0\d|1[0-7]):[0-5]\d)?", re.ASCII)
YEARS_MONTHS = re.compile(r"(-?)P(?=.)(?:(\d{1,12})Y)?(?:(\d{1,12})M)?", re.ASCII)
DAYS_TIME = re.compile(
    r"(-?)P(?=.)(?:(\d{1,9})W)?(?:(\d{1,9})D)?(?:T(?=.)(?:(\d{1,12})H)?(?:(\d{1,12})M)?(?:(\d{1,14})(?:\.(\d*))?S)?)?",
    re.ASCII,
)
OFFSET_MAX = timedelta(hours=18)
MICROSECOND = timedelta(microseconds=1)

# Both read files, which an expression must not be able to ask for in a loop.
zone_names = cache(available_timezones)
load_zone = cache(ZoneInfo)


def parse_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if DATE.fullmatch(text) else None
    except ValueError:
        return None


def parse_time(text: str) -> time | None:
    match = TIME.fullmatch(text.removeprefix("T"))
    if match is None:
        return None
    hour, minute, second, fraction, offset, zone = match.groups("")
    if hour == "24" and not (minute + second + fraction).strip("0"):
        hour = "00"
    try:
        return time(int(hour), int(minute), int(second or 0), microseconds(fraction), parse_zone(offset, zone))
    except ValueError:
        return None


def parse_zone(offset: str, zone: str) -> tzinfo | None:
    if zone:
        if zone not in zone_names():
            raise ValueError(zone)
        return load_zone(zone)
    if not offset:
        return None
    digits = offset[1:].replace(":", "").ljust(6, "0")
    distance = timedelta(hours=int(digits[:2]), minutes=int(digits[2:4]), seconds=int(digits[4:]))
    if distance > OFFSET_MAX:
        raise ValueError(offset)
    return timezone(-distance if offset[0] == "-" else distance)


def parse_date_time(text: str) -> datetime | None:
    """A date alone is its midnight. Without an offset or a zone the result is naive."""
    if USUAL.fullmatch(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return None
    day = parse_date(text[:10])
    clock = time() if len(text) == 10 else parse_time(text[10:]) if text[10:11] == "T" else None
    if day is None or clock is None:
        return None
    if text[11:13] != "24":
        return datetime.combine(day, clock)
    return datetime.combine(day + timedelta(days=1), clock) if day < date.max else None


def parse_duration(text: str) -> timedelta | YearsMonths | None:
    if match := YEARS_MONTHS.fullmatch(text):
        months = 12 * int(match[2] or 0) + int(match[3] or 0)
        return YearsMonths(-months if match[1] else months)
    if match := DAYS_TIME.fullmatch(text):
        weeks, days, hours, minutes, seconds = (int(part or 0) for part in match.groups()[1:6])
        try:
            length = timedelta(days, seconds, microseconds(match[7] or ""), 0, minutes, hours, weeks)
            return -length if match[1] else length
        except OverflowError:
            return None
    return None


def parse_temporal(text: str) -> Value:
    """The value of `@"text"`."""
    if text.startswith(("P", "-P")):
        return parse_duration(text)
    return parse_date(text) or parse_date_time(text) or parse_time(text)


def microseconds(fraction: str) -> int:
    return int(fraction[:6].ljust(6, "0"))


def iso_text(moment: time | datetime) -> str:
    """With the offset that applies, so that any program can read it."""
    text = moment.isoformat()
    return text[:-6] + "Z" if text.endswith("+00:00") else text


def moment_text(moment: time | datetime) -> str:
    """As FEEL spells it: a named zone is kept, and trailing zeros are not."""
    local = moment.replace(tzinfo=None).isoformat()
    zone = f"@{moment.tzinfo.key}" if isinstance(moment.tzinfo, ZoneInfo) else iso_text(moment)[len(local) :]
    return (local.rstrip("0") if moment.microsecond else local) + zone


def years_months_text(duration: YearsMonths) -> str:
    years, months = divmod(abs(duration.months), 12)
    parts = (f"{years}Y" if years else "") + (f"{months}M" if months or not years else "")
    return f"-P{parts}" if duration.months < 0 else f"P{parts}"


def days_time_text(duration: timedelta) -> str:
    length = abs(duration)
    seconds = f"{length.seconds % 60}.{length.microseconds:06}".rstrip("0").rstrip(".")
    parts = {"H": str(length.seconds // 3600), "M": str(length.seconds // 60 % 60), "S": seconds}
    clock = "".join(amount + unit for unit, amount in parts.items() if amount != "0")
    text = "P" + (f"{length.days}D" if length.days else "") + (f"T{clock}" if clock else "") if length else "PT0S"
    return f"-{text}" if duration.days < 0 else text


def add_months(day: Day, months: int) -> Day:
    """The same day of that month, or its last day if it is too short."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return day.replace(year=year, month=month + 1, day=min(day.day, monthrange(year, month + 1)[1]))


def add_elapsed(moment: datetime, length: timedelta) -> datetime:
    """Python adds on the wall clock, which gains or loses an hour when summer time starts or ends."""
    if type(moment.tzinfo) is ZoneInfo:
        return (moment.astimezone(UTC) + length).astimezone(moment.tzinfo)
    return moment + length


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def on_some_day(clock: time) -> datetime:
    """Lets a time of day take part in arithmetic."""
    return datetime.combine(date(1970, 1, 1), clock)
