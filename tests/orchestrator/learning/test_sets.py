from datetime import UTC, datetime, timedelta

import duckdb
import numpy as np
import pytest

from bpmn.errors import InvalidFiles, Rejection
from orchestrator.events import log_events
from orchestrator.learning.exporting import write_parquet
from orchestrator.learning.labels import Period
from orchestrator.learning.metrics import auc, average_precision
from orchestrator.learning.recipes import recipe_in
from orchestrator.learning.sets import training_set
from tests.support.rules import deploy_rules

RULES = """
events:
  Pay: {fields: {card: string, amount: number, shop: optional string}}
  Verdict: {labels: Pay, fields: {pay: string, fraud: boolean}, identity: [pay]}
windows:
  day: {of: Pay, by: card, last: P1D}
features:
  all: {of: Pay, values: {amount: event.amount, shop: event.shop, label: count(day)}}
training:
  model: {features: all, maturity: P10D, rising: amount, parameters: {ntrees: 5, learn_rate: 0.1}}
"""
START = datetime(2024, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(number)


def pay(id, on, **fields):
    return {"id": id, "type": "Pay", "time": day(on), "card": "C", "amount": 5} | fields


def verdict(id, on, fraud, **fields):
    return {"id": f"{id}-{on}", "type": "Verdict", "time": day(on), "pay": id, "fraud": fraud} | fields


def recipe(rules=RULES, **changes):
    return recipe_in({"test.rules.yaml": rules.encode()}, "model").changed(changes)


def logged(*events):
    deploy_rules(RULES)
    assert not any(isinstance(result, Rejection) for result in log_events(events))


def outcomes(known_by=None, **changes):
    events = training_set(recipe(**changes), Period(known_by=known_by and day(known_by))).events
    return dict(zip(events.ids, zip(events.outcomes, events.weights, strict=True), strict=True))


def test_the_latest_label_known_by_the_cut_off_counts_whatever_order_they_came_in(database):
    logged(pay("a", 0), verdict("a", 20, True), verdict("a", 1, False), verdict("a", 30, False))
    assert [outcomes(on)["a"][0] for on in (19, 20, 29, 30)] == [False, True, True, False]


def test_a_mature_event_with_no_label_is_honest_and_young_chargebacks_wait(sqlite):
    young = [pay(f"young-{n}", 15) for n in range(5)]
    logged(pay("fraud", 0), pay("quiet", 0), *young, verdict("fraud", 3, True), verdict("young-0", 16, True))
    assert outcomes() == {"fraud": (True, 1), "quiet": (False, 1)}
    assert len(outcomes(25)) == 7
    assert outcomes(unlabelled="unknown").keys() == {"fraud", "young-0"}


def test_events_from_before_anyone_labelled_are_not_taken_for_honest(sqlite):
    logged(pay("early", 0), pay("a", 5), verdict("a", 30, True))
    assert outcomes().keys() == {"a"}


def test_a_spot_check_stands_for_its_weight_until_the_others_are_mature(sqlite):
    pays = [pay(str(n), 0) for n in range(10)]
    logged(*pays, verdict("0", 1, True), verdict("1", 1, False, sampling_weight=8))
    assert outcomes() == {"0": (True, 1), "1": (False, 8)}
    assert [weight for _, weight in outcomes(10).values()] == [1] * 10


def test_parquet_holds_text_nulls_and_a_feature_named_like_the_label(sqlite, tmp_path):
    logged(pay("a", 0, shop="z'1"), pay("b", 0.5, amount=7.25), pay("c", 0.75, shop="m"), verdict("a", 12, True))
    write_parquet(training_set(recipe(), Period()), tmp_path / "it's.parquet")
    columns = "event_id, epoch(event_time), label, epoch(label_time), amount, shop, label_"
    assert duckdb.execute(f"SELECT {columns} FROM read_parquet(?)", [str(tmp_path / "it's.parquet")]).fetchall() == [
        ("a", day(0).timestamp(), True, day(12).timestamp(), 5, "z'1", 1),
        ("b", day(0.5).timestamp(), False, None, 7.25, None, 2),
        ("c", day(0.75).timestamp(), False, None, 5, "m", 3),
    ]


def test_changes_add_to_the_solutions_settings_but_not_across_algorithms():
    assert recipe(parameters={"ntrees": 9}).training.parameters == {"ntrees": 9, "learn_rate": 0.1}
    assert recipe(algorithm="glm").training.parameters == {}
    assert recipe(gap="P2D").training.gap == timedelta(2)
    with pytest.raises(Rejection, match="did you mean `amount`"):
        recipe(ignore=["amont"])
    with pytest.raises(InvalidFiles, match=r"yaml:10.*unknown feature `amont`"):
        recipe(RULES.replace("rising: amount", "rising: amont"))


def test_a_weight_counts_as_that_many_rows():
    random = np.random.default_rng(1)
    truth, scores, weights = random.random(50) < 0.3, random.integers(0, 9, 50) / 9, random.integers(1, 5, 50)
    repeated, its_scores = np.repeat(truth, weights), np.repeat(scores, weights)
    precisions = [repeated[its_scores >= score].mean() for score in its_scores[repeated]]
    pairs = its_scores[repeated][:, None] - its_scores[~repeated]
    assert average_precision(truth, scores, weights * 1.0) == pytest.approx(np.mean(precisions))
    assert auc(truth, scores, weights * 1.0) == pytest.approx(np.mean(np.sign(pairs) + 1) / 2)
