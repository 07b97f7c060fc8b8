"""Small sheets that are read whole, each cell with its address."""

import io
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from bpmn.errors import TooLarge
from orchestrator.tables.delimited import SEPARATORS, split_records
from orchestrator.tables.merges import Merge, opendocument_merges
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
    """Every visible worksheet. CSV needs a row whose filled cells make a header, as that tells the separator."""
    if content.startswith(WORKBOOK_STARTS):
        return [sheet for sheet in worksheets(content, unpacked_bytes_max) if sheet.rows]
    return [sheet] if (sheet := text(content, is_header)) else []


def worksheets(content: bytes, unpacked_bytes_max: int) -> list[Sheet]:
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > unpacked_bytes_max:
                    raise TooLarge(f"it unpacks to more than {unpacked_bytes_max:,} bytes")
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            try:
                sheets = filled_sheets(workbook, with_merges=True)
                return [worksheet(each, each.merged_cell_ranges or ()) for each in sheets]
            except MergedCellsNotSupported:  # OpenDocument
                merges = opendocument_merges(content)
                return [worksheet(each, merges.get(each.name, ())) for each in filled_sheets(workbook)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableTable(f"it cannot be read as a workbook ({error}); save it again as .xlsx") from None


def worksheet(sheet: CalamineSheet, merges: Iterable[Merge]) -> Sheet:
    """A value that is merged across columns counts in each. One that begins its row is a label or a heading."""
    rows = filled((cells for _, cells in rows_of(sheet)), (sheet.start or (0, 0))[1])
    width = max(map(max, rows.values()), default=0)
    starts = {at: min(row) for at, row in rows.items()}
    for (top, left), (_, right) in merges:
        if left + 1 in (row := rows.get(top + 1, {})) and left + 1 > starts[top + 1]:
            row |= dict.fromkeys(range(left + 2, min(right + 1, width) + 1), row[left + 1])
    return Sheet(sheet.name, rows)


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
