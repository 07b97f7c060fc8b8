"""From a raw cell to a value of the kind that the caller wants."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from typing import Any, Literal

import msgspec

from orchestrator.tables.dates import day_part, read_moment
from orchestrator.tables.numbers import number_shape, read_number
from orchestrator.tables.records import shown

# "json" is a nested value, or JSON text in a cell. "any" is the cell as the file has it: text stays text.
Kind = Literal["string", "number", "boolean", "date", "date and time", "json", "json or text", "any"]

# How a column of codes can be spelled: 596.0 for 596.
AS_FLOATS = "floats"
# What programs write for a missing value. Only a string can really be one of these.
MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"})
_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "1.00", "1,00"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", "0.00", "0,00"], False),
}
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d")
_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
_SPREADSHEET_DIGITS_MAX = 15
_ORDERS = {"dmy": "31/12/2024", "mdy": "12/31/2024", "ymd": "2024-12-31"}

decode_json = msgspec.json.Decoder(float_hook=Decimal).decode


class BadCell(ValueError):
    """A fault that has more to say than that the cell is of another kind."""


def cell_reader(kind: Kind, spelled: str) -> Callable[[Any], Any]:
    """`spelled` is the column's decimal mark, its order of day and month, or AS_FLOATS. The reader raises BadCell."""
    from_text, from_typed = _READERS[kind]

    def read(cell: Any) -> Any:
        try:
            if type(cell) is str:
                cell = cell.strip()
                return from_text(cell, spelled) if cell else None
            return None if cell is None or cell != cell else from_typed(cell, spelled)
        except BadCell:
            raise
        except (ValueError, ArithmeticError, RecursionError):
            if type(cell) is str and cell.lower() in MISSING:
                return None
            lacks_date = kind == "date and time" and _CLOCK_ALONE.match(str(cell))
            advice = "; if the date has its own column, give --map time=DATE+TIME" if lacks_date else ""
            raise BadCell(f"expected {_wanted(kind, spelled)}, found {shown(cell)}{advice}") from None

    return read


def column_reader(kind: Kind, spelled: str) -> Callable[[Sequence[Any]], list[Any]]:
    """Gives a BadCell in place of each value that cannot be read."""
    from_text, read_cell = _READERS[kind][0], cell_reader(kind, spelled)

    def value_or_fault(cell: Any) -> Any:
        try:
            return read_cell(cell)
        except BadCell as fault:
            return fault

    def read(cells: Sequence[Any]) -> list[Any]:
        # Most columns are all text, with none empty or wrong.
        with suppress(TypeError, ValueError, ArithmeticError, RecursionError):
            if all(texts := list(map(str.strip, cells))):
                return list(map(from_text, texts, repeat(spelled)))
        return list(map(value_or_fault, cells))

    return read


def _wanted(kind: Kind, spelled: str) -> str:
    match kind:
        case "number":
            return f"a number such as 1234{spelled}56"
        case "date":
            return f"a date such as {_ORDERS[spelled]}"
        case "date and time":
            return f"a date and time such as {_ORDERS[spelled]} 23:59:00"
        case "boolean":
            return "true or false, yes or no, 1 or 0"
        case "json":
            return "JSON"
    return "text"


def _string(text: str, spelled: str) -> str:
    if text in _SPREADSHEET_ERRORS or (spelled == AS_FLOATS and text.lower() in MISSING):
        raise ValueError
    if spelled == AS_FLOATS:
        return text[: -len(".0")]
    if "E+" in text and _ROUNDED_BY_SPREADSHEET.fullmatch(text):
        raise _digits_lost(text)
    return text


def _typed_string(cell: object, _: str) -> str:
    match cell:
        case bool():
            return str(cell).lower()
        case float() if abs(cell) >= 10**_SPREADSHEET_DIGITS_MAX:
            raise _digits_lost(cell)
        case float() | Decimal():
            number = _typed_number(cell, ".")
            return str(int(number)) if number == int(number) else str(number)
        case date() | time():
            return cell.isoformat()
        case list() | dict() | bytes():
            raise ValueError
    return str(cell)


def _digits_lost(cell: object) -> BadCell:
    # Two cards that were rounded to the same number would become one card.
    return BadCell(f"{shown(cell)} is a long number that has lost its last digits; export this column as text")


def _typed_number(cell: object, _: str) -> int | Decimal:
    match cell:
        case int():
            return int(cell)
        case float() if math.isfinite(cell):
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else Decimal(repr(cell))
        case Decimal() if abs(cell.adjusted()) < 1000:
            return cell
    raise ValueError


def _boolean(cell: object, _: str) -> bool:
    if (value := _BOOLEANS.get(str(cell).lower())) is None:
        raise ValueError
    return value


def _moment(cell: object, order: str) -> datetime:
    match cell:
        case str():
            return read_moment(cell, order)
        case datetime():
            return cell
        case date():
            return datetime.combine(cell, time())
    text = str(_typed_number(cell, "."))
    if len(text.partition(".")[0]) < len("20241231"):
        # Days or seconds since some start, or a date without its century: nothing says which.
        raise ValueError
    return read_moment(text, "ymd")


def _date(cell: object, order: str) -> date:
    moment = _moment(cell, order)
    if moment.time() != time():
        raise ValueError
    return moment.date()


def _json_or_text(text: str, _: str) -> object:
    try:
        return decode_json(text)
    except ValueError:
        return None if text.lower() in MISSING else text


def _as_it_is(cell: object, _: str) -> object:
    match cell:
        case float():
            return _typed_number(cell, ".") if math.isfinite(cell) else str(cell)
        case list() | tuple():
            return [None if item != item else _as_it_is(item, _) for item in cell]
        case dict():
            return {str(key): None if item != item else _as_it_is(item, _) for key, item in cell.items()}
        case bytes():
            return cell.hex()
        case None | str() | int() | Decimal() | date():
            return cell
    return str(cell)


_READERS: dict[Kind, tuple[Callable[[str, str], Any], Callable[[object, str], Any]]] = {
    "string": (_string, _typed_string),
    "number": (read_number, _typed_number),
    "boolean": (_boolean, _boolean),
    "date": (_date, _date),
    "date and time": (read_moment, _moment),
    "json": (lambda text, _: decode_json(text), _as_it_is),
    "json or text": (_json_or_text, _as_it_is),
    "any": (lambda text, _: text, _as_it_is),
}


def apparent_kind(cell: object) -> Kind | None:
    """What a cell looks like on its own; None if it is empty."""
    match cell:
        case str():
            text = cell.strip()
            return _number_like(number_shape(text[:100])) or _word_like(text[:100])
        case None:
            return None
        case bool():
            return "boolean"
        case int() | float() | Decimal():
            return "number"
        case datetime():
            return "date and time"
        case date():
            return "date"
        case list() | dict():
            return "json"
    return "string"


@lru_cache(maxsize=65536)
def _number_like(shape: str) -> Kind | None:
    for mark in ".,":
        with suppress(ValueError):
            read_number(shape, mark)
            # Leading zeros make it a code.
            return "string" if re.match(r"0\d", shape) else "number"
    return None


@lru_cache(maxsize=4096)
def _word_like(text: str) -> Kind | None:
    if text.lower() in MISSING:
        return None
    if text.lower() in ("true", "false"):
        return "boolean"
    for order in _ORDERS:
        with suppress(ValueError):
            read_moment(text, order)
            return "date" if day_part(text) == text else "date and time"
    return "string"
