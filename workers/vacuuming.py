"""Clearing the queues' ended rows out of PostgreSQL.

Autovacuum comes once a minute. Until then every look at a queue walks past all that has left it.
"""

from time import monotonic

from orchestrator.database import execute, look_up
from orchestrator.database.statements import database

QUEUES = [f"orchestrator_{name}" for name in ("job", "unread", "timer", "outgoing", "delivery")]
LITTERED = """SELECT name FROM unnest(%s::text[]) name
    WHERE pg_stat_get_dead_tuples(name::regclass) > %s + pg_stat_get_live_tuples(name::regclass) / 5"""
DEAD_ROWS_MIN = 1000
# So it stays cheap where it takes long, or achieves nothing because a backup still needs the rows.
REST_FACTOR = 50


class Vacuum:
    def __init__(self) -> None:
        self._rests_until = 0.0

    def clear_queues(self) -> None:
        if database().vendor == "sqlite" or (began := monotonic()) < self._rests_until:
            return
        for (name,) in look_up(LITTERED, QUEUES, DEAD_ROWS_MIN):
            # To give pages back would lock the table, and they are needed again at once.
            execute(f"VACUUM (SKIP_LOCKED, TRUNCATE off, INDEX_CLEANUP on) {name}")
        self._rests_until = began + REST_FACTOR * (monotonic() - began)
