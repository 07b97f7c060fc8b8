"""The speed of documents: `python -m benchmarks.documents [PARTIES] [sqlite | postgresql]`.

Each party reports its revenue for six months to `tax_monitoring`, and one in fifty reports is corrected. One party in
ten is a carpenter in Oslo, whose reports the monitor picks out and compares. It runs with a tenth of the parties too.
One process publishes and another monitors, and the time runs until the monitor has committed the last.
"""

import gc
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from time import perf_counter, process_time
from typing import Any

import django

from benchmarks.harness import (
    in_new_process,
    no_server,
    postgresql,
    report,
    scratch_home,
)
from orchestrator.tables.records import chunks
from webapp.commands import GC_THRESHOLD

EXAMPLE = files("orchestrator.examples") / "tax_monitoring"
MONTHS, BATCH = 6, 1000
WATCHED_SHARE, CORRECTED_SHARE, LOW_SHARE = 0.1, 0.02, 0.02
PAGES_READ, PAGE_ENTRIES = 30, 100
GROWTH_MAX = 1.3
IDLE_S = 0.02
# It reports for others, so that its lane is long.
EMPLOYER = "employer"


@dataclass
class Figures:
    documents: int
    derived: int
    seconds: float
    publishing_cpu_s: float
    monitoring_cpu_s: float
    page_ms: tuple[float, ...] = ()

    @property
    def rate(self) -> float:
        return self.documents / self.seconds

    @property
    def cpu_s_each(self) -> float:
        return (self.publishing_cpu_s + self.monitoring_cpu_s) / self.documents


def registry(parties: list[str]) -> Iterator[dict[str, Any]]:
    for number, party in enumerate(parties):
        trade = "carpenter" if number < WATCHED_SHARE * len(parties) else "baker"
        yield {"type": "Party", "time": "2023-12-01T00:00:00Z", "party": party, "trade": trade, "city": "Oslo"}
        if number % 5 == 0:
            pay = {"employer": EMPLOYER, "year": 2024, "wages": 1000, "withheld": 300}
            yield {"type": "IncomeStatement", "time": "2023-12-01T00:00:00Z", "party": party} | pay


def reports(parties: list[str], chance: random.Random) -> Iterator[dict[str, Any]]:
    """In no order of parties, as they would come."""
    usual = {party: 50_000 if chance.random() < LOW_SHARE else 100_000 for party in parties}
    for month in range(1, MONTHS + 1):
        opening, apart = datetime(2024, month + 1, 1, tzinfo=UTC), timedelta(days=20) / len(parties)
        filed: list[dict[str, Any]] = [
            {"type": "RevenueReport", "id": f"{chance.getrandbits(64):x}", "party": party, "month": f"2024-0{month}-01"}
            | {"time": (opening + place * apart).isoformat(), "revenue": usual[party] + chance.randint(0, 9999)}
            for place, party in enumerate(chance.sample(parties, len(parties)))
        ]
        yield from filed
        for first in chance.sample(filed, int(CORRECTED_SHARE * len(filed))):
            later = {"id": f"{first['id']}b", "time": f"2024-0{month + 1}-25T12:00:00Z", "corrects": first["id"]}
            yield first | later | {"revenue": first["revenue"] + 1}


def measure(url: str, count: int) -> Figures:
    gc.set_threshold(GC_THRESHOLD)
    with scratch_home(url):
        from orchestrator import solutions

        solutions.deploy(solutions.find_solution(str(EXAMPLE)))
        chance = random.Random(1)
        parties = [str(number) for number in chance.sample(range(10**8, 10**9), count)]
        ours, theirs = Pipe()
        (process := get_context("spawn").Process(target=monitor, args=[theirs])).start()
        theirs.close()
        try:
            publish_all(list(registry(parties)), ours)
            figures = publish_all(list(reports(parties, chance)), ours)
        finally:
            process.terminate()
            process.join()
        figures.page_ms = page_ms()
        return figures


def monitor(publisher: Connection) -> None:
    """Each time that it is asked, it gets to the log's end, and answers with the CPU time that it has used."""
    gc.set_threshold(GC_THRESHOLD)
    django.setup()
    from workers.monitoring import passing_watchers

    with passing_watchers() as watchers:
        while True:
            is_asked = publisher.poll(IDLE_S)
            while watchers.step():
                pass
            if is_asked:
                publisher.recv()
                publisher.send(process_time())


def publish_all(documents: list[dict[str, Any]], to_monitor: Connection) -> Figures:
    from orchestrator import monitors
    from orchestrator.documents.publishing import publish
    from orchestrator.monitors.models import Monitor
    from orchestrator.people.actors import SYSTEM

    def monitors_cpu_s() -> float:
        to_monitor.send(None)
        return float(to_monitor.recv())

    start, before_s = monitors.log_end(), monitors_cpu_s()
    began, began_cpu = perf_counter(), process_time()
    for batch in chunks(documents, BATCH):
        if refused := [result for result in publish(batch, SYSTEM) if isinstance(result, Exception)]:
            raise refused[0]
    end, publishing_s = monitors.log_end(), process_time() - began_cpu
    monitoring_s, seconds = monitors_cpu_s() - before_s, perf_counter() - began
    if monitors.failures_after(start) or Monitor.objects.get().position < end:
        raise RuntimeError("the monitor did not get through the log")
    return Figures(len(documents), monitors.derived_after(start).total(), seconds, publishing_s, monitoring_s)


def page_ms() -> tuple[float, ...]:
    """For each kind of lane, the least for a full page, with its JSON."""
    from bpmn.feel import to_json
    from orchestrator.documents import lanes, rights, versions
    from orchestrator.people.actors import SYSTEM

    def time_ms(type_name: str | None, party: str | None, after: int) -> float:
        began, reader = perf_counter(), rights.reader(SYSTEM)
        page = lanes.newer(reader, lanes.lane_for(reader, type_name, party), after, PAGE_ENTRIES)
        to_json(list(map(versions.as_json, page.entries)))
        if len(page.entries) < PAGE_ENTRIES:
            raise RuntimeError("there are too few parties to fill a page")
        return (perf_counter() - began) * 1000

    middle = lanes.last_cursor() // 2
    asked = [
        (None, None, middle),
        ("SegmentRevenue", None, middle),
        (None, EMPLOYER, 0),
        ("IncomeStatement", EMPLOYER, 0),
    ]
    return tuple(min(time_ms(*each) for _ in range(PAGES_READ)) for each in asked)


def main(parties: int, databases: list[str]) -> None:
    for name, database in (("SQLite", no_server), ("PostgreSQL", postgresql)):
        if databases and name.lower() not in databases:
            continue
        runs = []
        for count in (parties // 10, parties):
            with database() as url:
                runs.append(in_new_process(measure, url, count))
        small, large = runs
        print(f"{name}: {large.documents:,} documents, from which {large.derived:,} more were derived")
        report("  published and monitored per second", large.rate, least=10_000)
        report("  per CPU-second of the publisher", large.documents / large.publishing_cpu_s)
        report("  per CPU-second of the monitor", large.documents / large.monitoring_cpu_s)
        report("  the time for one, as a multiple of that at a tenth", small.rate / large.rate, most=GROWTH_MAX)
        report("  the same for the CPU time of both", large.cpu_s_each / small.cpu_s_each, most=GROWTH_MAX)
        for lane, before, after in zip(("all", "type", "party", "both"), small.page_ms, large.page_ms, strict=True):
            report(
                f"  a page of the lane by {lane} takes {after:.1f} ms; as a multiple", after / before, most=GROWTH_MAX
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000, sys.argv[2:])
