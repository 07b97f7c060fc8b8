"""Steady load for a long time, with cases being worked and retention on. The arguments are the minutes and the pace.

What must grow is told from a leak by letting it fill first. The windows are loaded with history, and retention keeps
only a little more than they need, and the instances of a tenth of the run. The first third of the run is left for
caches and for vacuum to settle. Then the last third is compared with the middle one, at the peak of each for sizes,
which rise and fall with vacuum, and at the median for times. Tables that are kept for good are listed, and not judged.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from statistics import median
from threading import Event

import django
import psutil

from benchmarks.card_desk import (
    A_DAY,
    PACE,
    Desk,
    Latency,
    Transaction,
    arrivals,
    latency_of,
    open_desk,
    transactions,
    wait_for_jobs,
)
from orchestrator.database import execute, query, transactional
from orchestrator.tables.records import chunks

MINUTES, STRETCHES = 30, 15
START, EVENTS_KEPT = datetime(2016, 1, 1, tzinfo=UTC), timedelta(days=45)
CHORES_EVERY_S, PIECE_S = 2, 10
CHURNING = ("instance", "step", "score", "trace", "term", "event", "key", "job", "unread", "log", "task", "timer")
TABLES = """SELECT replace(relname, 'orchestrator_', ''), pg_table_size(relid) / 1048576.0::float,
            pg_indexes_size(relid) / 1048576.0::float, n_dead_tup FROM pg_stat_user_tables"""
WORKED = """SELECT count(*), (SELECT count(*) FROM orchestrator_incident) FROM orchestrator_event
            WHERE type = 'FraudLabel'"""
GROWTH_MAX = 1.15
# By kind of figure: how those of a third become one, and a rise that is too small to mean anything.
KINDS: dict[str, tuple[Callable[[list[float]], float], float]] = {
    "Memory, MB": (max, 5),
    "Table, MB": (max, 2),
    "Indexes, MB": (max, 2),
    "Dead rows": (max, 5000),
    "Latency, ms": (median, 5),
    "CPU µs a transaction": (median, 0),
}

Figures = dict[str, dict[str, float]]


def work_cases() -> None:
    """Every fifth is a fraud."""
    from orchestrator.processes import CompleteTask, apply
    from orchestrator.processes.instances import variables_of
    from workers.demo_traffic import HANDLERS, LEAD, open_tasks, verdict_on

    for task in open_tasks("fraud_case", "review"):
        frauds = {alert["event"]["id"] for alert in variables_of(task.instance)["alerts"] if task.id % 5 == 0}
        apply([verdict_on(task, frauds, HANDLERS[0])])
    approvals = open_tasks("fraud_case", "approve_block")
    apply([CompleteTask(task.id, {"approval": "block"}, actor=LEAD) for task in approvals])


def expire(instances_kept: timedelta) -> None:
    """The scheduler's own deleting. It is called from here as a period is whole days, and a run is not."""
    from orchestrator.retention.deleting import BATCH
    from orchestrator.retention.expiring import EVENTS_BATCH, delete_instances, delete_old_events
    from orchestrator.retention.models import Policy

    for process in ("card_fraud", "fraud_case"):
        while transactional(delete_instances)(Policy(key=process), datetime.now(UTC) - instances_kept) == BATCH:
            pass
    [(newest_us,)] = query("SELECT max(time_us) FROM orchestrator_event WHERE type = 'CardTransaction'")
    before = datetime.fromtimestamp(newest_us / 1e6, UTC) - EVENTS_KEPT
    while transactional(delete_old_events)(Policy(key="CardTransaction"), before) == EVENTS_BATCH:
        pass


@contextmanager
def chores(instances_kept: timedelta) -> Iterator[None]:
    stop = Event()

    def keep_on() -> None:
        while not stop.wait(CHORES_EVERY_S):
            work_cases()
            expire(instances_kept)

    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(keep_on)
        try:
            yield
        finally:
            stop.set()
        working.result()


def memory_mb(pid: int) -> float:
    """Without what is shared, such as PostgreSQL's buffers."""
    total, first = 0, psutil.Process(pid)
    for process in (first, *first.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += (used := process.memory_info()).rss - used.shared
    return total / 2**20


def stretch(desk: Desk, stream: Iterator[Transaction], seconds: float, pace: int) -> Figures:
    """The load goes in pieces, as retention would take the instances of a whole stretch before their times are read.

    Tables are looked at after each piece. Once a stretch would drift through autovacuum's minute, and look like growth.
    """
    pieces, latency = max(1, round(seconds / PIECE_S)), Latency([])
    count = int(seconds * pace / pieces)
    peaks: Figures = {kind: dict.fromkeys(sorted(CHURNING), 0) for kind in list(KINDS)[1:4]}
    with desk.installation.metering(pieces * count, "sender, cases and retention") as cost:
        for _ in range(pieces):
            sent = list(islice(stream, count))
            desk.send([desk.request(event) for event in sent], due := arrivals(count, pace))
            wait_for_jobs()
            latency.seconds += latency_of(sent, due).seconds
            for name, *sizes in query(TABLES):
                if name in CHURNING:
                    for peak, size in zip(peaks.values(), sizes, strict=True):
                        peak[name] = max(peak[name], size)
    return {
        "Memory, MB": {name: memory_mb(pid) for name, pid in desk.installation.pids.items()},
        **peaks,
        "Latency, ms": {f"p{percentile}": latency.ms(percentile) for percentile in (50, 95, 99)},
        "CPU µs a transaction": {"all": cost.all_cpu_us},
    }


def judge(stretches: list[Figures]) -> None:
    third = len(stretches) // 3
    print("\nThe middle third against the last")
    for kind, (summary, noise) in KINDS.items():
        findings = defaultdict(list)
        for name in stretches[0][kind]:
            values = [figures[kind][name] for figures in stretches]
            middle, last = summary(values[third:-third]), summary(values[-third:])
            is_flat = last <= max(middle * GROWTH_MAX, middle + noise)
            findings["flat" if is_flat else "GROWS"].append(f"{name} {middle:,.0f} to {last:,.0f}")
        for finding, names in findings.items():
            print(f"  {kind}, {finding}: {', '.join(names)}")
    others = [(table + indexes, name) for name, table, indexes, _ in query(TABLES) if name not in CHURNING]
    print(f"  The largest other tables, MB: {', '.join(f'{name} {size:.1f}' for size, name in sorted(others)[:-6:-1])}")


def main(minutes: int = MINUTES, pace: int = PACE) -> None:
    from orchestrator.events import log_events

    with open_desk() as desk:
        stream, stretches = transactions(START), []
        for batch in chunks(islice(stream, A_DAY * EVENTS_KEPT.days), 1000):
            log_events(batch, publish=False)
        execute("VACUUM ANALYZE")
        desk.send([desk.request(list(islice(stream, A_DAY)))])
        wait_for_jobs()
        with chores(max(timedelta(minutes=minutes / 10), timedelta(seconds=3 * PIECE_S))):
            for number in range(1, STRETCHES + 1):
                stretches.append(stretch(desk, stream, 60 * minutes / STRETCHES, pace))
                print(f"Stretch {number} of {STRETCHES}, at {pace} a second")
                for kind, figures in stretches[-1].items():
                    print(f"  {kind}: {', '.join(f'{name} {n:,.0f}' for name, n in figures.items())}", flush=True)
        judge(stretches)
        [(cases, incidents)] = query(WORKED)
        print(f"  Labels from worked cases: {cases:,}. Incidents: {incidents}. Sent again: {desk.sent_again}")


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    main(*map(int, sys.argv[1:]))
