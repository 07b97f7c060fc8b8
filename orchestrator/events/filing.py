"""Entering logged documents in the index that lanes and pages read. All of it happens under the log's lock."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from django.db import connection

from orchestrator import clock
from orchestrator.database import insert_rows, look_up, query, transactional
from orchestrator.events import stored
from orchestrator.events.declared import event_types
from orchestrator.events.models import FiledType, Filing
from orchestrator.rules import Event, EventType
from orchestrator.rules.event_types import KEY_LENGTH_MAX
from orchestrator.rules.times import to_us

COLUMNS = (
    *("number", "position", "type", "version", "concerns", "reported_by", "is_derived"),
    *("first_day", "last_day", "phase", "published_by", "filed_us"),
)
# One step into the index for each, however many versions it has. They are counted only if the last is not filed yet.
LAST_VERSIONS = """
    SELECT last.document, coalesce(
        (SELECT version FROM orchestrator_filing WHERE position = last.position),
        (SELECT count(*) FROM orchestrator_event WHERE document = last.document AND position <= last.position)
    ) FROM (
        SELECT value AS document, (
            SELECT position FROM orchestrator_event WHERE (document, position) < (value, %s) AND document >= value
            ORDER BY document DESC, position DESC LIMIT 1
        ) AS position FROM {texts}(%s) LIMIT %s
    ) last WHERE last.position IS NOT NULL"""


class Unfiled(NamedTuple):
    type: EventType
    event: Event
    document: str | None
    published_by: str | None = None


def file(new: Sequence[Unfiled]) -> None:
    """They are in the log, in this order, and their types have headings."""
    if not new:
        return
    versions = last_versions({item.document for item in new if item.document}, new[0].event.position)
    [(last,)] = look_up("UPDATE orchestrator_log SET filed = filed + %s RETURNING filed", len(new))
    now_us, rows = to_us(clock.now()), []
    for number, (known, event, document, published_by) in enumerate(new, last - len(new) + 1):
        assert known.heading
        concerns, reported_by, period, phase = known.heading.header(event.fields, known.is_derived)
        version = 1
        if document:
            version = versions[document] = versions.get(document, 0) + 1
        # Only an event from before its type was a document can have a longer party than an index takes.
        other = reported_by[:KEY_LENGTH_MAX] if reported_by and reported_by != concerns else None
        parties = (concerns or "")[:KEY_LENGTH_MAX], other, known.is_derived
        days = (period.first.toordinal(), period.last.toordinal()) if period else (None, None)
        rows.append((number, event.position, event.type, version, *parties, *days, phase, published_by, now_us))
    insert_rows(Filing, COLUMNS, rows)


def last_versions(documents: Collection[str], before: int) -> dict[str, int]:
    sql = LAST_VERSIONS.format(texts="json_each" if connection.vendor == "sqlite" else "json_array_elements_text")
    listed = msgspec.json.encode(sorted(documents)).decode()
    return dict(look_up(sql, before, listed, len(documents))) if documents else {}


def document_types() -> dict[str, EventType]:
    return {name: known for name, known in event_types().items() if known.heading}


def file_earlier_events() -> bool:
    """One batch of those that were logged before their type became a document. Says whether there was work.

    They join the lanes at the end, so a reader who has passed their place in the log still gets them.
    """
    done = dict(query("SELECT type, position >= until FROM orchestrator_filedtype"))
    return not (all(done.values()) and done.keys() == document_types().keys()) and _file_earlier_events()


@transactional
def _file_earlier_events() -> bool:
    end, types = stored.lock_log().position, document_types()
    FiledType.objects.exclude(type__in=types).delete()
    for name, known in types.items():
        filed = FiledType.objects.filter(type=name).first()
        if filed is None:
            [(first,)] = query("SELECT min(position + 0) FROM orchestrator_event WHERE type = %s", name)
            filed = FiledType.objects.create(type=name, position=first - 1 if first else end, until=end)
        if filed.position < filed.until:
            after, filed.position = filed.position, min(filed.position + stored.CHUNK, filed.until)
            sql = """SELECT position, document FROM orchestrator_event e WHERE position > %s AND position <= %s
                     AND NOT EXISTS (SELECT 1 FROM orchestrator_filing f WHERE f.position = e.position)"""
            missing = dict(query(sql, after, filed.position))
            events = (event for event, _ in stored.between(after, filed.position, [name]))
            file([Unfiled(known, event, missing[event.position]) for event in events if event.position in missing])
            filed.save()
            break
    return True
