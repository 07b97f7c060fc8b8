"""What one piece of work costs this process and its connection to PostgreSQL. All that it writes is undone."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.db import connection, transaction

ROWS_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
               WHERE relnamespace = 'public'::regnamespace"""
# Less than these is lost in the noise, or is a small table that is cheaper to scan.
LEAST = {"cpu_ms": 30, "queries": 20, "rows": 5000}
GROWTH = 3
PATIENCE_S = 2


class TooSlow(BaseException):
    """Not an Exception, which a view would answer with a 500."""


@dataclass(frozen=True)
class Cost:
    python_ms: float
    postgresql_ms: float
    queries: int
    """Those of the ORM. The write path's prepared statements show only in the other figures."""
    rows: int
    """Read from tables and indexes."""
    answer_bytes: int

    @property
    def cpu_ms(self) -> float:
        return self.python_ms + self.postgresql_ms

    def __str__(self) -> str:
        return f"{self.python_ms:.0f}+{self.postgresql_ms:.0f} ms, {self.queries} queries, {self.rows:,} rows"

    def outgrows(self, small: "Cost") -> bool:
        """Whether it has grown much more than its answer has."""
        allowed = GROWTH * max(self.answer_bytes / max(small.answer_bytes, 1), 1)
        return any(getattr(self, name) > max(least, allowed * getattr(small, name)) for name, least in LEAST.items())


def cost_of(work: Callable[[], int]) -> Cost:
    """`work` returns the size of its answer."""
    queries = 0

    def counting(execute: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal queries
        queries += 1
        if time.process_time() - python_s > PATIENCE_S:
            raise TooSlow(f"given up after {PATIENCE_S} CPU-seconds and {queries:,} queries")
        return execute(*arguments)

    with transaction.atomic(), connection.cursor() as cursor:
        # Helpers' time would not be counted.
        cursor.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        schedule = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
        [rows_before] = cursor.execute(ROWS_READ).fetchone()
        postgresql_ns, python_s = int(schedule.read_text().split()[0]), time.process_time()
        with connection.execute_wrapper(counting):
            size = work()
        python_s, postgresql_ns = time.process_time() - python_s, int(schedule.read_text().split()[0]) - postgresql_ns
        [rows] = cursor.execute(ROWS_READ).fetchone()
        transaction.set_rollback(True)
    return Cost(python_s * 1000, postgresql_ns / 1e6, queries, int(rows - rows_before), size)
