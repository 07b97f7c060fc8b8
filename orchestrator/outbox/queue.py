"""Adding records, and taking turns at sending them."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from orchestrator import clock
from orchestrator.database import execute, insert_rows, query, transactional
from orchestrator.outbox.models import Outgoing, Outlet

TURN = timedelta(seconds=10)
PAUSE_AFTER_FAILURE = timedelta(seconds=3)
TURN_RECORDS_MAX = 1000
TURN_CHARACTERS_MAX = 8_000_000

# Hops from one topic to the next in the index, so a backlog costs nothing.
TOPICS_TO_SEND = """
    WITH RECURSIVE topics (topic) AS (
        SELECT min(topic) FROM orchestrator_outgoing
        UNION ALL
        SELECT (SELECT min(topic) FROM orchestrator_outgoing WHERE topic > topics.topic)
        FROM topics WHERE topic IS NOT NULL
    )
    SELECT topic FROM topics
    WHERE topic IS NOT NULL AND topic NOT IN (SELECT topic FROM orchestrator_outlet WHERE available_at > %s)
"""

OLDEST = """
    SELECT id, key, value, record_id, created_at FROM orchestrator_outgoing WHERE id IN (
        SELECT id FROM (
            SELECT id, sum(size) OVER (ORDER BY id) - size AS size_before
            FROM (SELECT id, length(value) AS size FROM orchestrator_outgoing WHERE topic = %s ORDER BY id LIMIT %s) o
        ) sizes WHERE size_before < %s
    ) ORDER BY id
"""


class Record(Struct, frozen=True, gc=False):
    id: int
    key: str | None
    value: str
    record_id: str
    created_at: datetime


class Turn(Struct, frozen=True):
    topic: str
    number: int
    records: list[Record]


def append(records: Iterable[tuple[str, str | None, str]]) -> None:
    """Each is a topic, a key and a value. Call it inside the transaction that causes them."""
    now = clock.now()
    rows = [(*record, secrets.token_hex(16), now) for record in records]
    insert_rows(Outgoing, ("topic", "key", "value", "record_id", "created_at"), rows)


def topics_to_send() -> list[str]:
    """Those with records that nobody is sending. Only reads, so it can be asked often."""
    return [topic for (topic,) in query(TOPICS_TO_SEND, clock.now())]


def errors() -> dict[str, str | None]:
    """By topic, why the last try to send to it failed."""
    return dict(Outlet.objects.exclude(error=None).values_list("topic", "error"))


@transactional
def take_turn(topic: str) -> Turn | None:
    """The topic's oldest records, unless someone else was quicker."""
    outlet, _ = Outlet.objects.select_for_update().get_or_create(topic=topic, defaults={"available_at": clock.now()})
    now = clock.now()
    if outlet.available_at > now:
        return None
    outlet.turn, outlet.available_at = outlet.turn + 1, now + TURN
    outlet.save()
    rows = query(OLDEST, topic, TURN_RECORDS_MAX, TURN_CHARACTERS_MAX)
    records = [Record(id, key, value, record_id, at.replace(tzinfo=UTC)) for id, key, value, record_id, at in rows]
    return Turn(topic, outlet.turn, records)


@transactional
def end_turn(turn: Turn, done: list[Record], error: str | None = None) -> None:
    execute("DELETE FROM orchestrator_outgoing WHERE id = ANY(%s)", [record.id for record in done])
    available_at = clock.now() + (PAUSE_AFTER_FAILURE if error else timedelta())
    Outlet.objects.filter(topic=turn.topic, turn=turn.number).update(available_at=available_at, error=error)
