"""The speed of event rules: `python -m benchmarks.rules [EVENTS] [PART ...]`.

The parts are backtest, monitor and memory. With the full million events, each takes a few minutes.
"""

import gc
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

from benchmarks.flink import run_flink
from benchmarks.harness import (
    CASEWRIGHT,
    cpu_seconds_of,
    in_new_process,
    no_server,
    peak_mb,
    postgresql,
    report,
    scratch_home,
)
from benchmarks.rule_workload import RULES, payments, write_csv
from orchestrator.rules import Event, read_rules
from orchestrator.rules.cache import ENTRY_BYTES
from orchestrator.rules.replay import Backtest, Replay
from orchestrator.tables.records import chunks
from webapp.commands import GC_THRESHOLD

FILE = read_rules("payments.rules.yaml", RULES)
CACHE_ENTRIES = 250_000
MB = 2**20


def backtest(count: int) -> None:
    """Each program's start is measured on a file of ten events, and left out."""
    with TemporaryDirectory() as folder:
        few = write_csv(Path(folder, "few.csv"), payments(10, cards=1))
        many = write_csv(Path(folder, "many.csv"), payments(count))
        (ours_s, alerts), (flink_s, flink_alerts) = run_command(many), run_flink(many)
        our_start_s, flink_start_s = run_command(few)[0], run_flink(few)[0]
    if alerts != flink_alerts or not alerts:
        sys.exit(f"The backtest found {dict(alerts)}, but Flink {dict(flink_alerts)}")
    print(f"Both found {dict(alerts)}. CPU-seconds to start: {our_start_s:.1f}, and for Flink {flink_start_s:.1f}")
    ours, flink = count / (ours_s - our_start_s), count / (flink_s - flink_start_s)
    report("`casewright backtest` from CSV to JSON Lines, events per CPU-second", ours, least=75_000)
    report("Flink SQL from CSV to CSV, events per CPU-second", flink)
    report("The backtest as a multiple of Flink SQL", ours / flink, least=3)
    usual_s = evaluation_s(payments(count))
    report("The rules alone, on checked events in memory, per CPU-second", count / usual_s)
    report("The same on one hot key, as a multiple of the cost", evaluation_s(payments(count, 1)) / usual_s, most=2)


def run_command(file: Path) -> tuple[float, Counter[str]]:
    (rules := file.with_name("payments.rules.yaml")).write_bytes(RULES)
    with file.with_suffix(".jsonl").open("w+b") as output:
        seconds = cpu_seconds_of([*CASEWRIGHT, "backtest", rules, file], output)
        output.seek(0)
        return seconds, Counter(json.loads(line)["type"] for line in output)


def evaluation_s(sent: Iterable[dict[str, Any]]) -> float:
    preparing_s = 0.0

    def checked() -> Iterator[Event]:
        nonlocal preparing_s
        began = process_time()
        for chunk in chunks(map(FILE.event_types["Payment"].check, sent)):
            preparing_s += process_time() - began
            yield from chunk
            began = process_time()

    assert FILE.rule_set
    began = process_time()
    for _ in Backtest([Replay(FILE.rule_set, {}, MB)]).play(checked()):
        pass
    return process_time() - began - preparing_s


def monitor(count: int) -> None:
    """The events are logged first, a thousand to a transaction. The monitor then reads them, and commits its output."""
    for name, database in (("SQLite", no_server), ("PostgreSQL", postgresql)):
        with database() as url:
            logging_s, seconds, cpu_s, _ = in_new_process(follow_log, url, count, 0)
        report(f"{name}: events checked and logged per second", count / logging_s)
        report(f"{name}: events per second through one monitor", count / seconds, least=20_000)
        report(f"{name}: the same for each CPU-second of the monitor's process", count / cpu_s)
    with postgresql() as url:
        hot_cpu_s = in_new_process(follow_log, url, count, 1)[2]
    report("A monitor on one hot key, as a multiple of the cost", hot_cpu_s / cpu_s, most=2)


def memory(count: int) -> None:
    _, seconds, _, growth_mb = in_new_process(follow_log, "", count, count, CACHE_ENTRIES)
    limit_mb = CACHE_ENTRIES * ENTRY_BYTES // MB
    # A batch's events and the windows that they need stay until it ends, whatever the limit.
    report(f"MB that a monitor grows by over {count:,} keys, with a {limit_mb} MB cache", growth_mb, most=2 * limit_mb)
    report("Its events per second, each on a key that is not cached", count / seconds)


def follow_log(url: str, count: int, cards: int, cache_entries: int = 0) -> tuple[float, float, float, float]:
    """Seconds to log the events. Then the monitor's seconds, its CPU-seconds, and the MB that it grew by."""
    gc.set_threshold(GC_THRESHOLD)
    os.environ.update({"CASEWRIGHT_LIMIT_WINDOW_ENTRIES": str(cache_entries)} if cache_entries else {})
    with scratch_home(url):
        from orchestrator import events, solutions
        from orchestrator.monitors.models import Monitor
        from orchestrator.people.actors import SYSTEM
        from workers.monitoring import passing_watchers

        solutions.deploy(solutions.Solution("payments", {"payments.rules.yaml": RULES}), SYSTEM)
        logging_s = 0.0
        for batch in chunks(payments(count, cards), 1000):
            began = perf_counter()
            events.log_events(batch)
            logging_s += perf_counter() - began
        began, began_cpu, before_mb = perf_counter(), process_time(), peak_mb()
        with passing_watchers() as watchers:
            while watchers.step():
                pass
        if Monitor.objects.get().position < count:
            raise RuntimeError("the monitor did not get through the log")
        return logging_s, perf_counter() - began, process_time() - began_cpu, peak_mb() - before_mb


if __name__ == "__main__":
    gc.set_threshold(GC_THRESHOLD)
    for part in (backtest, monitor, memory):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
