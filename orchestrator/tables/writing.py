"""CSV for people to open in a spreadsheet, which would run any text that looks like a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from bpmn.feel import Value, to_text

# Spreadsheets skip leading blanks, and East Asian ones take the full-width signs too.
FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Where the locale's separator is not the comma, what follows one of these begins a cell.
INNER_FORMULA = re.compile(r"(?<=[;\t\r\n])(?=[\s\"]{0,64}[=+\-@])")


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """With a byte order mark, without which Excel misreads UTF-8."""
    yield "\ufeff"
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(cell, row))
        yield line.getvalue()


def cell(content: Value) -> str:
    """Numbers stay numbers, also negative ones. Text that could be a formula gets an apostrophe."""
    if isinstance(content, float):
        return repr(content)
    text = str(content) if isinstance(content, str) else to_text(content)
    if not isinstance(content, str | list | dict):
        return text
    text = INNER_FORMULA.sub("'", text)
    return f"'{text}" if FORMULA.match(text) else text
