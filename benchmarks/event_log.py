"""The cost of logging a transaction with its label, and of its features: `python -m benchmarks.event_log [DAYS]`."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from time import process_time

from benchmarks.harness import (
    peak_mb,
    report,
)
from benchmarks.scratch_log import Item, batches, features, log, scratch_log, with_labels
from orchestrator.examples.card_simulator import simulate

START = datetime(2024, 1, 1, tzinfo=UTC)
HOT_TRANSACTIONS = 50_000


def measure(deployment: int, items: Iterable[Item]) -> tuple[float, float]:
    """CPU-µs for each transaction: to log it, and to compute its features."""
    count, logging_s, features_s = 0, 0.0, 0.0
    for batch in batches(items):
        began = process_time()
        positions = log(batch)
        logged = process_time()
        count += len(list(features(deployment, positions)))
        logging_s += logged - began
        features_s += process_time() - logged
    return logging_s / count * 1e6, features_s / count * 1e6


def main(days: int) -> None:
    with scratch_log() as deployment:
        usual = simulate(1, 5000, 10_000, START, days)
        logging_us, features_us = measure(deployment, with_labels(usual, timedelta(days=7)))
        report("CPU-µs to log a transaction and its label", logging_us, most=100)
        report("CPU-µs for a transaction's features", features_us, most=150)
        report("Peak memory in MB", peak_mb(), most=400)

        many = simulate(2, HOT_TRANSACTIONS // 20, 1, START + timedelta(days), 10)
        _, hot_us = measure(deployment, ((event | {"card": "hot", "terminal": "hot"}, False) for event, _ in many))
        report("Features on one hot key, as a multiple of the usual", hot_us / features_us, most=2)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 45)
