"""The row of totals that people put under a table, which would otherwise pass for data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from orchestrator.tables.cells import apparent_kind
from orchestrator.tables.records import BadRow, Record, shown

FOOTER_ROWS_MAX = 10
_LABEL = re.compile(
    r"(grand |sub-?)?(total[es]?|totaal|sum|summe|gesamt|gesamtsumme|average)( ?\(.*\))? ?:?", re.IGNORECASE
)


def refusing_footer(chunks: Iterable[list[Record | BadRow]], top: Sequence[Record]) -> Iterator[list[Record | BadRow]]:
    """The totals, and any notes under them, become bad rows: this is a guess, so they must not just vanish."""
    last: list[Record | BadRow] = []
    for chunk in chunks:
        last += chunk
        yield last[:-FOOTER_ROWS_MAX]
        del last[:-FOOTER_ROWS_MAX]
    start, label = _find_footer([record for record in last if not isinstance(record, BadRow)], top)
    for record in last:
        if label and not isinstance(record, BadRow) and record[0] >= start:
            yield [BadRow(record[0], None, f"the footer that begins with {shown(label)} is not data; remove it")]
        else:
            yield [record]


def _find_footer(last: Sequence[Record], top: Sequence[Record]) -> tuple[int, str | None]:
    """The footer's first line and its label, if there is one."""
    start, label = 0, None
    for line, cells in reversed(last):
        filled = [cell for cell in cells if apparent_kind(cell)]
        if _are_totals(filled):
            start, label = line, filled[0]
        elif len(filled) > 1:
            break
    # Total is also the name of a merchant.
    is_a_value = any(label in cells for line, cells in top if line < start)
    return start, None if is_a_value else label


def _are_totals(filled: Sequence[Any]) -> bool:
    if len(filled) < 2 or not _LABEL.fullmatch(str(filled[0]).strip()):
        return False
    return all(apparent_kind(cell) == "number" for cell in filled[1:])
