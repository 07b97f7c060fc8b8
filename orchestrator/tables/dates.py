"""Dates and times as people write them."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from orchestrator.tables.numbers import number_shape

CHARACTERS_MAX = 80
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[-+]\d\d:\d\d)?)?", re.ASCII)
_COMPACT = re.compile(r"(\d{8})[T ]?(\d{6}(?:Z|[-+]\d{4})?)", re.ASCII)
_UNIX = re.compile(r"1\d{9}(?:\.\d+)?|(1\d{12})", re.ASCII)
_CLOCK = re.compile(
    r"(?:T|,?\s+(?:at\s)?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(Z|UTC|GMT)?\s*([-+]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]?\s+")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))")
_NUMERIC = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)|(\d\d)()(\d\d)(\d\d)")
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]+)", r"(?P<year>\d{4}|\d\d)"
_NAMED = [
    re.compile(r"[-/.,\s]*".join((_DAY, _MONTH, _YEAR))),
    re.compile(r"[-/.,\s]+".join((_MONTH, _DAY, _YEAR))),
    re.compile(r"[-/.,\s]+".join((r"(?P<year>\d{4})", _MONTH, _DAY))),
]


def read_moment(text: str, order: str) -> datetime:
    """`order` is "dmy", "mdy" or "ymd". The result has a zone only if the text has one."""
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    if len(text) > CHARACTERS_MAX:
        raise ValueError
    if clock := _CLOCK.search(text):
        return datetime.combine(_read_day(text[: clock.start()], order), _read_clock(clock))
    if compact := _COMPACT.fullmatch(text):
        return datetime.fromisoformat("T".join(compact.groups()))
    if unix := _UNIX.fullmatch(text):
        return _EPOCH + (timedelta(milliseconds=int(text)) if unix[1] else timedelta(seconds=float(text)))
    return datetime.combine(_read_day(text, order), time())


def day_part(text: str) -> str:
    """`text` without its time of day, which says nothing of the order of day and month."""
    if _ISO.fullmatch(text):
        return text[:10]
    clock = len(text) <= CHARACTERS_MAX and _CLOCK.search(text)
    return text[: clock.start()] if clock else text


def day_parts(texts: Collection[str]) -> list[str]:
    """Empty if all are in ISO 8601, which reads the same in any order."""
    shapes = set(number_shape("\n".join(texts)).replace("0", "9").split("\n"))
    return [] if all(map(_ISO.fullmatch, shapes)) else list(map(day_part, texts))


def _read_clock(clock: re.Match[str]) -> time:
    hour, minute, second, fraction, half, utc, offset = clock.groups()
    hours = int(hour)
    if half:
        if hours > 12:
            raise ValueError
        hours = hours % 12 + (12 if half in "pP" else 0)
    zone = offset or ("Z" if utc else "")
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}.{fraction or '0'}{zone}")


@lru_cache(maxsize=4096)
def _read_day(text: str, order: str) -> date:
    text = _WEEKDAY.sub("", text.lower())
    if match := _YEAR_FIRST.fullmatch(text):
        return date(*(int(part) for part in match.groups() if part))
    if match := _NUMERIC.fullmatch(text):
        first, separator, second, third = (part for part in match.groups() if part is not None)
        if order == "ymd" and (separator in ("/", ".") or len(third) == 4 or len(first) == 1):
            raise ValueError
        parts = dict(zip(order, (first, second, third), strict=True))
        return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and match["month"] in _MONTHS:
            return date(_year(match["year"]), _MONTHS[match["month"]], int(match["day"]))
    raise ValueError


def _year(digits: str) -> int:
    """Two digits mean 1969 to 2068, as in POSIX."""
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)
