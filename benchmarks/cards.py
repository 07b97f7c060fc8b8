"""Card transactions from HTTP to their decisions, through Celery: on empty tables, then on full ones.

The arguments are the number of finished instances to fill them with, and the seconds of single requests.
"""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

import django

from benchmarks import verdict
from benchmarks.card_desk import (
    A_DAY,
    ONE_WORKER,
    PACE,
    Desk,
    Latency,
    Transaction,
    arrivals,
    decided_at,
    latency_of,
    open_desk,
    transactions,
    wait_for_jobs,
)
from benchmarks.crowd import multiply
from benchmarks.installation import wait_until_at_rest
from benchmarks.meter import Cost
from orchestrator.database import execute, query
from orchestrator.tables.records import chunks

FINISHED, FINISHED_FOR_EACH_WAITING, SINGLES_S = 1_000_000, 10, 20
WARM_UP, IN_LISTS, LIST, CASES = 5000, 20_000, 1000, 1000
SLOW_PACE = 50
RATE_MIN, P99_MS_MAX, WORSE_MAX = 2000, 50, 1.25
START = datetime(2024, 1, 1, tzinfo=UTC)
# In whole weeks and past every window, so that the second round does the very same work.
BETWEEN_ROUNDS = timedelta(weeks=15)


@dataclass
class Round:
    rate: float
    in_lists: Cost
    latency: Latency
    singly: Cost


def in_lists(desk: Desk, stream: Iterator[Transaction], count: int) -> tuple[float, Cost]:
    """The rate is that of the decisions. The CPU counts until the reports have read them all."""
    sent = list(islice(stream, count))
    requests = [desk.request(list(batch)) for batch in chunks(sent, LIST)]
    with desk.installation.metering(count, "sender") as cost:
        began = time.time()
        desk.send(requests)
        wait_until_at_rest()
    return count / (max(decided_at(sent)) - began), cost


def singly(desk: Desk, stream: Iterator[Transaction], seconds: int, pace: int = PACE) -> tuple[Latency, Cost]:
    sent = list(islice(stream, pace * seconds))
    requests = [desk.request(event) for event in sent]
    with desk.installation.metering(len(sent), "sender") as cost:
        desk.send(requests, due := arrivals(len(sent), pace))
        wait_for_jobs()
        wait_until_at_rest()
    return latency_of(sent, due), cost


def measure(desk: Desk, start: datetime, seconds: int) -> Round:
    stream = transactions(start)
    in_lists(desk, stream, WARM_UP)
    rate, lists_cost = in_lists(desk, stream, IN_LISTS)
    print(f"  In lists of {LIST:,}: {rate:,.0f} a second, target {RATE_MIN:,}: {verdict(rate >= RATE_MIN)}")
    print(f"    {lists_cost}", flush=True)
    singly(desk, stream, 2)
    latency, cost = singly(desk, stream, seconds // 2, SLOW_PACE)
    print(f"  Singly at {SLOW_PACE} a second, so mostly alone: {latency}\n    {cost}", flush=True)
    latency, cost = singly(desk, stream, seconds)
    print(f"  Singly at {PACE} a second: {latency}, target p99 {P99_MS_MAX}: {verdict(latency.ms(99) < P99_MS_MAX)}")
    print(f"    {cost}", flush=True)
    return Round(rate, lists_cost, latency, cost)


def count(process: str, state: str) -> int:
    return int(
        query("SELECT count(*) FROM orchestrator_instance WHERE process = %s AND state = %s", process, state)[0][0]
    )


def fill(finished: int) -> None:
    """With copies of the first round, each earlier than the last, and of cases about other cards."""
    from bpmn.feel import from_python
    from orchestrator.processes import SendMessage, apply

    for number, event in enumerate(islice(transactions(START), CASES)):
        card = f"W{number}"
        alert = {"event": event | {"card": card}, "score": 0.5, "decision": "review"}
        apply([SendMessage("Evaluate Fraud", card, from_python({"card": card, "alert": alert}))])
    wait_until_at_rest()
    multiply(-(-finished // FINISHED_FOR_EACH_WAITING // count("fraud_case", "active")), only="fraud_case")
    screened = count("card_fraud", "completed")
    multiply(-(-finished // screened), -24 * (screened // A_DAY + 1), only="card_fraud", with_log=True)
    execute("CHECKPOINT")
    wait_until_at_rest()


def main(finished: int = FINISHED, seconds: int = SINGLES_S) -> None:
    with open_desk(ONE_WORKER) as desk:
        print(f"One worker for all topics, on {os.cpu_count()} cores", flush=True)
        measure(desk, START, seconds)
    with open_desk() as desk:
        print("The compose file's workers, on empty tables", flush=True)
        empty = measure(desk, START, seconds)
        began = time.monotonic()
        fill(finished)
        [(size,)] = query("SELECT pg_size_pretty(pg_database_size(current_database()))")
        held = f"{count('card_fraud', 'completed'):,} finished and {count('fraud_case', 'active'):,} waiting"
        print(f"With {held}: {size}, filled in {time.monotonic() - began:.0f} s", flush=True)
        full = measure(desk, START + BETWEEN_ROUNDS, seconds)
    print(f"Full tables against empty ones, target {WORSE_MAX} times")
    for what, ratio in {
        "Time in lists": empty.rate / full.rate,
        "CPU in lists": full.in_lists.all_cpu_us / empty.in_lists.all_cpu_us,
        "p99 singly": full.latency.ms(99) / empty.latency.ms(99),
        "CPU singly": full.singly.all_cpu_us / empty.singly.all_cpu_us,
    }.items():
        print(f"  {what}: {ratio:.2f}, {verdict(ratio <= WORSE_MAX)}")


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    main(*map(int, sys.argv[1:]))
