"""What a piece of work costs all the processes that take part in it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil
import psycopg

WRITTEN = "SELECT pg_current_wal_lsn() - '0/0', txid_current()"


def cpu_s(pid: int) -> float:
    """With all that it has started, running or ended."""
    total, process = 0.0, psutil.Process(pid)
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(member.cpu_times()[:4])
    return total


@dataclass
class Cost:
    """For each unit of work."""

    cpu_us: dict[str, float] = field(default_factory=dict)
    """By part."""
    per_second: float = 0
    wal_bytes: float = 0
    commits: float = 0
    """Of transactions that wrote."""

    @property
    def all_cpu_us(self) -> float:
        return sum(self.cpu_us.values())

    def __str__(self) -> str:
        parts = ", ".join(f"{name} {used:,.0f}" for name, used in self.cpu_us.items())
        written = f"; {self.commits:.3f} commits, {self.wal_bytes:,.0f} WAL bytes" if self.commits else ""
        return f"{self.all_cpu_us:,.0f} CPU µs ({parts}){written}; {self.per_second:,.0f} a second"


@contextmanager
def metering(
    units: int, pids: Mapping[str, int], postgresql_url: str | None = None, own_name: str | None = None
) -> Iterator[Cost]:
    """The cost is known once the block has ended. With `own_name`, this process counts too, without its children."""

    def cpu() -> dict[str, float]:
        return {name: cpu_s(pid) for name, pid in pids.items()} | ({own_name: time.process_time()} if own_name else {})

    def written() -> tuple[int, int]:
        if not postgresql_url:
            return 0, 0
        with psycopg.connect(postgresql_url) as connection:
            [(wal, transactions)] = connection.execute(WRITTEN)
            return int(wal), transactions

    cost, (wal_before, commits_before), cpu_before, began = Cost(), written(), cpu(), time.perf_counter()
    yield cost
    cost.per_second = units / (time.perf_counter() - began)
    cost.cpu_us = {name: 1e6 * (used - cpu_before[name]) / units for name, used in cpu().items()}
    wal, commits = written()
    cost.wal_bytes, cost.commits = (wal - wal_before) / units, max(commits - commits_before - 1, 0) / units
