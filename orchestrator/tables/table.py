"""A file opened as a table."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from orchestrator.tables.cells import AS_FLOATS, Kind, apparent_kind, cell_reader, column_reader
from orchestrator.tables.chunk import Chunk
from orchestrator.tables.delimited import open_delimited
from orchestrator.tables.joining import with_joined
from orchestrator.tables.json_lines import open_json_lines
from orchestrator.tables.records import BadRow, Row, Source, UnreadableTable, chunks, name_key
from orchestrator.tables.spelling import Spelling, codes_saved_as_floats, decide
from orchestrator.tables.text import read_lines
from orchestrator.tables.workbook import WORKBOOK_STARTS, open_workbook

# A column of numbers with a few typing errors is still one of numbers, and the errors are bad rows.
GUESS_SHARE_MIN = 0.95
_AS_FOUND = Spelling()


class Table:
    """Holds no rows and no open file: each reading streams the file from its start."""

    def __init__(self, name: str, source: Source, spelling: Spelling) -> None:
        self.name = name
        self.columns = source.columns
        self.header_line = source.header_line
        self._source = source
        self._spelling = spelling

    def find(self, name: str) -> str | None:
        """The column with this name, whatever its letter case, spaces, hyphens and underscores."""
        key = name_key(name)
        found = [name] if name in self.columns else [column for column in self.columns if name_key(column) == key]
        if len(found) == 1:
            found += [column for column in self.columns if column.startswith(f"{found[0]} (column ")]
        if len(found) > 1:
            raise UnreadableTable(f"{self.name} has several columns for {name}: {', '.join(found)}. Rename one.")
        return found[0] if found else None

    def join(self, day_column: str, clock_column: str) -> str:
        """The name under which `read` gives a column of dates and one of times of day as one."""
        name = f"{day_column}+{clock_column}"
        self._source = with_joined(self._source, name, day_column, clock_column)
        return name

    def read(self, kinds: Mapping[str, Kind]) -> Iterator[Row | BadRow]:
        return chain.from_iterable(chunk.rows() for chunk in self.read_chunks(kinds))

    def read_chunks(self, kinds: Mapping[str, Kind]) -> Iterator[Chunk]:
        """The values of these columns. An ambiguous spelling is refused at once, before the first row."""
        if missing := [column for column in kinds if column not in self._source.places]:
            raise UnreadableTable(f"{self.name} has no column {missing[0]}; found {', '.join(self.columns)}")
        spelled = decide(self.name, self._source, kinds, self._spelling)
        strings = [column for column, kind in kinds.items() if kind == "string"]
        return self._chunks(kinds, spelled | dict.fromkeys(codes_saved_as_floats(self._source, strings), AS_FLOATS))

    def readers(self, kinds: Mapping[str, Kind]) -> dict[str, Callable[[Any], Any]]:
        """For single cells of these columns of numbers or dates. Each raises BadCell."""
        spelled = decide(self.name, self._source, kinds, self._spelling)
        return {column: cell_reader(kind, spelled[column]) for column, kind in kinds.items()}

    def _chunks(self, kinds: Mapping[str, Kind], spelled: Mapping[str, str]) -> Iterator[Chunk]:
        readers = [
            (column, itemgetter(self._source.places[column]), column_reader(kind, spelled.get(column, "")))
            for column, kind in kinds.items()
        ]
        for records in chunks(self._source.records()):
            whole = [record for record in records if not isinstance(record, BadRow)]
            lines, cells = zip(*whole, strict=True) if whole else ((), ())
            columns = {column: read(list(map(cell_in, cells))) for column, cell_in, read in readers}
            yield Chunk(
                lines, columns, [r for r in records if isinstance(r, BadRow)] if len(whole) < len(records) else []
            )

    def guess_kinds(self) -> dict[str, Kind]:
        """The kind of each column, from all of its cells."""
        seen: Counter[tuple[int, Kind | None]] = Counter()
        for _, cells in self._source.whole_records():
            seen.update(enumerate(map(apparent_kind, cells)))
        counts: list[Counter[Kind]] = [Counter() for _ in self.columns]
        for (place, kind), count in seen.items():
            if kind:
                counts[place][kind] = count
        return dict(zip(self.columns, map(_prevailing, counts), strict=True))


def _prevailing(counts: Counter[Kind]) -> Kind:
    if "date and time" in counts:
        counts["date and time"] += counts.pop("date", 0)
    for kind, count in counts.items():
        if count >= GUESS_SHARE_MIN * counts.total():
            return kind
    return "string"


def open_table(path: Path | str, spelling: Spelling = _AS_FOUND) -> Table:
    """The file's contents tell its format: a workbook or a gzip file need not be named as one."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise UnreadableTable(f"{path} is not a file; a table is read more than once, so a pipe will not do")
        return Table(str(path), _open_source(path, spelling), spelling)
    except OSError as error:
        raise UnreadableTable(f"{path} cannot be read: {error.strerror or error}") from None


def _open_source(path: Path, spelling: Spelling) -> Source:
    with path.open("rb") as file:
        start = file.read(5)
    if start.startswith(WORKBOOK_STARTS):
        return open_workbook(path, spelling.sheet)
    if start == b"PAR1\x15":
        from orchestrator.tables.parquet import open_parquet  # DuckDB is slow to import

        return open_parquet(path)
    first_line = next(filter(str.strip, read_lines(path, spelling.encoding)), "")
    if re.match(r"\s*(\{|\[\s*(\{|$))", first_line) or {".jsonl", ".ndjson"} & set(path.suffixes):
        return open_json_lines(path, spelling.encoding)
    return open_delimited(path, spelling.encoding)
