"""A `*.calendar.yaml` file."""

import re
from datetime import date, timedelta
from itertools import pairwise
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from bpmn.calendars.calendar import Calendar, Hours, public_holidays
from bpmn.errors import Finding, InvalidFiles

SIZE_MAX = 100_000
NESTING_MAX = 10
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DASH = r"[-\N{EN DASH}]| to "
TIME = re.compile(r"(\d\d?)(?:[:.]([0-5]\d))? ?([ap]m)?")
DAY = timedelta(days=1)


class Written(msgspec.Struct, forbid_unknown_fields=True):
    zone: str
    hours: dict[str, str | list[str]]
    holidays: str | list[str] = ""
    days_off: dict[str, str] | list[str | dict[str, str]] | str = ""


def read_calendar(file: str, content: bytes) -> Calendar:
    """Its key is the file's name."""
    key = re.sub(r"(?i)\.calendar\.ya?ml$", "", PurePosixPath(file).name)
    try:
        written = _written(content)
        return Calendar(key, _zone(written.zone), _week(written.hours), _region(written.holidays), _days_off(written))
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        raise InvalidFiles([Finding(file, f"this is not valid YAML: {problem}", line=mark and mark.line + 1)]) from None
    except (ValueError, OverflowError, msgspec.ValidationError) as error:
        raise InvalidFiles([Finding(file, str(error))]) from None


def _written(content: bytes) -> Written:
    if len(content) > SIZE_MAX:
        raise ValueError(f"a calendar may have {SIZE_MAX:,} bytes, and this has {len(content):,}")
    # The base loader keeps every value as text, so Norway's `NO` stays a country.
    yaml = YAML(typ="base", pure=True)
    yaml.max_depth = NESTING_MAX
    try:
        return msgspec.convert(yaml.load(content), Written)
    except ReaderError:
        raise ValueError("this is not valid YAML: it is not plain UTF-8 text; save it as UTF-8") from None
    except (msgspec.ValidationError, TypeError, AssertionError) as error:
        raise ValueError(f"a calendar has zone and hours, and may have holidays and days_off: {error}") from None


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"expected a zone such as Europe/Berlin, but found {name[:60]!r}") from None


def _region(written: str | list[str]) -> str | None:
    if isinstance(written, list):
        raise ValueError("holidays takes one code, such as DE or DE-BY; list your own dates under days_off")
    try:
        if written:
            public_holidays(written.upper(), 2000)
    except (NotImplementedError, TypeError, AttributeError):
        raise ValueError(f"no holidays are known for {written[:60]!r}; write a code such as DE or DE-BY") from None
    return written.upper() or None


def _week(written: dict[str, str | list[str]]) -> tuple[tuple[Hours, ...], ...]:
    week: dict[int, tuple[Hours, ...]] = {}
    for days, hours in written.items():
        for day in (day for part in days.split(",") for day in _weekdays(part)):
            if day in week:
                raise ValueError(f"the hours of {WEEKDAYS[day].title()} are given twice; keep one")
            week[day] = _hours(hours if isinstance(hours, str) else ", ".join(hours))
    if not any(week.values()):
        raise ValueError("a calendar needs working hours, such as `mon-fri: 09:00-17:00`")
    return tuple(week.get(day, ()) for day in range(7))


def _weekdays(written: str) -> list[int]:
    names = [name.strip() for name in re.split(DASH, written.lower())]
    ends = [number for name in names for number, day in enumerate(WEEKDAYS) if name[2:] and day.startswith(name)]
    if len(ends) != len(names) or len(ends) > 2:
        raise ValueError(f"expected days such as sat or mon-fri, but found {written[:60]!r}")
    return [(ends[0] + ahead) % 7 for ahead in range((ends[-1] - ends[0]) % 7 + 1)]


def _hours(written: str) -> tuple[Hours, ...]:
    found = []
    for part in written.split(",") if written.lower() not in ("", "closed") else ():
        ends = [_time(each.strip()) for each in re.split(DASH, part.lower())]
        if len(ends) != 2 or ends[0] is None or ends[1] is None:
            raise ValueError(f"expected hours such as 09:00-12:30, 13:30-17:00, but found {written[:60]!r}")
        opens, closes = ends[0], ends[1] or DAY
        if not opens < closes <= DAY:
            raise ValueError(f"the hours {part.strip()} must end after they begin, by 24:00; split a night in two")
        found.append((opens, closes))
    if any(first[1] > second[0] for first, second in pairwise(sorted(found))):
        raise ValueError(f"the hours {written[:60]} overlap")
    return tuple(sorted(found))


def _time(written: str) -> timedelta | None:
    match = TIME.fullmatch(written)
    if not match or (match[3] and int(match[1]) > 12):
        return None
    hour = int(match[1]) % 12 + 12 * (match[3] == "pm") if match[3] else int(match[1])
    return timedelta(hours=hour, minutes=int(match[2] or 0))


def _days_off(written: Written) -> dict[date, str]:
    days = written.days_off
    items = days.replace(",", " ").split() if isinstance(days, str) else days if isinstance(days, list) else [days]
    named = (item if isinstance(item, dict) else {item: ""} for item in items)
    return {_date(day): name or "day off" for item in named for day, name in item.items()}


def _date(written: str) -> date:
    try:
        return date.fromisoformat(written)
    except ValueError:
        raise ValueError(f"expected a day off such as 2027-12-24, but found {written[:60]!r}") from None
