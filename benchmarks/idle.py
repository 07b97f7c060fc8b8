"""`serve` with every example deployed and nothing to do. The one argument is the seconds for which it is watched."""

import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psutil

from benchmarks.harness import report
from benchmarks.meter import cpu_s, metering
from orchestrator.examples import examples
from tests.support import servers
from tests.support.cli import Casewright

READY_S_MAX, MEMORY_MB_MAX, CPU_PERCENT_MAX = 3, 300, 1
# Monitors look at the wall clock only after ten seconds.
SETTLE_S, WATCHED_S = 12, 20


def measure(casewright: Casewright, database: dict[str, int], watched_s: int) -> None:
    casewright("migrate")
    for name in examples():
        casewright("deploy", name)
    began = time.monotonic()
    with casewright.serving(stdout=subprocess.DEVNULL) as (address, server):
        urlopen(f"{address}/").close()
        report("  Seconds until it has sent a page", time.monotonic() - began, most=READY_S_MAX)
        report("  CPU-seconds until then", cpu_s(server.pid))
        time.sleep(SETTLE_S)
        with metering(1, {"serve": server.pid} | database) as cost:
            time.sleep(watched_s)
        processes = [first := psutil.Process(server.pid), *first.children(recursive=True)]
        resident_mb = sum(process.memory_info().rss for process in processes) / 2**20
    report(f"  Resident MB of its {len(processes)} processes", resident_mb, most=MEMORY_MB_MAX)
    percents = {name: used_us * cost.per_second / 1e4 for name, used_us in cost.cpu_us.items()}
    parts = ", ".join(f"{name} {percent:.2f}" for name, percent in percents.items())
    report(f"  Percent of a core ({parts})", sum(percents.values()), most=CPU_PERCENT_MAX)


def main(watched_s: int = WATCHED_S) -> None:
    for title, database in (("SQLite", nullcontext()), ("PostgreSQL", servers.postgresql(durable=True))):
        print(title, flush=True)
        with TemporaryDirectory() as home, database as server:
            casewright = Casewright(Path(home))
            casewright.env |= {"DATABASE_URL": f"{server.url}/postgres" if server else "", "REDIS_URL": ""}
            measure(casewright, {title: server.pid} if server else {}, watched_s)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
