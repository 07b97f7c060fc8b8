"""The orders as a DBOS workflow of three steps, in this process, with DBOS's defaults."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from dbos import DBOS, DBOSClient

from benchmarks.orders import STEPS, order, result_of
from tests.support.servers import wait_until

QUEUE = "orders"
Way = Callable[[range], None]
"""Runs the orders with these numbers to their end."""


@DBOS.step()
def step(name: str, variables: dict[str, Any]) -> dict[str, Any]:
    return result_of(name, variables)


@DBOS.workflow(name="fulfil")
def fulfil(variables: dict[str, Any]) -> None:
    for name in STEPS:
        variables |= step(name, variables)


@contextmanager
def ways(url: str, callers: int, batch: int) -> Iterator[dict[str, Way]]:
    """Each way that DBOS has of starting many."""
    DBOS(config={"name": "peer", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    DBOS.register_queue(QUEUE, polling_interval_sec=0.1)
    client = DBOSClient(system_database_url=url)
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))

    def enqueued(numbers: range) -> None:
        for first in range(0, len(numbers), batch):
            with engine.begin() as connection:
                for number in numbers[first : first + batch]:
                    options: Any = {"queue_name": QUEUE, "workflow_name": "fulfil"}
                    client.enqueue_in_transaction(connection, options, order(number))
        wait_until(lambda: not DBOS.list_queued_workflows(limit=1, load_input=False), "DBOS's queue", timeout_s=600)

    def started(numbers: range) -> None:
        for handle in [DBOS.start_workflow(fulfil, order(number)) for number in numbers]:
            handle.get_result()

    def called(numbers: range) -> None:
        with ThreadPoolExecutor(callers) as pool:
            list(pool.map(fulfil, map(order, numbers)))

    def in_turn(numbers: range) -> None:
        for number in numbers:
            fulfil(order(number))

    try:
        yield {
            f"enqueued {batch} to a transaction": enqueued,
            "started in the background": started,
            f"called by {callers} threads": called,
            "called one after another": in_turn,
        }
    finally:
        engine.dispose()
        client.destroy()
        DBOS.destroy()


def succeeded() -> int:
    return len(DBOS.list_workflows(status="SUCCESS", load_input=False, load_output=False))
