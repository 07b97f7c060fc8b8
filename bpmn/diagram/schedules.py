"""The texts of timers: ISO 8601 dates, durations and cycles, and cron."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from bpmn.calendars import Calendar, Deadline, OutOfReach, in_words
from bpmn.diagram.model import TimerForm

DURATION = re.compile(
    r"(-)?P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?"
)
ZONED = re.compile(r"([^@\[]*)(?:@(.+)|\[(.+)\])?", re.DOTALL)
# A zone's name has slashes too, but no part of it looks like a date or a duration.
CYCLE_SEPARATOR = re.compile(r"/(?=\d{4}|PT?\d)")
EXAMPLES = {
    "timeDate": "a date such as 2027-03-27T09:00:00Z or 2027-03-27T09:00:00@Europe/Berlin",
    "timeDuration": "a duration such as PT15M or P2D",
    "timeCycle": "a cycle such as R3/PT1H, R/2027-03-27T09:00:00@Europe/Berlin/P1D or 0 9 * * MON @Europe/Berlin",
}


class BadSchedule(Exception):
    pass


@dataclass(frozen=True)
class Period:
    """Months and days follow the wall clock; `exact` is elapsed time."""

    months: int
    days: int
    exact: timedelta
    weeks: int = 0
    """How many sevens of the days were written as weeks."""

    def __str__(self) -> str:
        return in_words(self.months, self.days, self.exact)

    def worked(self, since: datetime, calendar: Calendar) -> Deadline:
        if self.months:
            raise BadSchedule("working time is counted in weeks, days and hours, not in months or years")
        try:
            return calendar.deadline(since, self.days - self.weeks * (7 - calendar.days_a_week), self.exact)
        except OutOfReach as error:
            raise BadSchedule(str(error)) from None

    def after(self, moment: datetime, times: int = 1) -> datetime:
        if self.months:
            year, month = divmod(moment.year * 12 + moment.month - 1 + self.months * times, 12)
            day = min(moment.day, monthrange(year, month + 1)[1])
            moment = moment.replace(year=year, month=month + 1, day=day)
        if self.days:
            moment += timedelta(days=self.days * times)
        return moment.astimezone(UTC) + self.exact * times

    @property
    def usual_length(self) -> timedelta:
        return timedelta(days=self.months * 365.2425 / 12 + self.days) + self.exact


@dataclass(frozen=True)
class Schedule:
    start: datetime | None = None
    period: Period | None = None
    end: datetime | None = None
    repeats: int | None = 1
    cron: str | None = None
    zone: tzinfo = UTC

    def due(self, since: datetime, fired: int, now: datetime, calendar: Calendar | None = None) -> datetime | None:
        """The next due time, given when the timer was set or was last due.

        A timer that fires late has caught up by that: the slots that it missed meanwhile are skipped.
        """
        if self.repeats is not None and fired >= self.repeats:
            return None
        after = max(since, now) if fired else since
        try:
            due = self._working_slot(since, after, calendar) if calendar else self._slot(since, after, fired)
        except (OverflowError, ValueError):
            return None  # past the year 9999
        return None if due is None or (self.end and due > self.end) else due

    def _working_slot(self, since: datetime, after: datetime, calendar: Calendar) -> datetime | None:
        if self.period is None and self.start:
            return self.start.astimezone(UTC)
        if self.period is None or self.start:
            raise BadSchedule("a cycle in working time has only repeats and a period, as in R3/P1D")
        due = self.period.worked(since, calendar).due
        return due if due > after else self.period.worked(after, calendar).due

    def _slot(self, since: datetime, after: datetime, fired: int) -> datetime | None:
        if self.cron:
            # In the hour that autumn repeats, the wall clock's next slot can lie in the past.
            slots = (slot.astimezone(UTC) for slot in CronSim(self.cron, after.astimezone(self.zone)))
            return next((slot for slot in slots if slot > after), None)
        if self.start and (self.period is None or (not fired and self.start >= since)):
            return self.start.astimezone(UTC)
        assert self.period
        if not (self.start or fired):
            return self.period.after(since)
        anchor = self.start or since
        times = max(0, (after - anchor) // self.period.usual_length - 1)
        while (slot := self.period.after(anchor, times)) <= after:
            times += 1
        # The repeats count from the start that was given, so a cycle that lies in the past does not begin anew.
        return None if self.start and self.repeats is not None and times > self.repeats else slot


@lru_cache(maxsize=1024)
def parse_schedule(form: TimerForm, text: str) -> Schedule:
    try:
        if form == "timeDate":
            return Schedule(start=_moment(text))
        if form == "timeDuration":
            return Schedule(period=_period(text))
        return _cycle(text) if text.startswith("R") else _cron(text)
    except (ValueError, OverflowError, OSError, CronSimError, ZoneInfoNotFoundError):
        raise BadSchedule(f"expected {EXAMPLES[form]}, but found {text[:100]!r}") from None


def _split_zone(text: str) -> tuple[str, tzinfo | None]:
    match = ZONED.fullmatch(text)
    if match is None:
        raise ValueError(text)
    name = match[2] or match[3]
    return match[1].strip(), ZoneInfo(name) if name else None


def _moment(text: str) -> datetime:
    text, zone = _split_zone(text)
    moment = datetime.fromisoformat(text)
    return moment.astimezone(zone or moment.tzinfo) if moment.tzinfo else moment.replace(tzinfo=zone or UTC)


def _period(text: str) -> Period:
    match = DURATION.fullmatch(text)
    if match is None:
        raise ValueError(text)
    sign = -1 if match[1] else 1
    years, months, weeks, days, hours, minutes = (sign * int(part or 0) for part in match.groups()[1:7])
    exact = timedelta(hours=hours, minutes=minutes, seconds=sign * float(match[8] or 0))
    return Period(years * 12 + months, weeks * 7 + days, exact, weeks)


def _cycle(text: str) -> Schedule:
    repeats, *parts = CYCLE_SEPARATOR.split(text)
    start = _moment(parts.pop(0)) if parts and not parts[0].startswith("P") else None
    if len(parts) not in (1, 2) or not re.fullmatch(r"R(\d*|-1)", repeats):
        raise ValueError(text)
    period = _period(parts[0])
    if not period.usual_length:
        raise BadSchedule(f"the period of a cycle must be longer than zero, but found {text[:100]!r}")
    end = _moment(parts[1]) if parts[1:] else None
    return Schedule(start, period, end, None if repeats in ("R", "R-1") else int(repeats[1:]))


def _cron(text: str) -> Schedule:
    text, zone = _split_zone(text)
    fields = text.replace("?", "*").split()
    if fields[6:] == ["*"]:
        fields.pop()  # Quartz's year
    if len(fields) == 6 and re.search(r"(^|[,-])\d", fields[5]):
        raise BadSchedule(f"engines number the days of the week differently; write MON to SUN in {text[:100]!r}")
    cron = " ".join(fields).upper().replace("-SUN", "-7")  # By its name Sunday is 0, which cannot end a range.
    CronSim(cron, datetime.min.replace(tzinfo=UTC))
    return Schedule(repeats=None, cron=cron, zone=zone or UTC)
