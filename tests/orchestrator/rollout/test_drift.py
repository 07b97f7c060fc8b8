from datetime import timedelta

import numpy as np
import pytest

from orchestrator.people.actors import SYSTEM
from orchestrator.processes.models import Task
from orchestrator.rollout import changes, tallies
from orchestrator.rollout.drift import drift_of, stability
from orchestrator.rollout.figures import Days
from orchestrator.rollout.overview import standing_of
from orchestrator.scoring.cards import Card
from orchestrator.scoring.profiles import counts_in, profile_of
from orchestrator.scoring.versions import live_version
from tests.support.shop import RULES

USUAL, DEAR = list(range(200)), [900] * 200
TRAINING = profile_of(np.arange(2000) / 10)

WATCH = {
    "watch.rules.yaml": b"""
events:
  ModelDrift:
    fields: {model: string, input: string, psi: number, because: string}
publish:
  ModelDrift: {message: Model Drifted, correlate: model}
""",
    "look.bpmn": b"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="d" targetNamespace="t">
  <message id="drifted" name="Model Drifted"/>
  <process id="look" isExecutable="true">
    <startEvent id="start"><messageEventDefinition messageRef="drifted"/></startEvent>
    <userTask id="look_at_drift"/>
    <sequenceFlow id="a" sourceRef="start" targetRef="look_at_drift"/>
  </process>
</definitions>""",
}


def test_drift_opens_one_case_for_each_episode(shop):
    shop.deploy(WATCH)
    shop.register(100, card=Card(inputs={"amount": TRAINING}))
    shop.pay_all(DEAR[:150], days_ago=30)
    assert not shop.rig.events("ModelDrift")

    shop.pay_all(DEAR[:60], days_ago=30)
    shop.pay_all(DEAR[:10], days_ago=29)
    [event] = shop.rig.events("ModelDrift")
    assert (event["model_version"], event["input"]) == ("risk:1", "amount")
    assert Task.objects.get().element == "look_at_drift"

    shop.pay_all(USUAL, days_ago=10)
    assert standing_of("risk").drifting_since is None
    shop.pay_all(DEAR[:150], days_ago=9)
    assert len(shop.rig.events("ModelDrift")) == 2


def test_without_a_training_profile_the_first_week_is_the_reference(shop, monkeypatch):
    monkeypatch.setattr(tallies, "ROWS_FOR_BINS", 200)
    shop.pay_all(USUAL, days_ago=8)
    assert drift_of(live_version("risk")).inputs[0].psi is None

    # Events with wrong dates move neither week.
    shop.send([5], days_ago=900)
    shop.send([5], days_ago=-900)
    shop.pay_all(DEAR)
    report, today = drift_of(live_version("risk")), shop.rig.now.date()
    assert (report.inputs[0].against, report.inputs[0].past_limit) == ("period", True)
    assert len(shop.rig.events("ModelDrift")) == 1
    assert drift_of(live_version("risk"), reference=Days(today, today)).inputs[0].psi == 0


def test_windows_that_are_still_filling_are_no_drift(shop, monkeypatch):
    monkeypatch.setattr(tallies, "ROWS_FOR_BINS", 200)
    window = b"windows: {month: {of: Payment, last: P30D}}\nfeatures:"
    values = b"    values:\n      seen: count(month)\n      is_busy: seen > 300\n"
    shop.deploy({"shop.rules.yaml": RULES.replace(b"features:", window, 1).replace(b"    values:\n", values)})
    changes.promote(version := shop.register(100, ["amount", "is_busy"]), SYSTEM)
    for days_ago in (60, 50, 25, 10):
        shop.pay_all(USUAL, days_ago)
    amount, is_busy = drift_of(version).inputs
    assert not shop.rig.events("ModelDrift")
    # Each is compared with the first week in which its own windows were full.
    assert (amount.reference.first, is_busy.reference.first) == tuple(
        shop.rig.now.date() - timedelta(days) for days in (60, 25)
    )


def test_an_input_that_was_never_missing_in_training_is_counted(shop):
    candidate = shop.register(100, ["amount", "age"], Card(inputs={"amount": TRAINING, "age": TRAINING}))
    changes.promote(candidate, SYSTEM)
    shop.pay_all([5, 5, 5], age=30)
    shop.pay_all([5])
    report = drift_of(candidate)
    assert (report.never_trained_to_miss, report.inputs[1].missing_rate) == ({"age": 1}, 0.25)


@pytest.mark.parametrize("rows", [20, 200, 1000])
def test_chance_alone_is_never_drift(rows):
    rng = np.random.default_rng(rows)
    for _ in range(300):
        profile = profile_of(rng.lognormal(size=300))
        assert stability(profile.counts, counts_in(profile, rng.lognormal(size=rows)).tolist())[1] < 0.25


def test_a_rare_value_is_told_from_the_common_one():
    profile = profile_of(np.array([0] * 990 + [1] * 10, float))
    assert stability(profile.counts, counts_in(profile, np.array([0, 1] * 500, float)).tolist())[1] > 1
