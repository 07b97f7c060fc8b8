"""The one pass over the log against the features that decisions get, on logs with ties, late events and versions."""

from random import Random

import numpy as np
import pytest

from orchestrator.events import compute_features, log_events
from orchestrator.events.models import Event, Lookup
from orchestrator.learning import labels, recomputing
from orchestrator.learning.columns import cells_of
from orchestrator.learning.parts import recompute_in_parts
from orchestrator.learning.recipes import recipe_in
from tests.orchestrator.events.test_features_against_an_oracle import RULES, random_log
from tests.support.rules import deploy_rules

RECIPE = recipe_in({"test.rules.yaml": RULES.encode()}, "model")


@pytest.fixture(autouse=True)
def forgetting_often(monkeypatch):
    monkeypatch.setattr(labels, "CHUNK", 23)
    monkeypatch.setattr(recomputing, "EVENTS_PER_SWEEP", 0)


def recomputed(wanted=lambda position: True, parts=1):
    pays = Event.objects.filter(type="Pay").order_by("position").values_list("position", "time_us")
    positions, times = np.array([pay for pay in pays if wanted(pay[0])]).T
    return {
        int(positions[row]): values
        for block in recompute_in_parts(RECIPE, positions, times, parts)
        for row, *values in zip(block.rows, *block.columns, strict=True)
    }


def live(deployment, positions):
    columns = cells_of(RECIPE.features.names, compute_features(deployment, None, positions))
    return {position: values for position, *values in zip(positions, *columns, strict=True)}


@pytest.mark.parametrize("seed", [1, 2])
def test_recomputed_features_are_those_that_a_decision_gets(database, seed):
    random, deployment = Random(seed), deploy_rules(RULES)
    log_events(random_log(random, 500))
    for wanted in (lambda _: True, lambda position: position > 300 and random.random() < 0.5):
        found = recomputed(wanted)
        assert len(found) > 40
        assert found == live(deployment, list(found))


def test_several_processes_give_what_one_does(sqlite):
    deploy_rules(RULES)
    log_events(random_log(Random(3), 300))
    assert recomputed(parts=2) == recomputed()


def test_neither_cutting_off_the_future_nor_a_later_backfill_changes_a_feature(sqlite):
    deploy_rules(RULES)
    log = random_log(Random(4), 400)
    log_events(log[:200])
    without_future = recomputed()

    log_events(log[200:])
    assert recomputed(lambda position: position <= 200) == without_future
    before_backfill = recomputed()

    log_events([event | {"id": f"backfill-{event['id']}", "amount": 7} for event in log], publish=False)
    afterwards = recomputed()
    assert len(afterwards) == 2 * len(before_backfill)
    assert {position: afterwards[position] for position in before_backfill} == before_backfill
    assert {position: afterwards[position] for position in without_future} == without_future


def test_undeployed_features_leave_no_index_behind(sqlite):
    deploy_rules(RULES.partition("windows:")[0])
    log_events(random_log(Random(5), 100))
    found = recomputed()
    assert not Lookup.objects.exists()
    assert found == live(deploy_rules(RULES), list(found))
