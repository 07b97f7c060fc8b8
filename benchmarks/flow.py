"""From a file to a decision for each transaction, through `casewright ingest --wait` on the embedded database.

With no arguments it loads simulated transactions and their labels. Otherwise they are those of `ingest`.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import verdict
from benchmarks.harness import (
    CASEWRIGHT,
    peak_mb,
)
from orchestrator.examples.card_simulator import simulate

# Long enough to fill the longest window.
CARDS, TERMINALS, DAYS = 1200, 2400, 45
RATE_TARGET, MEMORY_MB_TARGET = 1000, 1024


def write_transactions(file: Path) -> None:
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, ["id", "time", "card", "terminal", "amount", "fraud"], extrasaction="ignore")
        writer.writeheader()
        for event, is_fraud in simulate(11, CARDS, TERMINALS, datetime(2024, 1, 1, tzinfo=UTC), DAYS):
            writer.writerow(event | {"fraud": int(is_fraud)})


def measure(home: Path, arguments: list[str]) -> None:
    env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    env["CASEWRIGHT_HOME"] = str(home)
    subprocess.run([*CASEWRIGHT, "deploy", "card_fraud"], env=env, check=True, stdout=subprocess.DEVNULL)

    began = time.perf_counter()
    ingest = subprocess.Popen([*CASEWRIGHT, "ingest", *arguments, "--wait"], env=env, stdout=subprocess.PIPE, text=True)
    _, status, usage = os.wait4(ingest.pid, 0)
    wall_s = time.perf_counter() - began
    assert ingest.stdout
    print(summary := ingest.stdout.read(), end="")
    if status or "incidents: 0" not in summary:
        sys.exit("not every transaction got its decision")

    count = int(summary.partition("instances: ")[2].split()[0].replace(",", ""))
    memory_mb = peak_mb(usage)
    for what, rate in (("second", count / wall_s), ("CPU-second", count / (usage.ru_utime + usage.ru_stime))):
        print(f"Transactions per {what}: {rate:,.0f}, target {RATE_TARGET:,}: {verdict(rate >= RATE_TARGET)}")
    print(f"Peak memory in MB: {memory_mb:,.0f}, target {MEMORY_MB_TARGET:,}: {verdict(memory_mb < MEMORY_MB_TARGET)}")
    print(f"Bytes stored per transaction: {sum(file.stat().st_size for file in home.iterdir()) / count:,.0f}")


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if not arguments:
            write_transactions(file := Path(folder, "transactions.csv"))
            arguments = [str(file), "--label", "fraud", "--label-delay", "P7D"]
        measure(Path(folder, "home"), arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
