"""The Fraud Detection Handbook's transactions, as events."""

from datetime import UTC

import duckdb

from tests.support.programs import shared


def handbook(condition):
    """Each transaction that meets an SQL condition, with whether it is a fraud, in the file's order."""
    rows = duckdb.execute(
        "SELECT TRANSACTION_ID, TX_DATETIME, CUSTOMER_ID, TERMINAL_ID, TX_AMOUNT, TX_FRAUD"
        f" FROM read_csv(?) WHERE {condition}",
        [str(shared("data/handbook_raw.csv.gz"))],
    ).fetchall()
    for id, time, card, terminal, amount, fraud in rows:
        fields = {"card": card, "terminal": terminal, "amount": amount}
        yield {"id": id, "type": "CardTransaction", "time": time.replace(tzinfo=UTC), **fields}, fraud == 1
