"""A few hundred rows, held as columns, which are quicker to read and to check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import merge
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

from orchestrator.tables.cells import BadCell
from orchestrator.tables.records import BadRow, Row


@dataclass(frozen=True)
class Chunk:
    lines: Sequence[int]
    columns: dict[str, list[Any]]
    """A value for each line, or a BadCell."""
    broken: list[BadRow]
    """The lines among these that gave no cells."""

    @cached_property
    def is_clean(self) -> bool:
        return not self.broken and BadCell not in set(map(type, chain.from_iterable(self.columns.values())))

    def rows(self) -> Iterator[Row | BadRow]:
        by_row = zip(*self.columns.values(), strict=True) if self.columns else repeat(())
        rows = map(Row, self.lines, map(dict, map(zip, repeat(self.columns), by_row)))
        return rows if self.is_clean else iter(merge(map(_row_or_fault, rows), self.broken, key=attrgetter("line")))


def _row_or_fault(row: Row) -> Row | BadRow:
    faults = (BadRow(row.line, column, str(value)) for column, value in row.values.items() if type(value) is BadCell)
    return next(faults, row)
