"""Working time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

DAYS_AHEAD_MAX = 3660
DAYS_NAMED_MAX = 5

Hours = tuple[timedelta, timedelta]
"""An opening and a closing, as the wall clock's distance from midnight."""


class OutOfReach(Exception):
    """Working time that cannot be counted."""


@dataclass(frozen=True)
class Deadline:
    due: datetime
    explained: str


@lru_cache(maxsize=256)
def public_holidays(region: str, year: int) -> Mapping[date, str]:
    import holidays  # Slow to import, and most processes never need it.

    country, _, subdivision = region.partition("-")
    return dict(holidays.country_holidays(country, subdivision or None, year, language="en_US"))


@dataclass(frozen=True, eq=False)
class Calendar:
    key: str
    zone: ZoneInfo
    week: tuple[tuple[Hours, ...], ...]
    """From Monday. Each day's hours are in order, and do not overlap."""
    region: str | None
    days_off: Mapping[date, str]

    @property
    def days_a_week(self) -> int:
        return sum(map(bool, self.week))

    def holiday(self, day: date) -> str | None:
        return self.days_off.get(day) or (public_holidays(self.region, day.year).get(day) if self.region else None)

    def deadline(self, start: datetime, days: int, exact: timedelta) -> Deadline:
        """Working days lead to the same time of day; `exact` then runs only during working hours."""
        if days < 0 or exact < timedelta():
            raise OutOfReach("working time cannot be negative")
        due = self._after_hours(self._after_days(start, days) if days else start, exact) if days or exact else start
        return Deadline(due, self._explained(start, due, in_words(0, days, exact, "working ")))

    def _working_days(self, since: datetime) -> Iterator[tuple[date, list[tuple[datetime, datetime]]]]:
        """Each with those of its hours that end after `since`, in UTC, where a difference is elapsed time."""
        first = since.astimezone(self.zone).date()
        for day in (first + timedelta(days=ahead) for ahead in range(DAYS_AHEAD_MAX)):
            if (hours := self.week[day.weekday()]) and not self.holiday(day):
                spans = [(self._at(day, opens), self._at(day, closes)) for opens, closes in hours]
                if left := [(max(opens, since), closes) for opens, closes in spans if closes > max(opens, since)]:
                    yield day, left
        raise OutOfReach(f"working time is counted ten years ahead at most, and {self.key} has too little by then")

    def _at(self, day: date, since_midnight: timedelta) -> datetime:
        return (datetime.combine(day, time(), self.zone) + since_midnight).astimezone(UTC)

    def _after_days(self, start: datetime, days: int) -> datetime:
        working_days = self._working_days(start)
        day, spans = next(working_days)
        time_of_day = spans[0][0].astimezone(self.zone) - datetime.combine(day, time(), self.zone)
        for _ in range(days):
            day, spans = next(working_days)
        same_time = self._at(day, time_of_day)
        return next((max(opens, same_time) for opens, closes in spans if same_time <= closes), spans[-1][1])

    def _after_hours(self, start: datetime, left: timedelta) -> datetime:
        spans = (span for _, spans in self._working_days(start) for span in spans)
        while left:
            start, closes = next(spans)
            worked = min(left, closes - start)
            start, left = start + worked, left - worked
        return start

    def _explained(self, start: datetime, due: datetime, length: str) -> str:
        start, due = start.astimezone(self.zone), due.astimezone(self.zone)
        days = (start.date() + timedelta(days=ahead) for ahead in range((due.date() - start.date()).days))
        skipped = [(day, self.holiday(day) if self.week[day.weekday()] else "closed") for day in days]
        named = [f"{day:%a} {day.day} {day:%b} ({why})" for day, why in skipped if why]
        if len(named) > DAYS_NAMED_MAX:
            named[DAYS_NAMED_MAX - 1 :] = [f"{len(named) - DAYS_NAMED_MAX + 1} more days"]
        words = f"{length} from {_moment(start)} is {_moment(due)}, on the calendar {self.key} ({self.zone.key})."
        return f"{words} Not counted: {', '.join(named)}." if named else words


def _moment(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %H:%M}"


def in_words(months: int, days: int, exact: timedelta, kind: str = "") -> str:
    minutes, seconds = divmod(int(exact.total_seconds()), 60)
    parts = {"month": months, "day": days, "hour": minutes // 60, "minute": minutes % 60, "second": seconds}
    counted = [f"{count} {kind}{unit}{'s' * (count != 1)}" for unit, count in parts.items() if count]
    return " and ".join(counted) or "No time"
