"""Two Celery workers against one on a backlog of card transactions, and what one PostgreSQL has to give them."""

import os
import time
from datetime import UTC, datetime
from itertools import islice

import django

from benchmarks.installation import installed
from benchmarks.kafka import wait_for_decisions
from orchestrator.database import transactional
from orchestrator.examples.card_simulator import simulate

TRANSACTIONS, WARM_UP, BATCH = 30_000, 4000, 1000


def measure(workers: int) -> float:
    from orchestrator.events import log_events

    stream = (event for event, _ in simulate(11, 1200, 2400, datetime(2024, 1, 1, tzinfo=UTC), days=100))
    with installed() as installation:
        installation.casewright("deploy", "card_fraud")
        for number in range(workers):
            installation.start(f"worker {number + 1}", "worker")
        log_events(list(islice(stream, WARM_UP)))
        wait_for_decisions(WARM_UP)

        batches = [list(islice(stream, BATCH)) for _ in range(TRANSACTIONS // BATCH)]
        with installation.metering(TRANSACTIONS, "intake") as cost:
            began = time.perf_counter()
            # In one transaction, so that the workers see the whole backlog at once.
            transactional(lambda: [log_events(batch) for batch in batches])()
            logged = time.perf_counter()
            wait_for_decisions(WARM_UP + TRANSACTIONS)
            rate = TRANSACTIONS / (time.perf_counter() - logged)
    print(f"{workers} worker(s): {rate:,.0f} transactions per second")
    print(f"  Logged and started per second, under the log's one lock: {TRANSACTIONS / (logged - began):,.0f}")
    print(f"  For each, with its intake but without reports: {cost}")
    return rate


def main() -> None:
    one, two = measure(1), measure(2)
    print(f"Two workers against one, on {os.cpu_count()} cores that PostgreSQL shares: {two / one:.2f} times")


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    main()
