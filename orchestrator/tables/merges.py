"""The merged cells of an OpenDocument workbook, which calamine does not report."""

import io
import zipfile
from collections.abc import Iterable, Iterator

from lxml import etree

from bpmn.xml import parse_xml

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of its first and its last cell, from 0."""


def opendocument_merges(content: bytes) -> dict[str, list[Merge]]:
    """By worksheet, those that span columns and hold something."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        root = parse_xml("content.xml", archive.read("content.xml"))
    return {table.get(f"{TABLE}name", ""): list(merges_in(table)) for table in root.iter(f"{TABLE}table")}


def merges_in(table: etree._Element) -> Iterator[Merge]:
    for row, tops in placed(table.iter(f"{TABLE}table-row"), "rows"):
        for cell, lefts in placed(row.iterchildren(f"{TABLE}table-cell", f"{TABLE}covered-table-cell"), "columns"):
            width = number(cell, "columns-spanned")
            if width > 1 and any(name.endswith("}value-type") for name in map(str, cell.attrib)):
                yield from (((top, left), (top, left + width - 1)) for top in tops for left in lefts)


def placed(parts: Iterable[etree._Element], what: str) -> Iterator[tuple[etree._Element, range]]:
    """Like rows, or like cells, are saved as one that is repeated."""
    places = range(0)
    for part in parts:
        places = range(places.stop, places.stop + number(part, f"{what}-repeated"))
        yield part, places


def number(part: etree._Element, what: str) -> int:
    text = part.get(f"{TABLE}number-{what}", "")
    return int(text) if text.isdecimal() and len(text) < 10 else 1
