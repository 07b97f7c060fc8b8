"""From a Kafka topic to a decision for each transaction, with everything on this machine.

First `serve` alone on SQLite, then the parts of the compose file on PostgreSQL and Redis. The one argument is the
number of transactions.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import django
import psutil

from benchmarks import verdict
from benchmarks.flow import RATE_TARGET
from benchmarks.installation import wait_until_at_rest
from benchmarks.meter import metering
from bpmn.feel import from_python, to_json
from orchestrator.database import query
from orchestrator.database.home import embedded_database
from orchestrator.database.switching import using
from orchestrator.examples.card_simulator import simulate
from tests.support.cli import Casewright
from tests.support.databases import using_url
from tests.support.kafka import own_broker
from tests.support.stack import compose_stack

TOPIC = "card.payment"
TRANSACTIONS, WARM_UP = 50_000, 200
CELERY_RATE_TARGET = 2000
STALL_S = 120
OTHERS = {"tansu": "broker", "redis-server": "Redis"}

Setup = tuple[Any, dict[str, int], str | None]
"""The broker, the process id of each part, and the URL of PostgreSQL."""


@contextmanager
def embedded(folder: Path) -> Iterator[Setup]:
    casewright = Casewright(folder)
    casewright.env |= {"DATABASE_URL": "", "REDIS_URL": ""}
    with own_broker() as broker:
        broker.create(TOPIC)
        casewright.env |= broker.environment()
        casewright("deploy", "card_fraud")
        with (
            casewright.serving(stdout=sys.stderr) as (_, server),
            using(embedded_database(folder / "casewright.sqlite3")),
        ):
            yield broker, {"serve": server.pid}, None


@contextmanager
def composed(folder: Path) -> Iterator[Setup]:
    with compose_stack(folder) as stack, using_url(stack.database_url):
        stack.broker.create(TOPIC)
        stack.run("deploy", "card_fraud")
        with stack.up():
            pids = {name: part.process.pid for name, part in stack.parts.items()}
            yield stack.broker, pids | {"PostgreSQL": stack.postgresql.pid}, stack.database_url


def wait_for_decisions(count: int) -> None:
    """Cheaply, as it shares the processors with what it measures."""
    logged = "SELECT coalesce(max(position), 0), EXISTS (SELECT 1 FROM orchestrator_job) FROM orchestrator_event"
    deadline = time.monotonic() + STALL_S + count / 50
    while query(logged) != [(count, False)]:
        if time.monotonic() > deadline:
            sys.exit("the transactions did not get through")
        time.sleep(0.1)
    if query("SELECT count(end_element) FROM orchestrator_instance WHERE process = 'card_fraud'") != [(count,)]:
        sys.exit("not every transaction got its decision")


def measure(broker: Any, pids: dict[str, int], postgresql_url: str | None, records: list[bytes]) -> None:
    """The rate is that of the decisions. The CPU counts until the reports have read them all."""
    pids |= {OTHERS[child.name()]: child.pid for child in psutil.Process().children() if child.name() in OTHERS}
    broker.send(TOPIC, records[:WARM_UP])
    wait_for_decisions(WARM_UP)

    count, target = len(records) - WARM_UP, CELERY_RATE_TARGET if postgresql_url else RATE_TARGET
    with metering(count, pids, postgresql_url, "producer (this program)") as cost:
        began = time.perf_counter()
        broker.send(TOPIC, records[WARM_UP:])
        wait_for_decisions(len(records))
        rate = count / (time.perf_counter() - began)
        wait_until_at_rest()
    print(f"  Transactions per second: {rate:,.0f}, target {target:,}: {verdict(rate >= target)}")
    print(f"  For each, with its reports: {cost}")


def main(count: int) -> None:
    events = simulate(11, 1200, 2400, datetime(2024, 1, 1, tzinfo=UTC), days=10 + count / 1000)
    records = [to_json(from_python(event)).encode() for event, _ in islice(events, WARM_UP + count)]
    for title, setup in (("serve on SQLite", embedded), ("Separate parts on PostgreSQL and Redis", composed)):
        print(f"{title}, {count:,} transactions", flush=True)
        with tempfile.TemporaryDirectory() as folder, setup(Path(folder)) as parts:
            measure(*parts, records)


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    main(int(sys.argv[1]) if sys.argv[1:] else TRANSACTIONS)
