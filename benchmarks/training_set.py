"""A training set from a log as large as the Fraud Detection Handbook's: `python -m benchmarks.training_set [FILE]`.

FILE is the Handbook's transactions; without it, as many are simulated. Filling the log is not timed, and takes longer.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

import duckdb
import psutil

from benchmarks import verdict
from benchmarks.harness import (
    CASEWRIGHT,
    childrens_cpu_s,
)
from benchmarks.scratch_log import BATCH, Item, batches, log, scratch_log, with_labels
from orchestrator.examples.card_simulator import simulate

ROWS, CARDS, TERMINALS = 1_754_155, 5000, 10_000
SECONDS_MAX, BYTES_MAX = 180, 2e9
LABEL_DELAY = timedelta(days=7)


def handbook(file: str) -> Iterator[Item]:
    columns = "TRANSACTION_ID, TX_DATETIME, CUSTOMER_ID, TERMINAL_ID, TX_AMOUNT, TX_FRAUD"
    result = duckdb.connect().execute(f"SELECT {columns} FROM read_csv(?)", [file])
    while rows := result.fetchmany(BATCH):
        for id_, moment, card, terminal, amount, fraud in rows:
            fields = {"card": card, "terminal": terminal, "amount": amount}
            yield {"id": id_, "type": "CardTransaction", "time": moment.replace(tzinfo=UTC), **fields}, fraud == 1


def measured(command: list[str]) -> tuple[float, float, int]:
    """Seconds, CPU seconds, and the most memory that the process and its children held together."""
    started, before_s, peak = time.perf_counter(), childrens_cpu_s(), 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))))
            time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - started, childrens_cpu_s() - before_s, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("--rows", type=int, default=ROWS)
    options = parser.parse_args()
    start = datetime(2024, 1, 1, tzinfo=UTC)
    transactions = handbook(options.file) if options.file else simulate(1, CARDS, TERMINALS, start, 365)
    with scratch_log():
        print(f"Logging {options.rows:,} transactions and their labels...", file=sys.stderr)
        for batch in batches(with_labels(islice(transactions, options.rows), LABEL_DELAY)):
            log(batch)
        # The last week has no labels yet. With no maturity it is in the set all the same.
        export = ["--export", f"{os.environ['CASEWRIGHT_HOME']}/set.parquet", "--maturity", "P0D"]
        now = ["--known-by", datetime.now(UTC).isoformat()]
        seconds, cpu_s, peak = measured([*CASEWRIGHT, "train", "card_fraud", *export, *now])
    print(f"{seconds:.1f} s, {cpu_s:.1f} s of CPU ({cpu_s / options.rows * 1e6:.0f} µs a row), {peak / 1e9:.2f} GB")
    if options.rows == ROWS:
        print(f"Within {SECONDS_MAX} s: {verdict(seconds <= SECONDS_MAX)}. Within 2 GB: {verdict(peak <= BYTES_MAX)}.")


if __name__ == "__main__":
    main()
