"""SQL for the hot path, where the ORM would cost more than the work.

Statements are written for PostgreSQL. `= ANY(%s)` takes a list, `= ANY(ARRAY(SELECT ...))` is an `IN` that is never
planned as a join, and `FOR UPDATE` ends a line. These are translated for SQLite, whose one writer needs no row locks.
So is `octet_length`, which older ones lack.

`query` and `execute` are planned for their values each time. `look_up` and `change` cost a third as much, as they are
prepared: their text must be one of a few, and they must find their rows by an index whatever the values.
"""

import re
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from zlib import crc32

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver

if TYPE_CHECKING:
    from orchestrator.database.prepared import Session

Row = Sequence[Any]

# PostgreSQL's lock table is small, so names share locks once a transaction holds many.
NAME_LOCKS = 1024
NAME_LOCK_SPACE = 0x43415345

_is_gathering = ContextVar("is_gathering", default=False)


def database() -> BaseDatabaseWrapper:
    """This thread's connection. Django's own `connection` looks it up anew for each attribute."""
    return connections[DEFAULT_DB_ALIAS]


def query(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Times come back from SQLite without their zone, UTC."""
    with _executed(sql, parameters) as cursor:
        return list(cursor.fetchall())


def execute(sql: str, *parameters: object) -> int:
    """Returns the number of rows changed."""
    with _executed(sql, parameters) as cursor:
        return int(cursor.rowcount)


def look_up(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    if (connection := database()).vendor == "sqlite":
        return query(sql, *parameters)
    with connection.wrap_database_errors:
        (session := _session(connection)).add(sql, parameters)
        return session.send()


def change(sql: str, *parameters: object) -> None:
    if (connection := database()).vendor == "sqlite":
        execute(sql, *parameters)
        return
    with connection.wrap_database_errors:
        (session := _session(connection)).add(sql, parameters)
        if not _is_gathering.get():
            session.send()


@contextmanager
def together() -> Iterator[None]:
    """The block's changes make one round trip, at its end or with its next `look_up`.

    It must not use the ORM, `query` or `execute`, which would overtake them.
    """
    if (connection := database()).vendor == "sqlite" or _is_gathering.get():
        yield
        return
    session, before = _session(connection), _is_gathering.set(True)
    try:
        yield
        with connection.wrap_database_errors:
            session.send()
    finally:
        session.forget_unsent()
        _is_gathering.reset(before)


def lock_names(names: Collection[str]) -> None:
    """Until commit, keep others from locking the same names: for things that have no row to lock."""
    if names and database().vendor != "sqlite":
        locks = sorted({crc32(name.encode()) % NAME_LOCKS for name in names})
        change(f"SELECT count(pg_advisory_xact_lock({NAME_LOCK_SPACE}, lock)) FROM unnest(%s::int[]) lock", locks)


def is_shared(connection: BaseDatabaseWrapper) -> bool:
    """Django's own setting for a pooler that hands a connection on after each transaction."""
    return bool(connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS"))


@receiver(connection_created)
def do_without_jit(connection: BaseDatabaseWrapper, **_: object) -> None:
    """PostgreSQL compiles a query that it guesses is costly, which takes many times as long as running one of ours."""
    driver = connection.connection
    # Django tells of a pool's connection each time that it is taken.
    if connection.vendor == "postgresql" and not (is_shared(connection) or hasattr(driver, "casewright_no_jit")):
        driver.execute("SET jit = off")
        driver.casewright_no_jit = True


def session_of(driver_connection: Any) -> "Session":
    if not hasattr(driver_connection, "casewright_session"):
        # Not before, as psycopg takes a tenth of a second to import.
        from orchestrator.database.prepared import Session

        driver_connection.casewright_session = Session(driver_connection, is_shared(database()))
    session: Session = driver_connection.casewright_session
    return session


def _session(connection: BaseDatabaseWrapper) -> "Session":
    """After the checks that Django makes for a cursor."""
    connection.close_if_health_check_failed()
    if connection.connection is None:
        connection.ensure_connection()
    connection.validate_no_broken_transaction()
    return session_of(connection.connection)


@contextmanager
def _executed(sql: str, parameters: Row) -> Iterator[Any]:
    if (connection := database()).vendor == "sqlite":
        sql, parameters = _for_sqlite(sql), [_sqlite_value(parameter) for parameter in parameters]
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        yield cursor


@lru_cache(maxsize=512)
def _for_sqlite(sql: str) -> str:
    if sqlite3.sqlite_version_info < (3, 43):
        sql = sql.replace("octet_length(", "length(")
    sql = re.sub(r"\sFOR UPDATE.*", "", sql).replace("= ANY(ARRAY(", "IN (SELECT * FROM (")
    return sql.replace("= ANY(%s)", "IN (SELECT value FROM json_each(%s))")


def _sqlite_value(value: object) -> object:
    if isinstance(value, list):
        return msgspec.json.encode(value).decode()
    return sqlite_time(value) if isinstance(value, datetime) else value


@lru_cache(maxsize=64)
def sqlite_time(time: datetime | None) -> str | None:
    return None if time is None else str(time.astimezone(UTC).replace(tzinfo=None))
