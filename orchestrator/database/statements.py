"""SQL for the hot path, where the ORM would cost more than the work.

Statements are written for PostgreSQL. `column = ANY(%s)` takes a list, and `FOR UPDATE` ends a line; both are
translated for SQLite, whose one writer needs no row locks. So is `octet_length`, which older ones lack.
"""

import re
import sqlite3
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any
from zlib import crc32

import msgspec
from django.db import connection
from django.db.models import CompositePrimaryKey

if TYPE_CHECKING:
    from django.db.models import Model

Row = Sequence[Any]

# PostgreSQL's lock table is small, so names share locks once a transaction holds many.
NAME_LOCKS = 1024
NAME_LOCK_SPACE = 0x43415345


def query(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Times come back from SQLite without their zone, UTC."""
    with connection.cursor() as cursor:
        cursor.execute(*_in_dialect(sql, parameters))
        return list(cursor.fetchall())


def execute(sql: str, *parameters: object) -> int:
    """Returns the number of rows changed."""
    with connection.cursor() as cursor:
        cursor.execute(*_in_dialect(sql, parameters))
        return int(cursor.rowcount)


def insert_rows(model: "type[Model]", columns: tuple[str, ...], rows: Collection[Row], on_conflict: str = "") -> None:
    into = f"INSERT INTO {model._meta.db_table} ({_listed(columns, '{0}')})"
    if connection.vendor == "sqlite":
        _execute_each(f"{into} VALUES ({_listed(columns, '?')}) {on_conflict}", model, columns, rows)
    else:
        _execute_on_records(f"{into} SELECT * FROM {_records(model, columns)} {on_conflict}", columns, rows)


def update_rows(model: "type[Model]", columns: tuple[str, ...], rows: Collection[Row]) -> None:
    """Each row holds the columns' values, then its id."""
    table, with_id = model._meta.db_table, (*columns, "id")
    if connection.vendor == "sqlite":
        _execute_each(f"UPDATE {table} SET {_listed(columns, '{0} = ?')} WHERE id = ?", model, with_id, rows)
    else:
        # The list of ids keeps the planner on the index, whatever it guesses of the records.
        sql = f"UPDATE {table} t SET {_listed(columns, '{0} = r.{0}')} FROM {_records(model, with_id)}"
        _execute_on_records(f"{sql} WHERE t.id = r.id AND t.id = ANY(%s)", with_id, rows, [row[-1] for row in rows])


def delete_rows(model: "type[Model]", columns: tuple[str, ...], rows: Collection[Row]) -> None:
    """Delete what matches a row in these columns, of which the first must lead an index."""
    table = model._meta.db_table
    if connection.vendor == "sqlite":
        _execute_each(f"DELETE FROM {table} WHERE {_listed(columns, '{0} = ?', ' AND ')}", model, columns, rows)
    elif isinstance(model._meta.pk, CompositePrimaryKey):
        # One lookup for each row: a join, planned while the table was small, compares every row with every other.
        # An update would move a row from under its `ctid`, so this is for rows that are only added and deleted.
        found = f"SELECT ctid FROM {table} t WHERE {_listed(columns, 't.{0} = r.{0}', ' AND ')} OFFSET 0"
        places = f"SELECT found.ctid FROM {_records(model, columns)}, LATERAL ({found}) found"
        _execute_on_records(f"DELETE FROM {table} WHERE ctid = ANY(ARRAY({places}))", columns, rows)
    else:
        sql = f"DELETE FROM {table} t USING {_records(model, columns)} WHERE t.{columns[0]} = ANY(%s)"
        sql += f" AND {_listed(columns, 't.{0} = r.{0}', ' AND ')}"
        _execute_on_records(sql, columns, rows, [row[0] for row in rows])


def reserve_ids(model: "type[Model]", count: int) -> list[int]:
    """Ids for rows that others must refer to before they are inserted."""
    table = model._meta.db_table
    if connection.vendor != "sqlite":
        sql = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
        return [row[0] for row in query(sql, table, count)]
    reserved = query("UPDATE sqlite_sequence SET seq = seq + %s WHERE name = %s RETURNING seq", count, table)
    if not reserved:
        execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, count)
    last = reserved[0][0] if reserved else count
    return list(range(last - count + 1, last + 1))


def lock_names(names: Collection[str]) -> None:
    """Until commit, keep others from locking the same names: for things that have no row to lock."""
    if names and connection.vendor != "sqlite":
        locks = sorted({crc32(name.encode()) % NAME_LOCKS for name in names})
        query("SELECT pg_advisory_xact_lock(%s, lock) FROM unnest(%s::int[]) lock", NAME_LOCK_SPACE, locks)


def _in_dialect(sql: str, parameters: Row) -> tuple[str, Row]:
    if connection.vendor != "sqlite":
        return sql, parameters
    return _for_sqlite(sql), [_sqlite_value(parameter) for parameter in parameters]


@lru_cache(maxsize=512)
def _for_sqlite(sql: str) -> str:
    if sqlite3.sqlite_version_info < (3, 43):
        sql = sql.replace("octet_length(", "length(")
    return re.sub(r"\sFOR UPDATE.*", "", sql).replace("= ANY(%s)", "IN (SELECT value FROM json_each(%s))")


def _sqlite_value(value: object) -> object:
    if isinstance(value, list):
        return msgspec.json.encode(value).decode()
    return _sqlite_time(value) if isinstance(value, datetime) else value


@lru_cache(maxsize=64)
def _sqlite_time(time: datetime | None) -> str | None:
    return None if time is None else str(time.astimezone(UTC).replace(tzinfo=None))


def _execute_each(sql: str, model: "type[Model]", columns: tuple[str, ...], rows: Collection[Row]) -> None:
    if not rows:
        return
    by_column: list[Any] = list(zip(*rows, strict=True))
    for index, kind in enumerate(_column_types(model, columns, "sqlite")):
        if kind == "datetime":
            by_column[index] = map(_sqlite_time, by_column[index])
    connection.ensure_connection()
    with connection.wrap_database_errors:
        connection.connection.executemany(sql, zip(*by_column, strict=True))


def _execute_on_records(sql: str, columns: tuple[str, ...], rows: Collection[Row], *more: object) -> None:
    if rows:
        execute(sql, msgspec.json.encode([dict(zip(columns, row, strict=True)) for row in rows]).decode(), *more)


def _records(model: "type[Model]", columns: tuple[str, ...]) -> str:
    kinds = _column_types(model, columns, "postgresql")
    declared = ", ".join(f'"{column}" {kind}' for column, kind in zip(columns, kinds, strict=True))
    return f"json_to_recordset(%s) AS r({declared})"


@cache
def _column_types(model: "type[Model]", columns: tuple[str, ...], vendor: str) -> list[str | None]:
    """`vendor` is that of the connection, and keys the cache."""
    kinds = {field.column: field.db_type(connection) for field in model._meta.concrete_fields}
    return [kinds[column] for column in columns]


@cache
def _listed(columns: tuple[str, ...], template: str, separator: str = ", ") -> str:
    return separator.join(template.format(f'"{column}"') for column in columns)
