"""How requests share connections to PostgreSQL."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, close_old_connections, connection, connections

from orchestrator.database.statements import database, session_of

# For requests to share. One that waits gives its connection back meanwhile.
CONNECTIONS_MAX = 20
# Of those. To take one from the pool, check it and give it back costs a tenth of an API call.
KEPT_FOR_CALLS = 6

_kept: deque[Any] = deque()


def share_connections() -> None:
    """Else every thread that has ever answered a request would keep one, and PostgreSQL would run out."""
    from workers.handlers import load_handlers

    kept_by_workers = 0 if settings.REDIS_URL else len(load_handlers()) + 2
    # The pool's own attempts to reconnect back off for minutes. Giving up early lets the next request try at once.
    pool = {"min_size": 1, "max_size": CONNECTIONS_MAX + kept_by_workers, "timeout": 3, "reconnect_timeout": 2}
    connection.close()
    connection.settings_dict["CONN_MAX_AGE"] = 0
    connection.settings_dict["OPTIONS"]["pool"] = pool
    # Django has no setting for the check.
    shared = connection.pool  # type: ignore[attr-defined]
    shared._check = partial(check_connection, shared)
    for _ in range(KEPT_FOR_CALLS):
        _kept.append(connections.create_connection(DEFAULT_DB_ALIAS))
        _kept[-1].inc_thread_sharing()


def give_back_connection() -> None:
    """Before a wait, as at the end of a request: one from the pool returns to it. An open transaction keeps its own."""
    if not database().in_atomic_block:
        close_old_connections()


def check_connection(pool: Any, taken: Any) -> None:
    """After the database's restart all are broken, and the pool would pause ever longer between one and the next."""
    try:
        session_of(taken).ping()
    except Exception:
        pool.check()
        raise


@contextmanager
def kept_connection() -> Iterator[None]:
    """If one is free. Nobody has checked it, so the first statement must be ready to find it broken."""
    try:
        kept = _kept.pop()
    except IndexError:
        kept = None
    if kept is None:
        yield
        return
    own, connections[DEFAULT_DB_ALIAS] = database(), kept
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS], kept.close_at = own, None
        _kept.append(kept)
