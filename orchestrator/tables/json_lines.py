"""JSON Lines: one object on each line, whose keys are the columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bpmn.errors import TooLarge
from orchestrator.tables.cells import decode_json
from orchestrator.tables.records import COLUMNS_MAX, BadRow, Record, Source, UnreadableTable, shown
from orchestrator.tables.text import read_lines


def open_json_lines(path: Path, encoding: str) -> Source:
    keys: dict[str, object] = {}
    for item in _objects(path, encoding):
        if not isinstance(item, BadRow):
            keys |= dict.fromkeys(item[1])
            if len(keys) > COLUMNS_MAX:
                raise TooLarge(f"{path} has more than {COLUMNS_MAX:,} different keys")
    if not keys:
        raise UnreadableTable(f"{path} is not JSON Lines: expected one whole JSON object on each line")
    columns = list(keys)

    def records() -> Iterator[Record | BadRow]:
        for item in _objects(path, encoding):
            yield item if isinstance(item, BadRow) else (item[0], list(map(item[1].get, columns)))

    return Source(columns, records)


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]] | BadRow]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not (line := line.strip()):
            continue
        try:
            value = decode_json(line)
        except (ValueError, ArithmeticError, RecursionError) as error:
            yield BadRow(number, None, f"expected a JSON object, found {shown(line)} ({error})")
            continue
        if isinstance(value, dict):
            yield number, value
        else:
            yield BadRow(number, None, f"expected a JSON object, found {shown(line)}")
