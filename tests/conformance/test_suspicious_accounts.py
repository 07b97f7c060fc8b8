"""The example's rules on a Czech bank's real transactions, from PKDD'99."""

import duckdb

from tests.support.account_oracle import backtested_alerts, expected_alerts
from tests.support.programs import shared

# The data has no thresholds and no transfers abroad. Each account gets a threshold, and remittances to another bank
# and withdrawals stand in for the transfers. The dates stay as the bank wrote them.
EXPORT = """
CREATE TABLE export AS SELECT row_number() OVER () AS line, trans_id, account_id, date, amount,
    CASE operation WHEN 'VKLAD' THEN 'CashDeposit' ELSE 'TransferAbroad' END AS type,
    500 * (1 + account_id::INT % 10) AS threshold
FROM read_csv('{source}', delim = ';', all_varchar = true) WHERE operation IN ('VKLAD', 'PREVOD NA UCET', 'VYBER');
COPY (FROM export ORDER BY line) TO '{export}' (DELIMITER ';');
CREATE TABLE log AS SELECT type, account_id AS card, amount::DECIMAL(12, 2) AS amount, threshold,
    epoch_us(strptime(date, '%y%m%d')) AS t, row_number() OVER (ORDER BY date, line) AS pos FROM export;
"""


def test_the_alerts_on_real_transactions_are_those_that_sql_finds(tmp_path):
    export = tmp_path / "export.csv"
    with duckdb.connect() as database:
        database.execute(EXPORT.format(source=shared("data/berka_trans.csv.gz"), export=export))
        wanted = expected_alerts(database)

    mapping = ["id=trans_id", "time=date", "account=account_id", "customer_threshold=threshold"]
    alerts = backtested_alerts(export, "--year-first", "--map", *mapping)

    assert alerts == wanted
    assert len({reason for reason, _, _ in alerts}) == 4
