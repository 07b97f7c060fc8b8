"""Remakes the card fraud example's model from simulated transactions: `python -m benchmarks.example_model`."""

import csv
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.scratch_log import RULES, RULES_FILE, Item, batches, features, log, scratch_log, with_labels
from orchestrator.examples.card_simulator import simulate
from workers.training import train

MODEL = Path(str(RULES_FILE)).with_name("card_fraud_model.zip")
START = datetime(2024, 1, 1, tzinfo=UTC)

# Cards, days, and the days that a label takes. Each stretch begins with no history, and most have no labels,
# because that is how the model will first meet someone's data.
STRETCHES = [(30_000, 2, None), (8000, 8, None), (2000, 45, None), (2500, 60, 7), (1000, 40, 2)]

# A missed fraud costs more than a needless review, so the model sees only this share of the honest transactions.
# A score of 0.5 then means odds of fraud of this much to one.
HONEST_SHARE = 0.15

# Volumes, hours and levels of spending are habits of the simulator, which other people's data will not share.
IGNORED = ["weekend", "night", "count_1d", "count_7d", "mean_1d", "mean_7d", "mean_30d"]
IGNORED += ["terminal_count_1d", "terminal_count_7d", "terminal_count_30d"]
# These need weeks of history and labels, which only a model trained on your own log can count on.
IGNORED += ["earlier_mean", "times_earlier", "peak_times_earlier", "run_days", "cleared_days", "run_amount"]
RISING = ["amount", "times_usual", "week_times_usual", "card_frauds", "terminal_fraud_run"]
RISING += ["terminal_risk_1d", "terminal_risk_7d", "terminal_risk_30d"]
PARAMETERS = {"ntrees": 150, "max_depth": 5, "min_rows": 30, "monotone_constraints": dict.fromkeys(RISING, 1)}


def stretch(seed: int, cards: int, days: int, delay_days: int | None) -> Iterator[Item]:
    transactions = (
        (event | {"card": f"{seed}{event['card']}", "terminal": f"{seed}{event['terminal']}"}, is_fraud)
        for event, is_fraud in simulate(seed, cards, cards * (1 + seed % 2), START, days)
    )
    return transactions if delay_days is None else with_labels(transactions, timedelta(days=delay_days))


def examples(deployment: int) -> Iterator[dict[str, object]]:
    random = Random(1)
    for seed, (cards, days, delay_days) in enumerate(STRETCHES):
        print(f"Simulating {cards:,} cards for {days} days...", file=sys.stderr)
        for batch in batches(stretch(seed, cards, days, delay_days)):
            kept = {at: is_fraud for at, is_fraud in log(batch).items() if is_fraud or random.random() < HONEST_SHARE}
            for values, is_fraud in zip(features(deployment, kept), kept.values(), strict=True):
                row = {**values, "fraud": is_fraud}
                yield {name: None if value is None else f"{float(value):.10g}" for name, value in row.items()}


def main() -> None:
    with TemporaryDirectory() as folder, scratch_log() as deployment:
        table = Path(folder) / "transactions.csv"
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, [*RULES.feature_sets["card_features"].names, "fraud"])
            writer.writeheader()
            writer.writerows(examples(deployment))
        print("Training...", file=sys.stderr)
        report = train(table, "fraud", MODEL, ignore=IGNORED, parameters=PARAMETERS)
    print(f"Wrote {MODEL.name}: {MODEL.stat().st_size:,} bytes, trained on {report.training_rows:,} rows")
    for name, value in report.metrics.items():
        print(f"  {name:<28} {value:.4g}")


if __name__ == "__main__":
    main()
