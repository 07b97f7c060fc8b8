"""CSV, with commas, semicolons, tabs or bars between its cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from orchestrator.tables.grid import TOP_ROWS, count_names, find_header, grid_source, top_rows, width
from orchestrator.tables.records import BadRow, Record, Source, chunks
from orchestrator.tables.text import read_lines

SEPARATORS = ",;\t|"
ROW_LINES_MAX = 1000
# For a single column, in which a comma is part of the value.
NO_SEPARATOR = "\x1f"


def open_delimited(path: Path, encoding: str) -> Source:
    top = list(islice(filter(str.strip, read_lines(path, encoding)), TOP_ROWS))
    fits = {separator: _fit(top, separator) for separator in SEPARATORS}
    separator = max(fits, key=fits.__getitem__) if any(fits.values()) else NO_SEPARATOR
    # Those who write decimal commas do not separate cells with commas.
    return grid_source(str(path), lambda: split_records(read_lines(path, encoding), separator), separator == ",")


def _fit(lines: Sequence[str], separator: str) -> int:
    """How well the lines make a table if they are split at `separator`: more names over more rows is better."""
    top = top_rows(split_records(iter(lines), separator))
    if not top:
        return 0
    line, header = find_header(top)
    if (columns := width(header)) < 2:
        return 0
    rows = sum(at >= line and width(cells) <= columns <= len(cells) for at, cells in top)
    # A comma may be part of a name, but a semicolon or a tab that is left over means that the split is wrong.
    return 1 if any(";" in cell or "\t" in cell for cell in header) else rows * (1 + count_names(header))


def split_records(lines: Iterator[str], separator: str) -> Iterator[Record | BadRow]:
    return chain.from_iterable(_split_chunks(lines, separator))


def _split_chunks(lines: Iterator[str], separator: str) -> Iterator[Iterable[Record | BadRow]]:
    """A quote that is never closed spoils only its own line: the lines that it swallowed are read again."""
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=True)
    taken: list[str] = []
    waiting: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(lines, ""):
            taken.append(line)
            if len(taken) > ROW_LINES_MAX:
                raise csv.Error
            yield line

    number = 1
    for chunk in chunks(lines):
        with suppress(csv.Error):
            if len(rows := list(split(chunk))) == len(chunk):
                yield enumerate(rows, number)
                number += len(rows)
                continue
        waiting.extend(chunk)
        while waiting:
            try:
                yield [(number, next(split(feed())))]
                number += len(taken)
            except csv.Error:
                yield [_split_leniently(number, taken[0], separator)]
                waiting.extendleft(reversed(taken[1:]))
                number += 1
            taken.clear()


def _split_leniently(number: int, line: str, separator: str) -> Record | BadRow:
    if line.count('"') % 2:
        return BadRow(number, None, 'a quote (") opens a cell and is not closed')
    try:
        return number, next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return BadRow(number, None, f"a cell has more than {csv.field_size_limit():,} characters")
