"""Writing many rows of one table at once.

SQLite runs a plain statement for each row. PostgreSQL gets an array for each column, in statements that have no join:
one that is planned while its table is small compares every row with every other.
"""

from collections.abc import Collection, Iterable
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import CompositePrimaryKey

from orchestrator.database.statements import Row, change, database, execute, look_up, query, sqlite_time, together

if TYPE_CHECKING:
    from django.db.models import Model

Columns = tuple[str, ...]
# An array of texts is searched from its beginning for each row.
UPDATED_AT_ONCE = 128


class Statement(NamedTuple):
    for_one: str
    for_many: str
    """On PostgreSQL."""
    times: list[int]
    """On SQLite, the places of the parameters that are times."""


def insert_rows(model: "type[Model]", columns: Columns, rows: Collection[Row], on_conflict: str = "") -> None:
    if rows:
        _write(_inserting(model, columns, on_conflict, database().vendor), rows)


def update_rows(model: "type[Model]", columns: Columns, rows: Collection[Row]) -> None:
    """Each row holds the columns' values, then its id."""
    if rows:
        by_id = sorted(rows, key=itemgetter(-1))
        with together():
            for first in range(0, len(by_id), UPDATED_AT_ONCE):
                _write(_updating(model, columns, database().vendor), by_id[first : first + UPDATED_AT_ONCE])


def delete_rows(model: "type[Model]", columns: Columns, rows: Collection[Row]) -> None:
    """Delete what matches a row in these columns, of which the first must lead an index."""
    if rows:
        _write(_deleting(model, columns, database().vendor), rows)


def reserve_ids(model: "type[Model]", count: int) -> list[int]:
    """Ids for rows that others must refer to before they are inserted."""
    table = model._meta.db_table
    if database().vendor != "sqlite":
        sequence = f"(SELECT pg_get_serial_sequence('{table}', 'id')::regclass)"
        return [id for (id,) in look_up(f"SELECT nextval({sequence}) FROM generate_series(1, %s::int)", count)]
    reserved = query("UPDATE sqlite_sequence SET seq = seq + %s WHERE name = %s RETURNING seq", count, table)
    if not reserved:
        execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table, count)
    last = reserved[0][0] if reserved else count
    return list(range(last - count + 1, last + 1))


def _write(statement: Statement, rows: Collection[Row]) -> None:
    if (connection := database()).vendor == "sqlite":
        by_column: list[Iterable[Any]] = list(zip(*rows, strict=True))
        for place in statement.times:
            by_column[place] = map(sqlite_time, by_column[place])
        connection.ensure_connection()
        with connection.wrap_database_errors:
            connection.connection.executemany(statement.for_one.replace("%s", "?"), zip(*by_column, strict=True))
    elif len(rows) == 1:
        change(statement.for_one, *next(iter(rows)))
    else:
        change(statement.for_many, *zip(*rows, strict=True))


@cache
def _inserting(model: "type[Model]", columns: Columns, on_conflict: str, vendor: str) -> Statement:
    """`vendor` is that of the connection, and keys the cache."""
    into, kinds = f"INSERT INTO {model._meta.db_table} ({_listed(columns, '{0}')})", _kinds(model, columns)
    for_one = f"{into} VALUES ({_listed(columns, '%s')}) {on_conflict}"
    return _statement(for_one, f"{into} {_unnested(kinds)} {on_conflict}", kinds)


@cache
def _updating(model: "type[Model]", columns: Columns, vendor: str) -> Statement:
    update, kinds = f"UPDATE {model._meta.db_table} SET", _kinds(model, (*columns, "id"))
    ids = f"${len(kinds)}::bigint[]"
    # The ids are in order, so `width_bucket` finds a row's place among them by halving.
    picked = [f'"{name}" = (%s::{kinds[n]}[])[width_bucket(id::bigint, {ids})]' for n, name in enumerate(columns)]
    for_many = f"{update} {', '.join(picked)} WHERE id = ANY(%s::bigint[])"
    return _statement(f"{update} {_listed(columns, '{0} = %s')} WHERE id = %s", for_many, kinds)


@cache
def _deleting(model: "type[Model]", columns: Columns, vendor: str) -> Statement:
    table, kinds = model._meta.db_table, _kinds(model, columns)
    # An update would move a row from under its `ctid`, so a table without an id must only be added to and deleted from.
    key = "ctid" if isinstance(pk := model._meta.pk, CompositePrimaryKey) else pk.column
    found = f"SELECT {key} FROM {table} t WHERE {_listed(columns, 't.{0} = r.{0}', ' AND ')} OFFSET 0"
    keys = f"SELECT found.{key} FROM ({_unnested(kinds)}) r ({_listed(columns, '{0}')}), LATERAL ({found}) found"
    for_one = f"DELETE FROM {table} WHERE {_listed(columns, '{0} = %s', ' AND ')}"
    return _statement(for_one, f"DELETE FROM {table} WHERE {key} = ANY(ARRAY({keys}))", kinds)


def _statement(for_one: str, for_many: str, kinds: list[str]) -> Statement:
    return Statement(for_one, for_many, [place for place, kind in enumerate(kinds) if kind == "datetime"])


def _kinds(model: "type[Model]", columns: Columns) -> list[str]:
    """Without a length: a cast would cut off what the column refuses."""
    kinds = {field.column: field.db_type(database()) or "" for field in model._meta.concrete_fields}
    return [kinds[column].partition("(")[0] for column in columns]


def _unnested(kinds: list[str]) -> str:
    return f"SELECT {', '.join(f'unnest(%s::{kind}[])' for kind in kinds)}"


def _listed(columns: Columns, template: str, separator: str = ", ") -> str:
    return separator.join(template.format(f'"{column}"') for column in columns)
