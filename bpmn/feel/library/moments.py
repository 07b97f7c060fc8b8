"""Functions that make dates, times and durations, and that read the calendar."""

from calendar import monthrange
from datetime import date, datetime, time, timedelta, timezone

from bpmn.feel.library.signatures import builtin
from bpmn.feel.limits import ExpressionError
from bpmn.feel.temporal import OFFSET_MAX, parse_date, parse_date_time, parse_duration, parse_time
from bpmn.feel.text import paid
from bpmn.feel.values import DECIMAL128, Number, Value, YearsMonths, truncated, whole

# Not from the calendar module, whose names follow the server's locale.
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = "January February March April May June July August September October November December"

builtin("duration(from: string)")(lambda text: parse_duration(paid(text)))
builtin("day of year(date: date)")(lambda day: day.timetuple().tm_yday)
builtin("day of week(date: date)")(lambda day: DAYS[day.weekday()])
builtin("month of year(date: date)")(lambda day: MONTHS.split()[day.month - 1])
builtin("week of year(date: date)")(lambda day: day.isocalendar().week)
builtin("last day of month(date: date)")(lambda day: date(day.year, day.month, monthrange(day.year, day.month)[1]))


@builtin("now()")
def now(clock: Value) -> Value:
    """The compiler passes in the scope's clock."""
    if type(clock) is not datetime:
        raise ExpressionError("now() and today() have no clock here; pass the time in as a variable")
    return clock


@builtin("today()")
def today(clock: Value) -> Value:
    return now(clock).date()


@builtin("date(from: string|date)")
def to_date(source: str | date) -> date | None:
    return parse_date(source) if isinstance(source, str) else date(source.year, source.month, source.day)


@builtin("date(year: number, month: number, day: number)")
def make_date(*parts: Number) -> date | None:
    return date(*map(truncated, parts)) if None not in map(whole, parts) else None


@builtin("time(from: string|time|date)")
def to_time(source: str | time | date) -> time | None:
    if isinstance(source, str):
        return parse_time(paid(source))
    if isinstance(source, datetime):
        return source.timetz()
    return source if isinstance(source, time) else parse_time("00:00:00Z")


@builtin("time(hour: number, minute: number, second: number, offset: duration|null?)")
def make_time(hour: Number, minute: Number, second: Number, offset: timedelta | None = None) -> time | None:
    if whole(hour) is None or whole(minute) is None or (offset and abs(offset) > OFFSET_MAX):
        return None
    seconds, microseconds = divmod(truncated(DECIMAL128.scaleb(second, 6)), 1_000_000)
    return time(truncated(hour), truncated(minute), seconds, microseconds, None if offset is None else timezone(offset))


@builtin("date and time(from: string|datetime)")
def to_date_time(source: str | datetime) -> datetime | None:
    return parse_date_time(paid(source)) if isinstance(source, str) else source


@builtin("date and time(date: date, time: time|string)", "date and time(date: datetime, timezone: string)")
def make_date_time(day: date, clock_or_zone: time | str) -> datetime | None:
    if isinstance(clock_or_zone, time):
        return datetime.combine(day, clock_or_zone)
    zoned = parse_time(f"00:00{paid(clock_or_zone)}") or parse_time(f"00:00@{clock_or_zone}")
    if zoned is None or zoned.tzinfo is None or not isinstance(day, datetime):
        return None
    return day.astimezone(zoned.tzinfo) if day.tzinfo else day.replace(tzinfo=zoned.tzinfo)


@builtin("years and months duration(from: date, to: date)")
def whole_months_between(start: date, end: date) -> YearsMonths:
    months = (end.year - start.year) * 12 + end.month - start.month
    if months > 0 and end.day < start.day:
        return YearsMonths(months - 1)
    return YearsMonths(months + 1 if months < 0 and end.day > start.day else months)
