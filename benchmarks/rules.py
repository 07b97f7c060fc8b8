"""The speed of event rules: `python -m benchmarks.rules [EVENTS] [PART ...]`.

The parts are backtest, monitor and memory. With the full million events, each takes a few minutes.
"""

import gc
import json
import os
import resource
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, TypeVar

import django
from django.core.management import call_command

from benchmarks import verdict
from benchmarks.flink import run_flink
from benchmarks.rule_workload import RULES, cpu_seconds_of, payments, write_csv
from orchestrator.rules import Event, read_rules
from orchestrator.rules.cache import ENTRY_BYTES
from orchestrator.rules.replay import Backtest, Replay
from orchestrator.tables.records import chunks
from tests.support import servers
from webapp.commands import GC_THRESHOLD

T = TypeVar("T")
MANAGE = Path(__file__).parents[1] / "manage.py"
FILE = read_rules("payments.rules.yaml", RULES)
CACHE_ENTRIES = 250_000
MB = 2**20


def report(what: str, figure: float, least: float | None = None, most: float | None = None) -> None:
    target = f", target at least {least:,}: {verdict(figure >= least)}" if least else ""
    target += f", target at most {most:,}: {verdict(figure <= most)}" if most else ""
    print(f"{what}: {figure:,.{0 if figure > 100 else 2}f}{target}", flush=True)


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
        seconds = cpu_seconds_of([sys.executable, MANAGE, "backtest", rules, file], output)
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


@contextmanager
def no_server() -> Iterator[str]:
    yield ""


@contextmanager
def postgresql() -> Iterator[str]:
    with servers.postgresql(durable=True) as server:
        yield f"{server.url}/postgres"


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def follow_log(url: str, count: int, cards: int, cache_entries: int = 0) -> tuple[float, float, float, float]:
    """Seconds to log the events. Then the monitor's seconds, its CPU-seconds, and the MB that it grew by."""
    gc.set_threshold(GC_THRESHOLD)
    with TemporaryDirectory() as home:
        os.environ.update(CASEWRIGHT_HOME=home, DATABASE_URL=url, DJANGO_SETTINGS_MODULE="webapp.settings")
        os.environ.update({"CASEWRIGHT_LIMIT_WINDOW_ENTRIES": str(cache_entries)} if cache_entries else {})
        django.setup()
        from orchestrator import database, events, solutions
        from orchestrator.monitors.models import Monitor
        from orchestrator.people.actors import SYSTEM
        from workers.monitoring import passing_watchers

        if url:
            call_command("migrate", verbosity=0)
        database.prepare()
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


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    gc.set_threshold(GC_THRESHOLD)
    for part in (backtest, monitor, memory):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
