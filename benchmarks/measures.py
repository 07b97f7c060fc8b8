"""Four-tag ticks into durable measures, and a year's query: `python -m benchmarks.measures [EVENTS] [DATABASE ...]`.

The databases are sqlite and postgresql. A tenth of the events is compared with all of them.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, NamedTuple

import django
from django.core.management import call_command

from benchmarks.harness import in_new_process, no_server, postgresql, report
from orchestrator.examples.stock_simulator import ticks
from orchestrator.tables.records import chunks
from webapp.commands import GC_THRESHOLD

RULES = b"""
timezone: Europe/Oslo
events:
  StockTick: {fields: {tags: list, price: number, volume: number, locations: list}}
windows:
  measures:
    of: StockTick
    by_each: 'combinations(tags, {ACME: "AcmeSoftware", AAPL: "Apple"})'
    bucket: PT1M
    signals: [price, volume]
"""
START = datetime(2024, 1, 1, tzinfo=UTC)
SYMBOLS = 100
EXAMPLE = files("orchestrator.examples") / "stock_measures" / "stock_measures.rules.yaml"
BATCH = 1000
# The monitor takes what has come meanwhile. At the target's rate, this is half a second of it.
TURN = 5000
# What gathers at that rate while a live monitor rests.
TURN_LEAST = 2000
QUERIES = 15


class Cost(NamedTuple):
    events: int
    seconds: float
    cpu_s: float
    logging_cpu_s: float


@contextmanager
def deployed(
    url: str, rules: bytes = RULES, batch_size: int = BATCH, turn_size: int = TURN
) -> Iterator[Callable[[Iterable[dict[str, Any]]], Cost]]:
    """Gives a function that logs events and has them stored as measures, in turns. Making them up is not counted."""
    gc.set_threshold(GC_THRESHOLD)
    with TemporaryDirectory() as home:
        os.environ.update(CASEWRIGHT_HOME=home, DATABASE_URL=url, DJANGO_SETTINGS_MODULE="webapp.settings")
        django.setup()
        from orchestrator import database, events, solutions
        from orchestrator.people.actors import SYSTEM
        from workers.monitoring import passing_watchers

        if url:
            call_command("migrate", verbosity=0)
        database.prepare()
        solutions.deploy(solutions.Solution("market", {"market.rules.yaml": rules}), SYSTEM)

        def take_turn(turn: list[dict[str, Any]]) -> Cost:
            began, began_cpu = perf_counter(), process_time()
            for batch in chunks(turn, batch_size):
                events.log_events(batch)
            logging_cpu_s = process_time() - began_cpu
            while watchers.step():
                pass
            return Cost(len(turn), perf_counter() - began, process_time() - began_cpu, logging_cpu_s)

        with passing_watchers() as watchers:
            yield lambda sent: total(map(take_turn, chunks(sent, turn_size)))


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


def summary_of(key: str, start: str = "", end: str = "", every: str = "") -> Any:
    from orchestrator.measures import finding, periods

    return periods.summarise(finding.find_measure("market", "measures"), periods.Asked(key, start, end, every))


def intake(url: str, count: int) -> tuple[Cost, Cost]:
    """Of the first tenth, and of all."""
    random, rounds, second = Random(1), count // SYMBOLS // 10, timedelta(seconds=1)
    with deployed(url) as take:
        first = take(ticks(random, START, rounds, second, SYMBOLS))
        whole = total([first, take(ticks(random, START + rounds * second, 9 * rounds, second, SYMBOLS))])
        stored = sum(summary_of(exchange).whole.count for exchange in ("NASDAQ", "FTSE", "OSE", "NSE"))
        if stored != whole.events:
            raise RuntimeError(f"{whole.events:,} events were sent, but the measures hold {stored:,}")
        return first, whole


def second_by_second(url: str, rules: bytes, count: int) -> Cost:
    """Each second's ticks are a commit of their own."""
    with deployed(url, rules, SYMBOLS, TURN_LEAST) as take:
        return take(ticks(Random(1), START, count // SYMBOLS, timedelta(seconds=1), SYMBOLS))


def year(url: str) -> tuple[dict[str, tuple[float, float]], Cost]:
    """The median milliseconds and CPU-milliseconds of each query, and the cost of the year's events."""
    with deployed(url) as take:
        cost = take(ticks(Random(1), START, 366 * 24, timedelta(hours=1), symbols=1))
        found = {}
        for every in ("day", "month"):
            timings = []
            for _ in range(QUERIES):
                began, began_cpu = perf_counter(), process_time()
                period = summary_of("AAPL, Technology", "2024-01-01T09:30", "2024-12-31T16:30", every)
                timings.append((perf_counter() - began, process_time() - began_cpu))
                if len(period.buckets) != {"day": 366, "month": 12}[every]:
                    raise RuntimeError(f"a year came to {len(period.buckets)} buckets by {every}")
            found[every] = 1000 * median(t[0] for t in timings), 1000 * median(t[1] for t in timings)
        return found, cost


def main(count: int, chosen: list[str]) -> None:
    for name, database in (("SQLite", no_server), ("PostgreSQL", postgresql)):
        if chosen and name.lower() not in chosen:
            continue
        with database() as url:
            first, whole = in_new_process(intake, url, count)
        report(f"{name}: events per second, logged and stored as measures", whole.events / whole.seconds, least=10_000)
        report(f"{name}: the same for each CPU-second of our process", whole.events / whole.cpu_s)
        report(f"{name}: the share of that which is logging", whole.logging_cpu_s / whole.cpu_s)
        growth = (whole.seconds / whole.events) / (first.seconds / first.events)
        report(f"{name}: the cost of an event at ten times the size, as a multiple", growth, most=1.2)
        report(f"{name}: the same in CPU time", (whole.cpu_s / whole.events) / (first.cpu_s / first.events))
        for what, rules in (("measures alone", RULES), ("stock_measures, with its rule", EXAMPLE.read_bytes())):
            with database() as url:
                cost = in_new_process(second_by_second, url, rules, count // 5)
            report(f"{name}: sent {SYMBOLS} at a time, per second, into {what}", cost.events / cost.seconds)
            report(f"{name}: the same for each CPU-second of our process", cost.events / cost.cpu_s)
        with database() as url:
            queries, sparse = in_new_process(year, url)
        for every, (ms, cpu_ms) in queries.items():
            report(f"{name}: ms for a year by {every} ({cpu_ms:.1f} of CPU)", ms, most=50)
        report(f"{name}: events per CPU-second when each is alone in its hour", sparse.events / sparse.cpu_s)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000, sys.argv[2:])
