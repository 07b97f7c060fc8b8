"""The log's SQL."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from bpmn.feel import loads
from orchestrator.database import look_up, query
from orchestrator.database.statements import database
from orchestrator.events.models import Log
from orchestrator.rules import Event
from orchestrator.rules.times import DAY_US

CHUNK = 5000
COLUMNS = "e.type, e.event_id, e.time_us, e.fields, e.position"
# The event's document, but only if that has other versions too, which is rare.
REVISED = """CASE WHEN e.document IS NOT NULL AND EXISTS (
    SELECT 1 FROM orchestrator_event v WHERE v.document = e.document AND v.position <> e.position
) THEN e.document END"""
KEYS = "SELECT position FROM orchestrator_key WHERE day = {} AND digest = {} AND time_us >= %s AND position <= %s"
KEYED = KEYS.format("ANY(%s)", "ANY(%s)")
# Given two lists, PostgreSQL may go into the index by the first alone, and read every key of those days.
KEYED_BY_PAIRS = f"""SELECT position FROM unnest(%s::int[]) one_day, unnest(%s::bigint[]) one_digest,
    LATERAL ({KEYS.format("one_day", "one_digest")} OFFSET 0) found"""

# An event, and its document if that has several versions.
Entry = tuple[Event, str | None]


def lock_log() -> Log:
    for position, stamp, filed in look_up(
        "SELECT position, stamp, filed FROM orchestrator_log WHERE id = 1 FOR UPDATE"
    ):
        return Log(1, position, stamp, filed)
    return Log.objects.select_for_update().get_or_create(id=1)[0]


def digest(event_type: str, field: str, key: str) -> int:
    return int.from_bytes(blake2b(f"{event_type} {field} {key}".encode(), digest_size=8).digest(), signed=True)


def at_positions(positions: Collection[int]) -> list[Event]:
    return _events(look_up(f"SELECT {COLUMNS} FROM orchestrator_event e WHERE position = ANY(%s)", list(positions)))


def with_ids(event_type: str, ids: list[str]) -> dict[str, Event | int]:
    """By id. Of one that was erased, only the position is left. The type is hidden as in `between`."""
    sql = f"SELECT {COLUMNS} FROM orchestrator_event e WHERE type || '' = %s AND event_id = ANY(%s)"
    rows = look_up(sql, event_type, ids)
    return {row[1]: row[4] for row in rows} | {event.id: event for event in _events(rows)}


def versions_of(documents: Collection[str], as_of: int) -> list[Entry]:
    sql = f"SELECT {COLUMNS}, e.document FROM orchestrator_event e WHERE document = ANY(%s) AND document IS NOT NULL"
    return [entry for entry in _entries(look_up(sql, list(documents))) if entry[0].position <= as_of]


def between(after: int, last: int, types: Collection[str]) -> list[Entry]:
    """In log order. The type is hidden from the planner, which might otherwise read all of its index."""
    where = "position > %s AND position <= %s AND type || '' = ANY(%s)"
    sql = f"SELECT {COLUMNS}, {REVISED} FROM orchestrator_event e WHERE {where} ORDER BY position"
    return _entries(look_up(sql, after, last, list(types)))


def with_digests(digests: list[int], days: list[int], since_us: int, as_of: int) -> Iterator[Entry]:
    """In log order, and never all in memory at once."""
    keyed = KEYED if database().vendor == "sqlite" else KEYED_BY_PAIRS
    rows = look_up(keyed, days, sorted(digests), since_us, as_of)
    positions = sorted({position for (position,) in rows})
    sql = f"SELECT {COLUMNS}, {REVISED} FROM orchestrator_event e WHERE position = ANY(%s) ORDER BY position"
    for start in range(0, len(positions), CHUNK):
        yield from _entries(look_up(sql, positions[start : start + CHUNK]))


def newest_positions(key_digest: int, days: list[int], as_of: int, limit: int) -> list[int]:
    where = "day = ANY(%s) AND digest = %s AND position <= %s"
    order = "day DESC, digest DESC, time_us DESC, position DESC"
    rows = query(
        f"SELECT position FROM orchestrator_key WHERE {where} ORDER BY {order} LIMIT %s", days, key_digest, as_of, limit
    )
    return [position for (position,) in rows]


def logged_days() -> list[int]:
    """The days that have keys, in order, at one step into the index for each."""
    rows = look_up(
        """WITH RECURSIVE days(day) AS (
            SELECT min(day) FROM orchestrator_key
            UNION ALL
            SELECT (SELECT min(k.day) FROM orchestrator_key k WHERE k.day > days.day)
            FROM days WHERE days.day IS NOT NULL
        ) SELECT day FROM days WHERE day IS NOT NULL ORDER BY day"""
    )
    return [day for (day,) in rows]


def days_spanned(event_type: str) -> range:
    """From the day of its earliest event to that of its latest."""
    of_type = "FROM orchestrator_event WHERE type = %s"
    sql = f"SELECT (SELECT min(time_us) {of_type}), (SELECT max(time_us) {of_type})"
    [(first_us, last_us)] = look_up(sql, event_type, event_type)
    return range(0) if first_us is None else range(first_us // DAY_US, last_us // DAY_US + 1)


def _events(rows: Iterable[Sequence[Any]]) -> list[Event]:
    """Tombstones are left out, here and below."""
    return [
        Event(type_, id_, time_us, loads(fields), position)
        for type_, id_, time_us, fields, position in rows
        if time_us is not None
    ]


def _entries(rows: Iterable[Sequence[Any]]) -> list[Entry]:
    return [
        (Event(type_, id_, time_us, loads(fields), position), document)
        for type_, id_, time_us, fields, position, document in rows
        if time_us is not None
    ]
