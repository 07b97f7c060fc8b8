"""Remakes the model of `reactive_fraud` from seeded, made-up rows: `python -m benchmarks.reactive_model`."""

import csv
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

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
        casewright = Path(sys.executable).with_name("casewright")
        subprocess.run([casewright, "train", table, "--out", SHIPPED_MODEL, *OPTIONS], check=True)


if __name__ == "__main__":
    main()
