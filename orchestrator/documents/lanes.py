"""Lanes: published versions in the order of their filing, a page at a time.

A cursor is a filing's number. Numbers are given out under the log's lock, which is held until the commit, so all up to
the log's `filed` can be seen and nothing will ever be added among them. A page reads that first, and stays within it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from bpmn.errors import Conflict, NotFound, Rejection
from orchestrator.database import look_up
from orchestrator.documents import versions
from orchestrator.documents.rights import Reader
from orchestrator.documents.versions import JOINED, Version
from orchestrator.rules.document import unknown
from orchestrator.rules.headings import Lane

PAGE_ENTRIES, PAGE_ENTRIES_MAX = 100, 1000
PAGE_BYTES_MAX = 8_000_000
CURSOR_MAX = 2**62
SIDES = ("concerns", "reported_by")


@dataclass(frozen=True)
class Page:
    entries: list[Version]
    """In the order of reading."""
    cursor: int
    """Where to go on in that direction."""
    has_more: bool
    end: int
    """Of all lanes, when the page was read."""


def last_cursor() -> int:
    return next((int(filed) for (filed,) in look_up("SELECT filed FROM orchestrator_log")), 0)


def lane_for(reader: Reader, type_name: str | None, party: str | None) -> Lane:
    """A party's lanes hold its own documents, whether or not it says so."""
    if "\0" in f"{type_name}{party}":
        raise Rejection("a type or a party holds no NUL character")
    if reader.party is not None and party and party != reader.party:
        raise NotFound(f"there is no such lane for {reader.party}, who reads only its own documents")
    if type_name and type_name not in reader.document_types:
        raise NotFound(unknown("type of document", type_name, reader.document_types))
    return Lane(type_name or None, reader.party or party or None)


def newer(reader: Reader, lane: Lane, after: int = 0, limit: int = PAGE_ENTRIES) -> Page:
    end = last_cursor()
    if after > end:
        raise Conflict(
            f"the cursor {after} is past the log's end, {end}; it is of another log, or of a lost part of it"
        )
    cursors, has_more = within_size(cursors_between(reader, lane, after, end, limit + 1, "ASC"), limit)
    return Page(entries_at(reader, cursors), cursors[-1] if has_more else end, has_more, end)


def older(reader: Reader, lane: Lane, before: int | None = None, limit: int = PAGE_ENTRIES) -> Page:
    end = last_cursor()
    last = end if before is None else min(before - 1, end)
    cursors, has_more = within_size(cursors_between(reader, lane, 0, last, limit + 1, "DESC"), limit)
    return Page(entries_at(reader, cursors), cursors[-1] if has_more else 0, has_more, end)


def entries_at(reader: Reader, cursors: list[int]) -> list[Version]:
    return versions.read(reader, versions.at_cursors(reader, cursors)) if cursors else []


def cursors_between(reader: Reader, lane: Lane, after: int, last: int, limit: int, order: str) -> list[int]:
    """Each stretch of an index is asked by comparing whole rows, which no other index can answer."""
    found: list[int] = []
    for columns, prefix in stretches(reader, lane):
        names = (*columns, "number")
        row, marks, by = ", ".join(names), ", ".join("%s" for _ in names), ", ".join(f"{n} {order}" for n in names)
        where = f"({row}) > ({marks}) AND ({row}) <= ({marks}) AND {names[0]} IS NOT NULL"
        sql = f"SELECT number FROM orchestrator_filing WHERE {where} ORDER BY {by} LIMIT %s"
        found += [number for (number,) in look_up(sql, *prefix, after, *prefix, last, limit)]
    return sorted(found, reverse=order == "DESC")[:limit]


def stretches(reader: Reader, lane: Lane) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    if lane.party is None:
        yield (("type",), (lane.type,)) if lane.type else ((), ())
        return
    for side in SIDES:
        for name in [lane.type] if lane.type else types_on(side, lane.party):
            if reader.reads_type(name):
                yield (side, "type"), (lane.party, name)


def types_on(side: str, party: str) -> Iterator[str]:
    """Hops from one to the next in the index."""
    name = ""
    sql = f"SELECT type FROM orchestrator_filing WHERE {side} = %s AND type > %s ORDER BY type LIMIT 1"
    while rows := look_up(sql, party, name):
        yield (name := rows[0][0])


def types_of(reader: Reader, party: str) -> list[str]:
    return sorted(filter(reader.reads_type, {name for side in SIDES for name in types_on(side, party)}))


def within_size(cursors: list[int], limit: int) -> tuple[list[int], bool]:
    """At least one, and whether any is left over."""
    sql = f"SELECT f.number, octet_length(e.fields) FROM {JOINED} WHERE f.number = ANY(%s)"
    sizes, total = dict(look_up(sql, cursors)) if cursors else {}, 0
    for taken, cursor in enumerate(cursors):
        total += sizes.get(cursor, 0)
        if taken == limit or (taken and total > PAGE_BYTES_MAX):
            return cursors[:taken], True
    return cursors, False
