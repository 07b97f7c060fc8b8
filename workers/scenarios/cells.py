"""Values as people type them into a sheet, and as we write them there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from bpmn.errors import Rejection
from bpmn.feel import Value, YearsMonths, compile_expression, from_python, parse_date_time, parse_duration, to_text
from bpmn.feel.comparison import ORDERINGS, equal, ordering
from bpmn.feel.library.numbers import number
from bpmn.feel.temporal import parse_time
from bpmn.feel.text import to_literal
from orchestrator.tables import Kind
from orchestrator.tables.cells import BadCell, apparent_kind, cell_reader
from orchestrator.tables.records import shown
from orchestrator.tables.spelling import DATE_ORDER, QUESTIONS

FEEL = re.compile(r'".*"|\[.*\]|\{.*\}|(?:date|time|date and time|duration)\(.*\)', re.DOTALL)
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
TEST = re.compile(r"(<>|!=|<=|>=|<|>|(?:about|contains)(?=\s))\s*(.+)", re.DOTALL | re.IGNORECASE)
KINDS: dict[type, Kind] = {
    str: "string",
    bool: "boolean",
    int: "number",
    Decimal: "number",
    date: "date",
    datetime: "date and time",
}
FUNCTIONS = {date: "date", time: "time", datetime: "date and time", timedelta: "duration", YearsMonths: "duration"}
UNITS_S = {"s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
UNITS_S |= {"d": 86_400, "day": 86_400, "week": 604_800}
LENGTH = re.compile(r"(\d{1,9}(?:[.,]\d{1,2})?) ?([a-z]{1,7}?)s?(?![a-z])[ ,]*(?:and )?")
CLOCK = re.compile(r"(\d{1,6}):(\d\d)(?::(\d\d))?")


class Mismatch(Exception):
    """The first thing in a case that is not as its sheet says."""

    def __init__(self, cell: "Cell", message: str) -> None:
        super().__init__(message)
        self.cell = cell


@dataclass(frozen=True)
class Cell:
    address: str
    raw: Any
    mark: str | None = "."
    order: str | None = None
    """The sheet's decimal mark and its order of day and month, where it shows them."""

    @property
    def text(self) -> str:
        if isinstance(self.raw, str) and self.raw.startswith('"'):
            return unquoted(self.raw)
        with self.blamed():
            return str(cell_reader("string", "")(self.raw))

    def value(self, kind: Kind | None = None) -> Value:
        """Of the kind that is wanted, or else of the one that it looks like."""
        raw = self.raw
        if isinstance(raw, time | timedelta):
            return raw
        if isinstance(raw, str):
            if raw.lower() == "null":
                return None
            if raw.startswith('"'):
                return self.text
            if FEEL.fullmatch(raw):
                with self.blamed("; if it is text, put it in quotes"):
                    return compile_expression(raw)({})
            if raw.endswith("%") and kind != "string" and apparent_kind(raw[:-1]) == "number":
                return from_python(Decimal(replace(self, raw=raw[:-1].strip()).value()) / 100)
        value = self.read(kind or apparent_kind(raw) or "string")
        return value.replace(tzinfo=UTC) if type(value) is datetime and not value.tzinfo else from_python(value)

    def read(self, kind: Kind) -> Any:
        question = QUESTIONS.get(kind)
        usual = self.order if question is DATE_ORDER else self.mark
        readings = {}
        for answer in question.options if question else ():
            with suppress(BadCell):
                readings[answer] = cell_reader(kind, answer)(self.raw)
        if usual in readings:
            return readings[usual]
        if len(meanings := list(dict.fromkeys(readings.values()))) > 1:
            hint = "write the year first" if question is DATE_ORDER else "leave out the separator, or add a decimal"
            raise Mismatch(self, f"{shown(self.raw)} may be {' or '.join(map(to_text, meanings))}; {hint}")
        with self.blamed():
            return meanings[0] if meanings else cell_reader(kind, "ymd" if question is DATE_ORDER else ".")(self.raw)

    def duration(self) -> timedelta | YearsMonths:
        if isinstance(self.raw, timedelta):
            return self.raw
        text = " ".join(self.text.lower().split())
        if (iso := parse_duration(text.upper())) is not None:
            return iso
        if clock := CLOCK.fullmatch(text):
            return timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=int(clock[3] or 0))
        parts = LENGTH.findall(text)
        if parts and not LENGTH.sub("", text) and all(unit in UNITS_S for _, unit in parts):
            return timedelta(seconds=sum(float(count.replace(",", ".")) * UNITS_S[unit] for count, unit in parts))
        raise Mismatch(self, f"{shown(self.raw)} is not a length of time; write it like 2 days 4 hours, or P1M")

    def matches(self, found: Value) -> bool:
        test = TEST.fullmatch(self.raw) if isinstance(self.raw, str) else None
        if test is None:
            return self.equals(found)
        name, operand = test[1].lower(), replace(self, raw=test[2])
        if found == self.raw:
            return True
        if name in ("<>", "!="):
            return not operand.equals(found)
        if name == "contains":
            return any(map(operand.equals, found)) if type(found) is list else operand.text in to_text(found)
        if name == "about":
            wanted = Decimal(operand.read("number"))
            step = Decimal(1).scaleb(int(wanted.as_tuple().exponent))
            return KINDS.get(type(found)) == "number" and (found / step).to_integral(ROUND_HALF_UP) * step == wanted
        found = ordered(found)
        return ordering(ORDERINGS[name])(found, ordered(operand.like(found))) is True

    def equals(self, found: Value) -> bool:
        if type(found) is str and apparent_kind(self.raw) in ("date", "date and time") and found != self.raw:
            # Forms and JSON keep their dates as text.
            found = parse_date_time(found) or found
        if type(found) is datetime and not found.tzinfo:
            found = found.replace(tzinfo=UTC)
        wanted = self.like(found)
        return equal(wanted.replace(tzinfo=UTC) if is_local(wanted) else wanted, found) is True

    def like(self, found: Value) -> Value:
        """Read as the kind of value that it is compared with, where it can be."""
        if isinstance(self.raw, str) and not FEEL.fullmatch(self.raw) and self.raw.lower() != "null":
            if type(found) is time:
                return parse_time(self.raw) or parse_time(f"{self.raw}:00") or self.raw
            if type(found) in (timedelta, YearsMonths):
                return self.duration()
        with suppress(Mismatch):
            return self.value(KINDS.get(type(found)))
        return self.value()

    @contextmanager
    def blamed(self, advice: str = "") -> Iterator[None]:
        try:
            yield
        except (BadCell, Rejection) as error:
            raise Mismatch(self, f"{error}{advice}") from None


