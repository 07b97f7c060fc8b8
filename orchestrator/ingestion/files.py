"""Opening a file of events: a table, or documents in XML or JSON, of which each becomes a row."""

import gzip
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from django.conf import settings

from bpmn.errors import Rejection, TooLarge
from orchestrator.documents.xml_documents import XmlDocuments
from orchestrator.documents.xml_elements import looks_like_xml
from orchestrator.ingestion.layout import named_type
from orchestrator.rules import EventType
from orchestrator.tables import BadRow, Spelling, Table, UnreadableTable, name_key, open_table
from orchestrator.tables.cells import decode_json
from orchestrator.tables.records import COLUMNS_MAX, Record, Source
from orchestrator.tables.text import read_lines

START_BYTES = 4096
LAID_OUT_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*\{|\{\s*\n)")
Numbered = Iterable[tuple[int, dict[str, Any]]]


def open_events(
    path: Path,
    spelling: Spelling,
    types: Mapping[str, EventType],
    type_name: str | None = None,
    mapped: Collection[str] = (),
) -> Table:
    try:
        with opened(path) as file:
            start = file.read(START_BYTES)
    except (OSError, EOFError, zlib.error):
        # The table's reader has the words for each of these.
        return open_table(path, spelling)
    if looks_like_xml(start) and types:
        chosen = named_type(type_name or "", types)
        sendable = {chosen.name: chosen} if chosen else {n: known for n, known in types.items() if not known.is_derived}
        encoding = None if spelling.encoding == Spelling().encoding else spelling.encoding
        return as_table(path, spelling, lambda: XmlDocuments(partial(opened, path), sendable, encoding, mapped))
    is_json = ".json" in map(str.lower, path.suffixes) or LAID_OUT_JSON.match(start)
    if is_json and (objects := whole_json(path, spelling.encoding)):
        return as_table(path, spelling, lambda: list(enumerate(out_of_envelope(objects, types), 1)))
    return open_table(path, spelling)


def opened(path: Path) -> IO[bytes]:
    if not path.is_file():
        raise FileNotFoundError
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


def whole_json(path: Path, encoding: str) -> list[dict[str, Any]] | None:
    """One object or a list of them, however it is laid out. None for anything else, which may be JSON Lines."""
    lines, size = [], 0
    for line in read_lines(path, encoding):
        lines.append(line)
        if (size := size + len(line)) > settings.LIMITS.upload_bytes:
            if lines[0].lstrip().startswith("["):
                settings.LIMITS.check("upload_bytes", size, f"{path}, a JSON list and not JSON Lines,")
            return None
    try:
        value = decode_json("".join(lines))
    except (ValueError, ArithmeticError, RecursionError) as error:
        has_whole_lines = any(line.startswith("{") and line.endswith("}") for line in map(str.strip, lines))
        if "".join(lines).lstrip().startswith("[") or not has_whole_lines:
            raise UnreadableTable(f"{path} is not valid JSON: {error}") from None
        return None
    objects = value if isinstance(value, list) else [value]
    return objects if all(isinstance(each, dict) for each in objects) else None


def out_of_envelope(objects: list[dict[str, Any]], types: Mapping[str, EventType]) -> list[dict[str, Any]]:
    """An API's answer, such as {"count": 2, "items": [...]}, is no event itself, but has one list of them."""

    def is_event(found: object) -> bool:
        names = set(map(name_key, found)) if isinstance(found, dict) else set()
        needs = ({name_key(name) for name, field in of.fields.items() if field.required} for of in types.values())
        return any(needed and needed <= names for needed in needs)

    if len(objects) > 1 or "time" in objects[0] or is_event(objects[0]):
        return objects
    lists = [of for of in objects[0].values() if isinstance(of, list) and of and is_event(of[0])]
    return lists[0] if len(lists) == 1 and all(isinstance(each, dict) for each in lists[0]) else objects


def as_table(path: Path, spelling: Spelling, find: Callable[[], Numbered]) -> Table:
    names: dict[str, None] = {}
    try:
        documents = find()
        for _, fields in documents:
            names |= dict.fromkeys(fields)
            if len(names) > COLUMNS_MAX:
                raise TooLarge(f"it has more than {COLUMNS_MAX:,} different fields")
    except (Rejection, OSError, EOFError, zlib.error) as error:
        raise UnreadableTable(f"{path}: {error}") from None

    def records() -> Iterator[Record | BadRow]:
        return ((line, list(map(fields.get, names))) for line, fields in documents)

    return Table(str(path), Source(list(names), records), spelling)
