"""Our features against the values that the Fraud Detection Handbook published for 21 days."""

from datetime import timedelta

import duckdb
import pytest

from benchmarks.scratch_log import batches, features, log, with_labels
from tests.support.handbook import handbook
from tests.support.programs import shared
from tests.support.rules import EXAMPLE, deploy_rules

BOOK_COLUMNS = {"amount": "TX_AMOUNT", "weekend": "TX_DURING_WEEKEND", "night": "TX_DURING_NIGHT"}
for days in (1, 7, 30):
    BOOK_COLUMNS |= {
        f"count_{days}d": f"CUSTOMER_ID_NB_TX_{days}DAY_WINDOW",
        f"mean_{days}d": f"CUSTOMER_ID_AVG_AMOUNT_{days}DAY_WINDOW",
        f"terminal_count_{days}d": f"TERMINAL_ID_NB_TX_{days}DAY_WINDOW",
        f"terminal_risk_{days}d": f"TERMINAL_ID_RISK_{days}DAY_WINDOW",
    }


@pytest.mark.parametrize("rule_file", ["shipped", "shared"])
@pytest.mark.parametrize("key", ["CUSTOMER_ID", "TERMINAL_ID"])
def test_the_baseline_features_equal_the_books(sqlite, rule_file, key):
    """One card in 25 with all its transactions, for the card's features; likewise for terminals."""
    folder = EXAMPLE if rule_file == "shipped" else shared("rules")
    deployment = deploy_rules((folder / "card_fraud.rules.yaml").read_text())
    names = [name for name in BOOK_COLUMNS if name.startswith("terminal") == (key == "TERMINAL_ID")]
    columns = ", ".join(BOOK_COLUMNS[name] for name in names)
    book = duckdb.execute(
        f"SELECT TRANSACTION_ID, {columns} FROM read_csv(?) WHERE {key} % 25 = 0",
        [str(shared("data/handbook_features_2018-07-25_08-14.csv.gz"))],
    ).fetchall()
    published = {row[0]: row[1:] for row in book}
    history = handbook(f"{key} % 25 = 0 AND TX_DATETIME BETWEEN '2018-06-15' AND '2018-08-15'")

    ours = {}
    for batch in batches(with_labels(history, timedelta(days=7))):
        ids = [event["id"] for event, is_fraud in batch if is_fraud is not None]
        wanted = {id: position for id, position in zip(ids, log(batch), strict=True) if id in published}
        ours.update(zip(wanted, features(deployment, wanted.values()), strict=True))

    assert len(ours) == len(published) > 7000
    assert [
        id for id in ours if [float(ours[id][name]) for name in names] != pytest.approx(published[id], abs=1e-9)
    ] == []