def unquoted(text: str) -> str:
    """Words that merely begin and end with a quote stay as they are."""
    with suppress(Rejection):
        if QUOTED.fullmatch(text):
            return str(compile_expression(text)({}))
    return text


def ordered(value: Value) -> Value:
    """Text is ordered as the number or the date that it spells, and never by the alphabet, where 100 is below 20."""
    if type(value) is str or type(value) is date:
        text = to_text(value)
        value = parse_date_time(text) or number(text)
    return value.replace(tzinfo=UTC) if is_local(value) else value


def is_local(value: Value) -> bool:
    return type(value) is datetime and not value.tzinfo


def written(value: Value) -> str:
    """A cell that reads back as this value, and that no spreadsheet takes for a formula or changes."""
    if type(value) is str:
        is_plain = value[:1].isalpha() and value.isprintable() and value == value.strip()
        is_text = apparent_kind(value) == "string" and not (FEEL.fullmatch(value) or TEST.fullmatch(value))
        return value if is_plain and is_text else to_literal(value)
    if type(value) is date or (type(value) is datetime and value.tzinfo is UTC):
        return to_text(value)
    return as_feel(value)


def as_feel(value: Value) -> str:
    if type(value) is list:
        return f"[{', '.join(map(as_feel, value))}]"
    if type(value) is dict:
        return "{" + ", ".join(f"{to_literal(name)}: {as_feel(member)}" for name, member in value.items()) + "}"
    if function := FUNCTIONS.get(type(value)):
        return f'{function}("{to_text(value)}")'
    return to_literal(value)


def written_name(name: str) -> str:
    """For a label, in which a dot would mean a member."""
    return name if name.isidentifier() and not name.startswith("_") else to_literal(name)
