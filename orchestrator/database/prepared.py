"""Statements that PostgreSQL parses and plans once, and gets several to a round trip.

They go straight to libpq: a cursor costs more than such a statement does, and hands the GIL around at each step.
"""

import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import psycopg
from msgspec import json
from psycopg import pq
from psycopg.adapt import AdaptersMap, Buffer, Loader, Transformer

# A plan that was made while a table was small may not suit it once it has grown.
PLANS_KEPT_S = 5
# Whatever the statistics say: a queue is empty when it is analysed, and has a backlog a second later.
PLAN_BY_INDEX = b"""SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off; SET enable_bitmapscan = off;
    EXPLAIN EXECUTE %b;
    RESET enable_seqscan; RESET enable_bitmapscan"""
PARAMETER = re.compile(rb"\$(\d+)")
UNSHARED_ESCAPE = re.compile(rb'\\[^"\\]')


class TimeLoader(Loader):
    """Django's is ten times slower. It keeps the connection in UTC."""

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


class Session:
    """What has been prepared on one connection. One that a pooler has `shared` keeps nothing, and sends plain SQL."""

    def __init__(self, connection: psycopg.Connection[Any], shared: bool) -> None:
        self._connection, self._wire, self._shared = connection, connection.pgconn, shared
        adapters = AdaptersMap(connection.adapters)
        adapters.register_loader("timestamptz", TimeLoader)
        self._quoted, self._loader = pq.Escaping(self._wire).escape_literal, Transformer(adapters)
        self._names: dict[str, bytes] = {}
        self._planned: set[str] = set()
        self._planned_at = time.monotonic()
        self._unsent: list[bytes] = []

    def add(self, sql: str, parameters: Sequence[object]) -> None:
        """It goes with the next `send`."""
        literals = [*map(self._literal, parameters)]
        if self._shared:
            self._unsent.append(PARAMETER.sub(lambda found: literals[int(found[1]) - 1], numbered(sql, len(literals))))
            return
        if time.monotonic() > self._planned_at + PLANS_KEPT_S:
            self._run(b"DISCARD PLANS")
            self._planned, self._planned_at = set(), time.monotonic()
        if sql not in self._planned:
            self._plan(sql, len(parameters))
        self._unsent.append(b"EXECUTE " + call(self._names[sql], literals))

    def send(self) -> list[tuple[Any, ...]]:
        """Returns the rows of the last statement."""
        unsent, self._unsent = self._unsent, []
        if not unsent or not (result := self._run(b";".join(unsent))).ntuples:
            return []
        self._loader.set_pgresult(result)
        try:
            return self._loader.load_rows(0, result.ntuples, tuple)
        finally:
            self._loader.set_pgresult(None)

    def ping(self) -> None:
        self._run(b"")

    def forget_unsent(self) -> None:
        self._unsent = []

    def _plan(self, sql: str, parameters: int) -> None:
        if sql not in self._names:
            name = b"casewright_%d" % len(self._names)
            self._run(b"PREPARE %b AS %b" % (name, numbered(sql, parameters)))
            self._names[sql] = name
        self._run(PLAN_BY_INDEX % call(self._names[sql], [b"NULL"] * parameters))
        self._planned.add(sql)

    def _run(self, script: bytes) -> "pq.abc.PGresult":
        if not self._connection.autocommit and self._wire.transaction_status == pq.TransactionStatus.IDLE:
            script = b"BEGIN;" + script
        result = self._wire.exec_(script)
        if result.status == pq.ExecStatus.FATAL_ERROR:
            error = psycopg.errors.error_from_result(result)
            raise psycopg.OperationalError(str(error)) if self._connection.closed else error
        return result

    def _literal(self, value: object) -> bytes:
        """Without a type, so that it is read as what the statement takes there."""
        if type(value) is list or type(value) is tuple:
            return array(value)
        if isinstance(value, str):
            return self._quoted(without_nul(value))
        written = json.encode(value)
        return b"NULL" if written == b"null" else self._quoted(written.strip(b'"'))


def numbered(sql: str, parameters: int) -> bytes:
    return (sql % tuple(f"${n + 1}" for n in range(parameters))).encode()


def call(name: bytes, literals: list[bytes]) -> bytes:
    return b"%b(%b)" % (name, b",".join(literals)) if literals else name


def array(values: Sequence[object]) -> bytes:
    """A flat JSON list is an array's text too, but for its brackets and the escapes of control characters."""
    items = json.encode(values)[1:-1]
    if UNSHARED_ESCAPE.search(items):
        items = b",".join(map(item, values))
    # In an array a backslash may stand before any character, so no value can end the quotation.
    return b"$${%b}$$" % items.replace(b"$", b"\\$")


def item(value: object) -> bytes:
    if isinstance(value, str):
        return b'"%b"' % without_nul(value).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return json.encode(value)


def without_nul(text: str) -> bytes:
    if "\0" in text:
        raise psycopg.DataError("a text cannot hold a NUL")
    return text.encode()
