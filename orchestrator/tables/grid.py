"""Finds the table in a grid of cells: under any titles, between any empty rows and columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from bpmn.errors import TooLarge
from orchestrator.tables.cells import apparent_kind
from orchestrator.tables.footer import refusing_footer
from orchestrator.tables.records import COLUMNS_MAX, BadRow, Record, Source, UnreadableTable, chunks, shown

TOP_ROWS = 100


def top_rows(grid: Iterable[Record | BadRow]) -> list[Record]:
    filled = (record for record in grid if not isinstance(record, BadRow) and width(record[1]))
    return list(islice(filled, TOP_ROWS))


def width(cells: Sequence[Any]) -> int:
    """How far the cells go, without the empty ones at the end."""
    end = len(cells)
    while end and _empty(cells[end - 1]):
        end -= 1
    return end


def count_names(cells: Sequence[Any]) -> int:
    return sum(apparent_kind(cell) == "string" for cell in cells)


def find_header(top: Sequence[Record]) -> Record:
    """Only rows that are narrower than the table, or mostly empty, are taken for titles: no data is passed over."""
    rows = [cells for _, cells in top]
    body = rows[len(rows) // 4 :]
    usual_width, usual_filled = _usual(map(width, body)), _usual(map(_count_filled, body))
    spanning = (
        at for at, row in enumerate(rows) if width(row) >= usual_width and 2 * _count_filled(row) > usual_filled
    )
    at = next(spanning, 0)
    if at and count_names(rows[at]) <= count_names(rows[at - 1]) and not _all_names(rows[at]):
        return top[at - 1]  # the data has more cells than its header
    if at + 2 < len(rows) and _all_names(rows[at + 1]) and width(rows[at]) < width(rows[at + 1]) <= len(rows[at + 2]):
        return top[at + 1]  # the data leaves its last columns empty, and so is no wider than the title
    return top[at]


def _all_names(cells: Sequence[Any]) -> bool:
    return count_names(cells) == _count_filled(cells)


def _usual(sizes: Iterable[int]) -> int:
    """The size of row that holds the most cells."""
    return max((size * count, size) for size, count in Counter(sizes).items())[1]


def grid_source(name: str, grid: Callable[[], Iterator[Record | BadRow]], implies_point: bool) -> Source:
    top = top_rows(grid())
    if not top:
        raise UnreadableTable(f"{name} is empty; expected a header and rows")
    header_line, header = find_header(top)
    if width(header) > COLUMNS_MAX:
        raise TooLarge(f"{name} has more than {COLUMNS_MAX:,} columns")
    columns = _column_names(header[: width(header)])

    def fitted(chunk: list[Record | BadRow]) -> list[Record | BadRow]:
        count = len(columns)
        kept: list[Record | BadRow] = []
        for record in chunk:
            if isinstance(record, BadRow):
                if record.line > header_line:
                    kept.append(record)
                continue
            line, cells = record
            # Files that were joined end to end repeat their header.
            if line <= header_line or cells == header:
                continue
            if len(cells) == count and type(cells[0]) is str and cells[0].strip():
                kept.append(record)
            elif used := width(cells):
                kept.append(record if used <= count <= len(cells) else _ragged(line, cells, columns))
        return kept

    def records() -> Iterator[Record | BadRow]:
        return chain.from_iterable(refusing_footer(map(fitted, chunks(grid())), first_rows))

    first_rows = [record for record in top if record[0] > header_line]
    return Source(columns, records, header_line, implies_point)


def _column_names(header: Sequence[Any]) -> list[str]:
    """A distinct name for each column, also where the header repeats one or has none."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        text = f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())
        name = text or f"column {number}"
        while name in names:
            name = f"{name} (column {number})"
        names[name] = None
    return list(names)


def _ragged(line: int, cells: Sequence[Any], columns: Sequence[str]) -> BadRow:
    if len(cells) < len(columns):
        return BadRow(line, columns[len(cells)], f"the row ends after {len(cells)} of {len(columns)} cells")
    used = width(cells)
    message = (
        f"the header ends here, at {len(columns)} cells, but the row has {used}, the last {shown(cells[used - 1])}"
    )
    return BadRow(line, columns[-1], message)


def _empty(cell: object) -> bool:
    return type(cell) is str and not cell.strip()


def _count_filled(cells: Sequence[Any]) -> int:
    return sum(not _empty(cell) for cell in cells)
