"""How fast expressions and the storage form are: `python -m benchmarks.expressions`."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from time import process_time
from timeit import repeat

from benchmarks import verdict
from bpmn.expressions import compile_condition
from bpmn.feel import Variables, dumps, loads

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LABELS = [{"fraud": n % 2 == 0, "tx_time": NOW - timedelta(days=n), "amount": Decimal(n)} for n in range(30)]
SCOPE: Variables = {"score": Decimal("0.7"), "amount": 120, "now": NOW, "labels": LABELS}
STORED: Variables = {
    "event": {"id": "t-1", "time": NOW, "card": "c-1", "terminal": "t-9", "amount": Decimal("12.50")},
    "features": {f"feature_{n}": Decimal(n) / 8 if n % 2 else n for n in range(32)},
    "score": Decimal("0.0123"),
    "action": "approve",
}
RATES_MIN = {
    "score >= 0.5 and amount > 100": 500_000,
    "${score >= 0.5 && amount > 100}": 250_000,
    'count(labels[fraud and tx_time <= now - @"P7D"])': 20_000,
    "amount / max([1, median(labels.amount)])": 50_000,
}
STORAGE_RATE_MIN = 50_000


def report(what: str, work: Callable[[], object], target: int) -> None:
    runs = target // 10
    rate = runs / min(repeat(work, timer=process_time, number=runs, repeat=5))
    print(f"{what}: {rate:,.0f}/s, target at least {target:,}: {verdict(rate >= target)}")


def main() -> None:
    for text, target in RATES_MIN.items():
        report(text, partial(compile_condition(text), SCOPE), target)
    report("dumps of 39 values", partial(dumps, STORED), STORAGE_RATE_MIN)
    report("loads of 39 values", partial(loads, dumps(STORED)), STORAGE_RATE_MIN)


if __name__ == "__main__":
    main()
