"""The two ways in which an event leaves the log."""

import secrets
from collections.abc import Collection

from orchestrator.database import execute, transactional
from orchestrator.events import stored
from orchestrator.events.keys import delete_keys


@transactional
def delete_events(positions: Collection[int]) -> int:
    """For good. Call `drop_caches` afterwards if a window may still hold them."""
    # Or an event could be given keys for a new window while it goes.
    stored.lock_log()
    unindex(positions)
    return execute("DELETE FROM orchestrator_event WHERE position = ANY(%s)", list(positions))


@transactional
def erase_events(positions: Collection[int]) -> None:
    """Each leaves a tombstone with its type, id and position."""
    drop_caches()
    unindex(positions)
    blank = "time_us = NULL, fields = '', document = NULL"
    execute(f"UPDATE orchestrator_event SET {blank} WHERE position = ANY(%s)", list(positions))


def unindex(positions: Collection[int]) -> None:
    delete_keys(stored.at_positions(positions))
    execute("DELETE FROM orchestrator_filing WHERE position = ANY(%s)", list(positions))


@transactional
def drop_caches() -> None:
    """Every worker reads its windows afresh for its next batch."""
    log = stored.lock_log()
    log.stamp = secrets.token_hex()
    log.save(update_fields=["stamp"])
