"""Two Celery workers against one on a backlog of card transactions, and what one PostgreSQL has to give them."""

import os
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import django

from benchmarks.kafka import cpu_s, wait_for_decisions
from orchestrator.database import query, transactional
from orchestrator.examples.card_simulator import simulate
from tests.support import servers
from tests.support.cli import Casewright
from tests.support.databases import using_url

TRANSACTIONS, WARM_UP, BATCH = 30_000, 4000, 1000
COSTS = "SELECT pg_current_wal_lsn() - '0/0', txid_current()"


def measure(workers: int, folder: Path) -> float:
    from orchestrator.events import log_events

    stream = (event for event, _ in simulate(11, 1200, 2400, datetime(2024, 1, 1, tzinfo=UTC), days=100))
    with ExitStack() as running:
        postgresql = running.enter_context(servers.postgresql(durable=True))
        casewright = Casewright(folder)
        casewright.env["DATABASE_URL"] = url = f"{postgresql.url}/postgres"
        casewright.env["REDIS_URL"] = running.enter_context(servers.redis_server())
        casewright("migrate")
        casewright("deploy", "card_fraud")
        running.enter_context(using_url(url))
        pids = [running.enter_context(casewright.started("worker")).pid for _ in range(workers)]
        server = int(Path(postgresql.folder, "postmaster.pid").read_text().split()[0])
        log_events(list(islice(stream, WARM_UP)))
        wait_for_decisions(WARM_UP)

        batches = [list(islice(stream, BATCH)) for _ in range(TRANSACTIONS // BATCH)]
        [(wal_before, commits_before)] = query(COSTS)
        server_before, began = cpu_s(server), time.perf_counter()
        # In one transaction, so that the workers see the whole backlog at once.
        transactional(lambda: [log_events(batch) for batch in batches])()
        logged, workers_before = time.perf_counter(), sum(map(cpu_s, pids))
        wait_for_decisions(WARM_UP + TRANSACTIONS)
        rate = TRANSACTIONS / (time.perf_counter() - logged)

        [(wal, commits)] = query(COSTS)
        print(f"{workers} worker(s): {rate:,.0f} transactions per second")
        print(f"  Logged and started per second, under the log's one lock: {TRANSACTIONS / (logged - began):,.0f}")
        for what, used in (
            ("Workers' CPU µs", 1e6 * (sum(map(cpu_s, pids)) - workers_before)),
            ("PostgreSQL's CPU µs", 1e6 * (cpu_s(server) - server_before)),
            ("WAL bytes", float(wal - wal_before)),
        ):
            print(f"  {what} per transaction: {used / TRANSACTIONS:,.0f}")
        print(f"  Writing transactions in the database: {commits - commits_before:,}")
    return rate


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        one, two = (measure(workers, Path(folder)) for workers in (1, 2))
    print(f"Two workers against one, on {os.cpu_count()} cores that PostgreSQL shares: {two / one:.2f} times")


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    main()
