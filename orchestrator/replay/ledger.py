"""The outcomes of both sides, until they are compared.

They are kept in a file that SQLite deletes as it opens it, so a long period costs no memory and nothing outlives a run.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import json

from orchestrator.replay.outcomes import DERIVED, WAITING, Outcome

LIVE, DRAFT = "live", "draft"

SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE live (key TEXT PRIMARY KEY, state, place, words, "values", flags, about, root) WITHOUT ROWID;
    CREATE TABLE draft (key TEXT PRIMARY KEY, state, place, words, "values", flags, about, root) WITHOUT ROWID;
    CREATE TABLE flagged (key TEXT, side, PRIMARY KEY (key, side)) WITHOUT ROWID;
    CREATE TABLE truth (key TEXT PRIMARY KEY, known_us, is_fraud) WITHOUT ROWID;
    CREATE TABLE aside (key TEXT PRIMARY KEY, is_unknown) WITHOUT ROWID;
    CREATE TABLE open (name TEXT, place, process, words);
    CREATE TABLE open_live (name TEXT, place, PRIMARY KEY (name, place)) WITHOUT ROWID;
    CREATE TABLE counts (side, kind, process, name, count, PRIMARY KEY (kind, process, name, side)) WITHOUT ROWID;
"""


class Decision(NamedTuple):
    key: str
    state: str
    place: str
    words: str
    values: bytes
    flags: str | None
    about: str | None
    root: int | None


class Ledger:
    def __init__(self) -> None:
        self.database = sqlite3.connect("")
        self.database.executescript(SCHEMA)

    def close(self) -> None:
        self.database.close()

    def rows(self, sql: str, *parameters: object) -> Iterator[Any]:
        return self.database.execute(sql, parameters)

    def add(self, side: str, outcomes: Iterable[Outcome]) -> None:
        decisions, flagged, waiting = [], [], []
        counts: dict[tuple[str, str, str], int] = {}

        def count(kind: str, process: str, name: str, by: int = 1) -> None:
            counts[kind, process, name] = counts.get((kind, process, name), 0) + by

        for each in outcomes:
            if each.decides:
                values, about = json.encode(each.values), None if each.about == each.decides else each.about
                decisions.append(
                    (each.decides, each.state, each.place, each.words, values, each.flags, about, each.root)
                )
            if each.flags:
                flagged.append((each.flags, side))
            if each.state != DERIVED:
                count("ends", each.process, each.words)
            if each.state == WAITING and side == LIVE:
                waiting.append((each.name, each.place))
            elif each.state == WAITING:
                self.database.execute(
                    "INSERT INTO open VALUES (?, ?, ?, ?)", (each.name, each.place, each.process, each.words)
                )
            if each.tasks:
                count("cases", each.process, "")
            for place, number in each.tasks.items():
                process, _, element = place.partition(" ")
                count("tasks", process, element, number)
        write = self.database.executemany
        write(f"INSERT OR IGNORE INTO {side} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", decisions)
        write("INSERT OR IGNORE INTO flagged VALUES (?, ?)", flagged)
        write("INSERT OR IGNORE INTO open_live VALUES (?, ?)", waiting)
        adding = "INSERT INTO counts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
        write(adding, [(side, *key, number) for key, number in counts.items()])

    def add_truth(self, rows: Iterable[tuple[str, int, bool]]) -> None:
        """An event's name, when it became known, and whether it was fraud. The latest word counts."""
        later = "SET known_us = excluded.known_us, is_fraud = excluded.is_fraud WHERE excluded.known_us >= known_us"
        self.database.executemany(f"INSERT INTO truth VALUES (?, ?, ?) ON CONFLICT DO UPDATE {later}", rows)

    def is_fraud(self, name: str) -> bool | None:
        return next((bool(found) for (found,) in self.rows("SELECT is_fraud FROM truth WHERE key = ?", name)), None)

    def set_aside(self, key: str, is_unknown: bool) -> None:
        """A decision of which the draft's side is unknown, or else the live one."""
        self.rows("INSERT INTO aside VALUES (?, ?)", key, is_unknown)

    def differing(self) -> Iterator[tuple[Decision | None, Decision | None]]:
        """The pairs that are not plainly the same."""
        same = " AND ".join(f"l.{name} IS d.{name}" for name in ("state", "place", '"values"', "flags"))
        size = len(Decision._fields)
        for row in self.rows(f"SELECT l.*, d.* FROM live l LEFT JOIN draft d USING (key) WHERE NOT ({same})"):
            yield Decision(*row[:size]), Decision(*row[size:]) if row[size] else None
        for row in self.rows("SELECT * FROM draft WHERE key NOT IN (SELECT key FROM live)"):
            yield None, Decision(*row)

    def pairs(self) -> int:
        return int(next(self.rows("SELECT count(*) FROM live JOIN draft USING (key)"))[0])

    def counted(self, kind: str) -> dict[tuple[str, str], list[int]]:
        """By process and name, the live count and the draft's."""
        found: dict[tuple[str, str], list[int]] = {}
        for side, process, name, count in self.rows(
            "SELECT side, process, name, count FROM counts WHERE kind = ?", kind
        ):
            found.setdefault((process, name), [0, 0])[side == DRAFT] = count
        return found

    def unknown(self) -> list[tuple[str, str, int]]:
        """Where the draft's instances wait while their live twins do not: process, words and count."""
        sql = """SELECT process, words, count(*) FROM open o
                 WHERE NOT EXISTS (SELECT 1 FROM open_live l WHERE l.name = o.name AND l.place = o.place)"""
        return list(self.rows(f"{sql} GROUP BY 1, 2 ORDER BY 3 DESC"))
