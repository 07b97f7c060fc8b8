"""How well `card_fraud` finds the Fraud Detection Handbook's frauds, under the book's protocol and beside its baseline.

`python -m benchmarks.detection [HANDBOOK.csv.gz [FIRST_DAY]]`. A week from the first day is learnt from, the next is
left out, as labels take that long, and the third is the test. Each day of it leaves out the cards known to be stolen.
"""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import duckdb
import numpy as np

from benchmarks import verdict
from benchmarks.scratch_log import RULES, RULES_FILE, scratch_log
from orchestrator.mojo import read_model
from orchestrator.rules.training import Training
from tests.support.programs import SHARED

if TYPE_CHECKING:
    from orchestrator.learning.sets import TrainingSet

TARGET, BOOKS_BASELINE = 0.75, 0.658
BOOKS_FIRST_DAY, BOOKS_FEATURES = "2018-07-25", 15
WEEK = timedelta(days=7)
# The longest window, and the week by which its labels lag.
WARM_UP = timedelta(days=45)
COLUMNS = "id=TRANSACTION_ID time=TX_DATETIME card=CUSTOMER_ID terminal=TERMINAL_ID amount=TX_AMOUNT"
TESTED = """
    WITH rows AS (FROM read_csv($file)),
    known AS (SELECT CUSTOMER_ID, min(TX_DATETIME::DATE) + 8 AS day FROM rows
              WHERE TX_FRAUD = 1 AND TX_DATETIME >= $start::DATE GROUP BY ALL)
    SELECT TRANSACTION_ID::VARCHAR FROM rows LEFT JOIN known USING (CUSTOMER_ID)
    WHERE TX_DATETIME::DATE - $start::DATE BETWEEN 14 AND 20 AND (day IS NULL OR day > TX_DATETIME::DATE)
"""


def load(file: Path, since: datetime, until: datetime) -> None:
    with TemporaryDirectory() as folder:
        part = Path(folder, "transactions.csv")
        duckdb.execute(
            "COPY (SELECT TRANSACTION_ID, TX_DATETIME, CUSTOMER_ID, TERMINAL_ID, TX_AMOUNT, TX_FRAUD"
            " FROM read_csv($file) WHERE TX_DATETIME >= $since AND TX_DATETIME < $until) TO $part",
            {"file": str(file), "part": str(part), "since": since.date(), "until": until.date()},
        )
        options = f"--history --label TX_FRAUD --label-delay P7D --map {COLUMNS}".split()
        subprocess.run([Path(sys.executable).with_name("casewright"), "ingest", part, *options], check=True)


def tested(file: Path, start: datetime, week: "TrainingSet") -> "TrainingSet":
    ids = {id_ for (id_,) in duckdb.execute(TESTED, {"file": str(file), "start": start.date()}).fetchall()}
    return week.taken(np.flatnonzero([id_ in ids for id_ in week.events.ids]))


def measure(file: Path, start: datetime) -> None:
    from orchestrator.learning.labels import Period
    from orchestrator.learning.metrics import measure
    from orchestrator.learning.recipes import recipe_in
    from orchestrator.learning.sets import training_set
    from workers.training.from_log import train_on_log

    ours = recipe_in({RULES_FILE.name: RULES_FILE.read_bytes()}, "card_fraud_model")
    own_features = RULES.feature_sets["card_features"].names[BOOKS_FEATURES:]
    baseline = replace(ours, training=Training(features="card_features", algorithm="drf", ignore=own_features))
    test = tested(file, start, training_set(ours, Period(start + 2 * WEEK, start + 3 * WEEK)))
    print(
        f"Tested on {len(test.events):,} transactions from {start + 2 * WEEK:%F}, {test.events.outcomes.sum()} frauds"
    )
    for recipe in ours, baseline:
        # The validation rows only give the model its figures and its threshold. No tree is shaped by them.
        trained = train_on_log(recipe.changed({"validation": WEEK, "gap": WEEK}), Period(start, start + 3 * WEEK))
        found = measure(test.events.outcomes, test.scored_by(read_model("trained", trained.mojo)))
        precision = found["average_precision"]
        judged = f"target {TARGET}: {verdict(precision >= TARGET)}"
        print(
            f"{'card_fraud' if recipe is ours else 'The baseline'}, trained on {trained.report.training}: "
            f"AUC {found['auc']:.3f}, average precision {precision:.3f}, "
            + (judged if recipe is ours else f"where the book has {BOOKS_BASELINE} on its own week")
        )


def main(file: str = str(SHARED / "data/handbook_raw.csv.gz"), first_day: str = BOOKS_FIRST_DAY) -> None:
    if not Path(file).exists():
        print(f"Detection is not measured, as {file} is missing")
        return
    start = datetime.fromisoformat(first_day).replace(tzinfo=UTC)
    with scratch_log():
        load(Path(file), start - WARM_UP, start + 3 * WEEK)
        measure(Path(file), start)


if __name__ == "__main__":
    main(*sys.argv[1:])
