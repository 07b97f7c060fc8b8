"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from bpmn.errors import TooLarge
from orchestrator.tables.grid import grid_source
from orchestrator.tables.records import Record, Source, UnreadableTable, name_key

# A sheet is read whole, so it cannot be as large as a file that is streamed.
UNPACKED_MB_MAX = 500
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_workbook(path: Path, sheet_name: str | None) -> Source:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _named_sheet(path, workbook, sheet_name) if sheet_name else _only_table(path, workbook)
    except (CalamineError, zipfile.BadZipFile) as error:
        advice = "unpack it, and give the files in it" if path.suffix.lower() == ".zip" else "save it again as .xlsx"
        raise UnreadableTable(f"{path} cannot be read as a workbook ({error}); {advice}") from None
    return grid_source(str(path), lambda: rows_of(sheet), implies_point=False)


def rows_of(sheet: CalamineSheet) -> Iterator[Record]:
    if sheet.height:
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for number, cells in enumerate(rows, 1):
            yield number, [cell.value if isinstance(cell, CellError) else cell for cell in cells]


def _check_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > UNPACKED_MB_MAX * 10**6:
                raise TooLarge(f"{path} unpacks to more than {UNPACKED_MB_MAX} MB; save it as CSV")


def _named_sheet(path: Path, workbook: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for name in workbook.sheet_names:
        if name_key(name) == name_key(wanted):
            return workbook.get_sheet_by_name(name, load_merged_cells=False)
    raise UnreadableTable(f"{path} has no sheet {wanted!r}; its sheets are {', '.join(workbook.sheet_names)}")


def filled_sheets(workbook: CalamineWorkbook, with_merges: bool = False) -> list[CalamineSheet]:
    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=with_merges)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    return [sheet for sheet in sheets if sheet.height]


def _only_table(path: Path, workbook: CalamineWorkbook) -> CalamineSheet:
    """The sheet with the table, beside any that are empty, hidden or hold a note."""
    filled = filled_sheets(workbook)
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if not tables:
        raise UnreadableTable(f"{path} is empty; expected a header and rows")
    if len(tables) > 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        raise UnreadableTable(f"{path} has tables on several sheets: {names}. Choose one with --sheet NAME.")
    return tables[0]
