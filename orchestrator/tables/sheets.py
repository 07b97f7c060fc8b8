"""Small sheets that are read whole, each cell with its address."""

import io
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from bpmn.errors import TooLarge
from orchestrator.tables.delimited import SEPARATORS, split_records
from orchestrator.tables.records import BadRow, UnreadableTable
from orchestrator.tables.workbook import WORKBOOK_STARTS, filled_sheets, rows_of

Rows = dict[int, dict[int, Any]]
"""The filled cells, by row and column, both from 1."""


@dataclass(frozen=True)
class Sheet:
    name: str
    """Of the worksheet; empty for CSV."""
    rows: Rows
    separator: str = ""

    def address(self, row: int, column: int) -> str:
        letters = ""
        while column:
            column, letter = divmod(column - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{self.name}!{letters}{row}" if self.name else f"{letters}{row}"


def read_sheets(content: bytes, is_header: Callable[[list[Any]], bool], unpacked_bytes_max: int) -> list[Sheet]:
    """Those with a row whose filled cells make a header. For CSV, that also tells the separator."""
    read = (
        worksheets(content, unpacked_bytes_max) if content.startswith(WORKBOOK_STARTS) else [text(content, is_header)]
    )
    return [sheet for sheet in read if sheet and any(is_header(list(row.values())) for row in sheet.rows.values())]


def worksheets(content: bytes, unpacked_bytes_max: int) -> Sequence[Sheet | None]:
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > unpacked_bytes_max:
                    raise TooLarge(f"it unpacks to more than {unpacked_bytes_max:,} bytes")
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            return [
                Sheet(sheet.name, filled((cells for _, cells in rows_of(sheet)), (sheet.start or (0, 0))[1]))
                for sheet in filled_sheets(workbook)
            ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableTable(f"it cannot be read as a workbook ({error}); save it again as .xlsx") from None


def text(content: bytes, is_header: Callable[[list[Any]], bool]) -> Sheet | None:
    try:
        decoded = content.decode("utf-8-sig")
    except UnicodeError:
        raise UnreadableTable('it is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from None
    for separator in SEPARATORS:
        records = list(split_records(io.StringIO(decoded, newline=""), separator))
        rows = filled([] if isinstance(record, BadRow) else record[1] for record in records)
        if any(is_header(list(row.values())) for row in rows.values()):
            if bad := [record for record in records if isinstance(record, BadRow)]:
                raise UnreadableTable(str(bad[0]))
            return Sheet("", rows, separator)
    return None


def filled(rows: Iterable[Sequence[Any]], columns_before: int = 0) -> Rows:
    stripped = ((cell.strip() if isinstance(cell, str) else cell for cell in row) for row in rows)
    numbered = ({at: cell for at, cell in enumerate(row, columns_before + 1) if cell != ""} for row in stripped)
    return {at: row for at, row in enumerate(numbered, 1) if row}
