"""Puts a file's events in time order on disk, however many there are."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from bpmn.errors import Rejection
from orchestrator.ingestion.entries import Entry

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -16384;
    CREATE TABLE entries (line INTEGER PRIMARY KEY, time_us, fingerprint, occurrence, labelled, content);
    CREATE TABLE refused (line INTEGER PRIMARY KEY);
    CREATE INDEX twins ON entries (time_us, fingerprint, occurrence) WHERE fingerprint IS NOT NULL;
"""
_INSERT = """
    INSERT INTO entries SELECT :line, :time_us, :fingerprint, 1 + coalesce(max(occurrence), 0), :labelled, :content
    FROM entries WHERE time_us = :time_us AND fingerprint = :fingerprint
"""


class Spooled(NamedTuple):
    line: int
    time_us: int
    event: dict[str, Any]
    outcome: object
    size_bytes: int


class Spool:
    def __init__(self) -> None:
        # With no name, SQLite uses a private temporary file, which is gone even if the process is killed.
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._rises = self._falls = 0

    def close(self) -> None:
        self._database.close()

    def fill(self, entries: Iterable[Entry]) -> None:
        with _needing_room():
            self._database.executemany(_INSERT, self._parameters(entries))
            self._database.execute(f"CREATE INDEX in_order ON entries ({self._order()})")

    def _parameters(self, entries: Iterable[Entry]) -> Iterator[dict[str, object]]:
        last_us = None
        for line, time_us, fingerprint, event, outcome in entries:
            if last_us is not None:
                self._rises += time_us > last_us
                self._falls += time_us < last_us
            last_us = time_us
            yield {
                "line": line,
                "time_us": time_us,
                "fingerprint": fingerprint,
                "labelled": outcome is not None,
                "content": pickle.dumps((event, outcome)),
            }

    def _order(self) -> str:
        """Of two rows with the same time, the lower one came first in a file that has its newest rows on top."""
        return "time_us, line DESC" if self._falls and not self._rises else "time_us, line"

    def in_order(self, *, labelled_only: bool = False) -> Iterator[Spooled]:
        rows = self._database.execute(
            "SELECT line, time_us, fingerprint, occurrence, content FROM entries "
            f"WHERE labelled >= ? ORDER BY {self._order()}",
            [labelled_only],
        )
        for line, time_us, fingerprint, occurrence, content in rows:
            event, outcome = pickle.loads(content)
            if fingerprint:
                event["id"] = f"{fingerprint}-{occurrence}"
            yield Spooled(line, time_us, event, outcome, len(content))

    def mark_refused(self, line: int) -> None:
        self._database.execute("INSERT OR IGNORE INTO refused VALUES (?)", [line])

    def was_refused(self, line: int) -> bool:
        return bool(self._database.execute("SELECT 1 FROM refused WHERE line = ?", [line]).fetchone())


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Rejection(f"the rows could not be sorted ({error}); set TMPDIR to a folder with more room") from None
