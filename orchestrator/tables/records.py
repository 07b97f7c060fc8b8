"""What every file format is reduced to, and what a reader of a table gets."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar
from unicodedata import normalize

from msgspec import Struct

from bpmn.errors import Rejection

T = TypeVar("T")

COLUMNS_MAX = 16_384
ROWS_PER_CHUNK = 256
SHOWN_CHARACTERS_MAX = 60


class UnreadableTable(Rejection):
    """The file as a whole cannot be read as a table."""


class Row(Struct, frozen=True):
    line: int
    values: dict[str, Any]


class BadRow(Struct, frozen=True):
    """A row that cannot be used. `column` is None when the fault is not in one cell."""

    line: int
    column: str | None
    message: str

    def __str__(self) -> str:
        place = f"line {self.line}" if self.column is None else f"line {self.line}, column {self.column}"
        return f"{place}: {self.message}"


# A line number and its raw cells: text, or the typed values of a format that has them.
Record = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Source:
    """`records` starts again at each call, and gives a cell for every column."""

    columns: list[str]
    records: Callable[[], Iterator[Record | BadRow]]
    header_line: int | None = None
    # Whether the format itself says that 1.234 has a decimal point.
    implies_point: bool = True

    @cached_property
    def places(self) -> dict[str, int]:
        return {column: place for place, column in enumerate(self.columns)}

    def whole_records(self) -> Iterator[Record]:
        return (record for record in self.records() if not isinstance(record, BadRow))


def chunks(items: Iterable[T], size: int = ROWS_PER_CHUNK) -> Iterator[list[T]]:
    """A test that a built-in makes of a whole chunk costs a tenth of a loop over its rows."""
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def name_key(name: str) -> str:
    """What is left of a name without its letter case, hyphens, underscores and spaces, seen or unseen."""
    return re.sub(r"[\s\u200b\ufeff_-]+", "", normalize("NFC", name)).casefold()


def shown(cell: object) -> str:
    """A cell for a message: short, and with no character that a terminal would act on."""
    text = str(cell)
    return repr(text if len(text) <= SHOWN_CHARACTERS_MAX else text[:SHOWN_CHARACTERS_MAX] + "...")
