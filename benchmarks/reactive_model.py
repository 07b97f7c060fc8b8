"""Remakes the model of `reactive_fraud` from seeded, made-up rows: `python -m benchmarks.reactive_model`."""

import csv
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import (
    CASEWRIGHT,
)
from orchestrator.examples.reactive_simulator import FEATURES, simulated
from workers.reactive_fraud.scoring import SHIPPED_MODEL

ROWS = 30_000
OPTIONS = ["--target", "fraud", "--ignore", "time", "--set", "ntrees=60", "--set", "max_depth=4"]


def main() -> None:
    with TemporaryDirectory() as folder:
        table = Path(folder, "transactions.csv")
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, [*FEATURES, "fraud"])
            writer.writeheader()
            for number in range(ROWS):
                features, is_fraud = simulated(f"training-{number}")
                writer.writerow({**features, "fraud": int(is_fraud)})
        subprocess.run([*CASEWRIGHT, "train", table, "--out", SHIPPED_MODEL, *OPTIONS], check=True)


if __name__ == "__main__":
    main()
