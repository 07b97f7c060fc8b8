"""Running the very same code on a throw-away database."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections


@contextmanager
def using(settings: dict[str, Any]) -> Iterator[None]:
    """Point this thread, and any that is started meanwhile, at another database."""

    def point_at(chosen: dict[str, Any]) -> None:
        connections[DEFAULT_DB_ALIAS].close()
        del connections[DEFAULT_DB_ALIAS]
        connections.settings[DEFAULT_DB_ALIAS] = chosen

    before = connections.settings[DEFAULT_DB_ALIAS]
    point_at(connections.configure_settings({DEFAULT_DB_ALIAS: {"CONN_MAX_AGE": None, **settings}})[DEFAULT_DB_ALIAS])
    try:
        yield
    finally:
        point_at(before)
