"""Names, values and windows in English."""

import re
from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal

from bpmn.feel import Value, YearsMonths, to_text
from orchestrator.rules.declarations import LENGTH_MAX
from orchestrator.rules.keys import EACH, fields_read
from orchestrator.rules.times import MICROSECOND
from orchestrator.rules.windows import Window

WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_+")
# A name with one of these in it, or such an ending, cannot be counted as it stands: "two card sents".
JOINING = {"then", "of", "and", "or", "to", "from", "in", "on", "at", "by", "for", "with", "without", "abroad", "you"}
UNCOUNTABLE = ("ed", "s", "ing", "sent", "paid", "sold", "made", "lost", "out", "up", "due", "late", "low", "high")
UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))
ITEMS_MAX = 8


def words(name: str) -> str:
    return " ".join(
        word if word.isupper() and len(word) > 1 else word.lower() for word in WORD_BREAK.split(name) if word
    )


def title(name: str) -> str:
    said = words(name) or name
    return said[:1].upper() + said[1:]


def plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("x", "ch", "sh", "ss")) else "" if noun.endswith(("s", "”")) else "s")


def field_words(name: str) -> str:
    return f"“{name}”" if name in JOINING or len(name) == 1 else words(name)


def noun(types: Sequence[str], many: bool = False) -> str:
    """For events of any of these types."""
    names = [words(name) for name in types]
    if any(name.endswith(UNCOUNTABLE) or JOINING.intersection(name.split()) for name in names):
        return f"{listed(f'“{name}”' for name in names)} event{'s' * many}"
    return listed(map(plural, names) if many else names)


def a(thing: str) -> str:
    return f"{'an' if re.match('“?([aeio]|u(?!s|ni))', thing.lower()) else 'a'} {thing}"


def listed(items: Iterable[str], last: str = "or") -> str:
    *others, final = list(items) or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def counted(count: int | Decimal, unit: str) -> str:
    return f"{said(count)} {unit if count == 1 else plural(unit)}"


def length(time_us: int) -> str:
    """In the largest unit that it is a whole number of."""
    seconds = Decimal(time_us) / 1_000_000
    unit, size = next((unit for unit in UNITS if seconds % unit[1] == 0), ("second", 1))
    return counted(seconds / size, unit)


def said(value: Value) -> str:
    match value:
        case None:
            return "nothing"
        case bool():
            return to_text(value)
        case int() | Decimal():
            return f"{Decimal(to_text(value)):,f}"
        case str():
            return f"“{value}”"
        case timedelta():
            return length(value // MICROSECOND)
        case YearsMonths():
            return counted(value.months, "month") if value.months % 12 else counted(value.months // 12, "year")
        case list():
            more = [f"{len(value) - ITEMS_MAX:,} more"] if len(value) > ITEMS_MAX else []
            return listed([*map(said, value[:ITEMS_MAX]), *more], "and") or "an empty list"
    return to_text(value)


def key_words(by: str) -> str:
    """What an entity is called: "account", or "city, month and trade"."""
    return listed(map(words, sorted(fields_read(by.removeprefix(EACH)), key=by.find)), "and") or "key"


def stretch(window: Window) -> str:
    """Of a window that is not counted."""
    if window.period:
        period = "today" if window.period == "day" else f"this {window.period}"
        return f"in the {window.period} of {length(window.lag_us)} ago" if window.lag_us else period
    if window.length_us == LENGTH_MAX // MICROSECOND:
        return "at any time"
    span = length(window.length_us).removeprefix("1 ")
    return f"in the {span} up to {length(window.lag_us)} ago" if window.lag_us else f"in the last {span}"


def contents(window: Window, many: bool = True) -> str:
    """Such as "cash deposits in the last 3 days"."""
    if not window.count:
        return f"{noun(window.of, many)} {stretch(window)}"
    latest = f"latest {noun(window.of)}" if window.count == 1 else f"latest {window.count:,} {noun(window.of, True)}"
    latest = latest if many or window.count == 1 else f"{noun(window.of)} among the latest {window.count:,}"
    return f"{latest} up to {length(window.lag_us)} ago" if window.lag_us else latest


def window_words(window: Window) -> str:
    text = f"The {contents(window)}, " + (f"for each {key_words(window.by)}" if window.by else "all together")
    if not window.bucket:
        return text
    bucket = window.bucket if isinstance(window.bucket, str) else length(window.bucket).removeprefix("1 ")
    signals = f" of {listed(map(words, window.signals), 'and')}" if window.signals else ""
    return f"{text}, as one summary{signals} every {bucket}"
