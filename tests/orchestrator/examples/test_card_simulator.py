from datetime import UTC, datetime, timedelta
from itertools import islice

from orchestrator.examples.card_simulator import simulate
from orchestrator.mojo import read_model
from orchestrator.rules import read_rules
from tests.support.rules import EXAMPLE, flag_rates

START = datetime(2024, 5, 1, 15, 30, tzinfo=UTC)


def test_the_seed_decides_the_transactions():
    def run(seed):
        return [(event["card"], event["amount"], is_fraud) for event, is_fraud in simulate(seed, 50, 50, START, 3)]

    assert run(1) == run(1) != run(2)


def test_transactions_fill_their_days_in_order_and_few_are_frauds():
    events, frauds = zip(*simulate(1, 1000, 2000, START, 10), strict=True)
    times = [event["time"] for event in events]

    assert times == sorted(times)
    assert START <= times[0] < START + timedelta(hours=1)
    assert START + timedelta(days=10, hours=-1) < times[-1] < START + timedelta(days=10)
    assert len({event["id"] for event in events}) == len(events)
    assert 0.003 < sum(frauds) / len(frauds) < 0.03


def test_a_long_run_streams():
    assert len(list(islice(simulate(1, 10, 10, START, 1_000_000), 100))) == 100


def test_the_model_is_small_and_asks_only_for_the_examples_features():
    content = (EXAMPLE / "card_fraud_model.zip").read_bytes()
    features = read_rules("rules", (EXAMPLE / "card_fraud.rules.yaml").read_bytes()).feature_sets["card_features"]

    assert len(content) < 300_000
    assert set(read_model("model.zip", content).inputs) <= set(features.names)


def test_in_a_new_simulation_the_model_flags_few_and_over_a_third_are_frauds(sqlite):
    flagged, frauds = flag_rates(simulate(99, 500, 1000, START, 15))

    assert 0.001 <= flagged <= 0.015
    assert frauds > 1 / 3
