"""`casewright replay` of card_fraud with a lower threshold, over simulated transactions that it has decided.

They come in hour by hour with their late labels, and handlers judge the cases in between.
"""

import json
import resource
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

from benchmarks import verdict
from benchmarks.harness import (
    CASEWRIGHT,
    peak_mb,
    scratch_home,
)
from orchestrator.examples import examples
from orchestrator.examples.card_simulator import simulate

CARDS, TERMINALS, DAYS = 1200, 2400, 20
START, SHIFT, LABEL_DELAY = datetime(2024, 1, 1, tzinfo=UTC), timedelta(hours=1), timedelta(days=7)
RATE_TARGET = 2000


def record(days: int) -> None:
    from orchestrator.events import event_types
    from orchestrator.rules.labels import label_event
    from workers.demo_traffic import judge_cases, log_all
    from workers.rig import running_rig

    with running_rig() as rig:
        rig.now = START
        rig.deploy("card_fraud")
        simulated, label = list(simulate(11, CARDS, TERMINALS, START, days)), event_types()["FraudLabel"]
        frauds = [event for event, is_fraud in simulated if is_fraud]
        labels = [label_event(label, event, True, event["time"] + LABEL_DELAY) for event in frauds]
        events = sorted([*(event for event, _ in simulated), *labels], key=lambda event: event["time"])
        for shift, arriving in groupby(events, lambda event: (event["time"] - START) // SHIFT):
            rig.now = START + (shift + 1) * SHIFT
            log_all(arriving, publish=True)
            rig.settle()
            rig.now += timedelta(minutes=10)
            judge_cases({event["id"] for event in frauds})
            rig.settle()


def measure(folder: Path) -> None:
    table = (examples()["card_fraud"] / "card_decision.dmn").read_text().replace("0.5", "0.3")
    (draft := folder / "card_decision.dmn").write_text(table)
    command = [*CASEWRIGHT, "replay", str(draft), "--json"]
    began = time.perf_counter()
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    wall_s, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)

    count, changed = report["decisions"]["compared"], report["decisions"]["changed"]
    print(f"Transactions: {count:,}, changed decisions: {changed:,}, cases: {report['workload']['cases']}")
    rate = count / wall_s
    print(
        f"Transactions per second, with the start: {rate:,.0f}, target {RATE_TARGET:,}: {verdict(rate >= RATE_TARGET)}"
    )
    print(f"Transactions per CPU-second, of both processes: {count / (usage.ru_utime + usage.ru_stime):,.0f}")
    print(f"Peak memory of the larger process in MB: {peak_mb(usage):,.0f}")


def main(days: int = DAYS) -> None:
    with scratch_home() as home:
        record(days)
        measure(home)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
