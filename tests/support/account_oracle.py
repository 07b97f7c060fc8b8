"""The four patterns of `suspicious_account` in DuckDB's SQL, for a table `log` whose events are in time order."""

import json
from datetime import datetime

from click.testing import CliRunner

from orchestrator.rules.times import to_us
from tests.support.rule_oracle import DAY, once
from webapp.commands import backtest


def frequent(events, least, days):
    counted = f"""WITH these AS ({events}) SELECT x.card, x.t, x.pos FROM these x JOIN these e
        ON e.card = x.card AND e.pos <= x.pos AND e.t > x.t - {days * DAY} GROUP BY ALL HAVING count(*) >= {least}"""
    return once(counted, days * DAY, "pos")


END = "(SELECT max(t) FROM log)"
DEPOSITS = "FROM log WHERE type = 'CashDeposit'"
PAIRS = f"""FROM log x WHERE type = 'TransferAbroad' AND EXISTS (
    {DEPOSITS} AND card = x.card AND pos < x.pos AND t > x.t - {3 * DAY} AND amount > x.amount)"""
RISING = f"""WITH deposits AS ({DEPOSITS}), steps AS (
        SELECT x.card, x.t + {15 * DAY} AS t, x.pos,
            e.amount > lag(e.amount, 1, x.amount) OVER (PARTITION BY x.pos ORDER BY e.pos) AS rises
        FROM deposits x JOIN deposits e ON e.card = x.card AND e.t > x.t AND e.t <= x.t + {15 * DAY})
    SELECT card, t, pos FROM steps WHERE t < {END} GROUP BY ALL HAVING count(*) >= 2 AND bool_and(rises)"""
REASONS = {
    "FrequentLargeCashDeposits": frequent(f"{DEPOSITS} AND amount >= threshold", 3, 10),
    "FrequentDepositsThenTransfers": frequent(PAIRS, 10, 30),
    "IncreasingCashDeposits": once(RISING, 15 * DAY, "pos"),
    "LackOfAccountActivity": f"""SELECT card, log.t + {20 * DAY} AS t FROM log
        QUALIFY lead(log.t, 1, {END}) OVER (PARTITION BY card ORDER BY pos) > log.t + {20 * DAY}""",
}


def expected_alerts(database):
    """Each with its reason, account and time."""
    queries = (f"SELECT '{reason}', card, t FROM ({sql})" for reason, sql in REASONS.items())
    return sorted(row for query in queries for row in database.execute(query).fetchall())


def backtested_alerts(*arguments):
    result = CliRunner().invoke(backtest.command, ["suspicious_account", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    alerts = (event for event in map(json.loads, result.stdout.splitlines()) if event["type"] == "SuspiciousAccount")
    return sorted((a["reason"], a["account"], to_us(datetime.fromisoformat(a["time"]))) for a in alerts)
