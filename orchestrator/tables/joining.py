"""A date in one column and its time of day in another, read as one."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from orchestrator.tables.dates import day_part
from orchestrator.tables.records import BadRow, Record, Source


def with_joined(source: Source, name: str, day_column: str, clock_column: str) -> Source:
    day, clock, count = source.places[day_column], source.places[clock_column], len(source.columns)

    def records() -> Iterator[Record | BadRow]:
        for record in source.records():
            if isinstance(record, BadRow):
                yield record
            else:
                line, cells = record
                yield line, [*cells[:count], f"{day_part(_text(cells[day]))} {_clock(cells[clock])}"]

    return replace(source, columns=[*source.columns, name], records=records)


def _clock(cell: object) -> str:
    # A workbook may keep a time of day on a made-up date.
    return _text(cell.timetz() if isinstance(cell, datetime) else cell)


def _text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()
