import random
from contextlib import closing

import duckdb
import pytest

from orchestrator.ingestion import Source, as_logged, lay_out
from orchestrator.rules import read_rules, replay
from orchestrator.rules.evaluator import Evaluator
from orchestrator.tables import open_table
from tests.support.account_oracle import REASONS, backtested_alerts, expected_alerts
from tests.support.rule_oracle import DAY, RULES, card, expected, firings, random_events, write_json_lines

FILE = read_rules("all.rules.yaml", RULES)
COLUMNS = "rows(pos, type, t, card, amount)"


@pytest.mark.parametrize("seed", range(4))
def test_every_kind_of_rule_fires_as_sql_says_when_events_come_late(seed):
    events = random_events(seed)
    evaluator = Evaluator(FILE.rule_set, {}, 10_000)
    first_of_each_id = {event["id"]: event for event in reversed(events)}

    for position, id in enumerate(dict.fromkeys(event["id"] for event in events), 1):
        event = FILE.event_types[first_of_each_id[id]["type"]].check(first_of_each_id[id])
        event.position = position
        evaluator.take(event)

    assert not evaluator.failures
    assert firings(item.event for item in evaluator.derived) == (wanted := expected(events))
    assert all(wanted.values())


@pytest.mark.parametrize("seed", range(4, 6))
def test_a_backtest_that_forgets_all_it_can_fires_as_sql_says(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "SWEEP_EVERY_MIN", 1)
    monkeypatch.setattr(replay, "SWEEP_SHARE", 0.02)
    events = random_events(seed)
    table = open_table(write_json_lines(tmp_path / "events.jsonl", events))

    with closing(Source(table, lay_out(table, FILE.event_types), lambda row: None)) as source:
        source.read()
        output = list(replay.Backtest([replay.Replay(FILE.rule_set, {}, 10_000)]).play(as_logged([source])))

    assert firings(item.event for item in output) == expected(sorted(events, key=lambda event: event["time"]))


def test_the_example_finds_suspicious_accounts_for_all_four_reasons_as_sql_does(tmp_path):
    chance, file = random.Random(1), tmp_path / "events.csv"
    rows = [
        (pos, chance.choice(["CashDeposit", "TransferAbroad"]), pos // 4 * DAY, card(chance), chance.randrange(20))
        for pos in range(1000)
    ]
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE log AS SELECT *, 15 AS threshold FROM (VALUES {str(rows)[1:-1]}) {COLUMNS}")
        database.execute(f"COPY (SELECT *, make_timestamp(t) AS time FROM log ORDER BY pos) TO '{file}'")
        wanted = expected_alerts(database)

    assert backtested_alerts(file, "--map", "id=pos", "account=card", "customer_threshold=threshold") == wanted
    assert {reason for reason, _, _ in wanted} == set(REASONS)
