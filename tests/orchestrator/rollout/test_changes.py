"""Versions, trials, promotion and rollback."""

import pytest

from bpmn.errors import Conflict, Forbidden, InvalidFiles, Rejection
from orchestrator import catalog
from orchestrator.catalog.browsing import files_of, shelves
from orchestrator.catalog.models import Deployment
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import leases
from orchestrator.rollout import changes, figures, shadows
from orchestrator.rollout.overview import changes_to, standing_of
from orchestrator.scoring import FEATURES_TOPIC, SCORE_TOPIC, scores_for
from orchestrator.scoring.models import Score
from orchestrator.scoring.records import served_features
from orchestrator.scoring.versions import live_version, register
from orchestrator.solutions import deploy, from_files
from orchestrator.solutions.drafts import publishing, starting
from tests.support.instances import person
from tests.support.shop import RULES, Shop, model
from workers.runner import LEASE, Runner


def live():
    return live_version("risk").number


def test_a_version_goes_from_shadow_to_live_and_back_on_record(rig):
    shop = Shop(rig)
    first, stricter = live_version("risk"), shop.register(50)
    assert (stricter.name, shop.pay(70)["decision"]) == ("risk:2", "approve")

    changes.shadow(stricter, SYSTEM)
    assert shop.pay(70)["decision"] == "approve"
    shop.label("p2", True)
    shop.settle()
    score, comparison = Score.objects.latest("id"), figures.compare(first, stricter)
    assert (round(score.score, 2), round(score.shadow_score, 2), score.decision) == (0.12, 0.73, "approve")
    assert (comparison.live.scored, comparison.candidate.scored, comparison.candidate.positives) == (1, 1, 1)
    assert served_features("risk", [score.event]) == {score.event: {"amount": 70, "age": None}}

    changes.promote(stricter, SYSTEM, "catches more")
    assert (shop.pay(70)["decision"], standing_of("risk").trial) == ("review", None)
    changes.roll_back("risk", SYSTEM)
    assert shop.pay(70)["model_version"] == "risk:1"
    assert [(entry.action, entry.details["version"], entry.reason) for entry in changes_to("risk")] == [
        ("RollBackModel", 1, ""),
        ("PromoteModel", 2, "catches more"),
        ("ShadowModel", 2, ""),
        ("RegisterModel", 2, ""),
    ]


def test_deployed_and_registered_versions_share_one_numbering(shop):
    assert (shop.register(50).number, shop.register(50).number, shop.register(100).number) == (2, 2, 1)
    assert [version.number for version in shop.deploy({"risk.zip": model(60)}).new_versions] == [3]
    assert [version.number for version in shop.deploy({"risk.zip": model(50)}).new_versions] == [2]
    assert shop.pay(55)["model_version"] == "risk:2"


def test_rolling_back_twice_goes_two_steps_back_and_a_double_click_one(shop):
    for limit in (50, 60):
        changes.promote(shop.register(limit), SYSTEM)
    assert changes.roll_back("risk", SYSTEM, seen=3).number == 2
    with pytest.raises(Conflict, match="risk:2 is live by now"):
        changes.roll_back("risk", SYSTEM, seen=3)
    assert changes.roll_back("risk", SYSTEM).number == 1
    with pytest.raises(Conflict, match="nothing to roll back to"):
        changes.roll_back("risk", SYSTEM)


def test_deploying_the_old_folder_again_keeps_the_promotion_and_says_so(shop):
    changes.promote(shop.register(50), SYSTEM)
    assert files_of(shelves()[0].last_deployment).keys() >= {"screen.bpmn", "risk.zip"}
    assert files_of(shelves()[0].last_deployment)["risk.zip"] == model(50)

    for again in (shop.deploy(), deploy(from_files({"risk.zip": model(100)}))):
        assert not again.has_changed
        assert "version 2 stays live" in str(again.warnings[-1])
    assert shop.deploy({"shop.rules.yaml": RULES + b"# changed"}).has_changed
    assert live() == 2
    shop.deploy({"risk.zip": model(60)})
    assert live() == 3


def test_the_studio_undoes_a_promotion_only_when_told_to(shop):
    draft = starting.from_live("shop", SYSTEM)
    changes.promote(shop.register(50), SYSTEM)
    seen = publishing.plan_of(draft).fingerprint
    with pytest.raises(Conflict, match=r"risk\.zip changed after this draft began"):
        publishing.publish(draft.id, seen, SYSTEM)
    publishing.publish(draft.id, seen, SYSTEM, overwrite=True)
    assert live() == 1

    changes.promote(shop.register(50), SYSTEM)
    first = Deployment.objects.earliest("id")
    publishing.roll_back(first, publishing.plan_back_to(first).fingerprint, SYSTEM)
    assert live() == 1


def test_a_running_instance_takes_a_rollback_at_once(shop):
    changes.promote(shop.register(50), SYSTEM)
    shop.send([70])
    changes.roll_back("risk", SYSTEM)
    shop.settle()
    assert Score.objects.get().version.name == "risk:1"


def test_a_running_instance_keeps_a_model_that_its_features_fit(shop):
    shop.send([70])
    shop.deploy({"shop.rules.yaml": RULES.replace(b"    values:\n", b"    values:\n      double: event.amount * 2\n")})
    changes.promote(shop.register(50, ["double"]), SYSTEM)
    shop.pay_all([70])
    assert [score.version.number for score in Score.objects.order_by("event")] == [1, 2]


@pytest.mark.parametrize("change", [changes.shadow, changes.promote, lambda version, by: changes.share(version, 5, by)])
def test_a_version_with_inputs_that_nothing_supplies_is_refused(shop, change):
    with pytest.raises(Rejection, match=r"do not supply these inputs of risk:2: country;.*risk:1 stays live"):
        change(shop.register(50, ["amount", "country"]), SYSTEM)
    assert (live(), standing_of("risk").trial) == (1, None)


def test_bad_requests_change_nothing(shop):
    with pytest.raises(InvalidFiles, match="not a zip"):
        register("risk", b"text")
    with pytest.raises(Rejection, match="cannot name a model"):
        register("../risk", model(5))
    with pytest.raises(Forbidden):
        changes.promote(shop.register(50), person("ann"))
    for percent in (0, 101, float("nan")):
        with pytest.raises(Rejection, match="a share is"):
            changes.share(shop.register(50), percent, SYSTEM)
    assert [version.number for version in standing_of("risk").versions] == [2, 1]


def test_a_share_is_stable_and_a_job_that_is_done_twice_counts_once(shop):
    first, stricter = live_version("risk"), shop.register(50)
    changes.share(stricter, 25, SYSTEM)
    shop.send([70] * 200)
    Runner(shop.rig.handlers[FEATURES_TOPIC]).run_batch()
    slow = Runner(shop.rig.handlers[SCORE_TOPIC])
    jobs = leases.claim(SCORE_TOPIC, slow.worker, 200, LEASE)
    results = scores_for(jobs)

    shop.rig.advance(minutes=1)
    slow.report(jobs, results)
    shop.settle()

    scored = {score.id: score.version.name for score in Score.objects.select_related("version")}
    assert scored == {job.id: result["model_version"] for job, result in zip(jobs, results, strict=True)}
    comparison = figures.compare(first, stricter)
    assert (comparison.live.scored, comparison.candidate.scored) == (200, 200)
    assert 30 < comparison.candidate.decided == 200 - comparison.live.decided < 70


@pytest.mark.parametrize("percent", [0, 100])
def test_what_a_candidate_cannot_score_is_decided_by_the_live_version_and_counted(shop, percent):
    candidate = shop.register(50, ["age"])
    changes.share(candidate, percent, SYSTEM) if percent else changes.shadow(candidate, SYSTEM)
    shop.send([500], age=3)
    shop.pay_all([500], note="old")

    assert Score.objects.latest("event").decision == "review"
    failures = figures.failures_of(candidate)
    assert (failures.failed, figures.figures_of(candidate).scored) == (1, 1)
    assert "age takes a number" in failures.error


def test_a_shadow_that_crashes_touches_no_decision(shop, monkeypatch):
    changes.shadow(candidate := shop.register(50), SYSTEM)
    read = catalog.model_of
    monkeypatch.setattr(catalog, "model_of", lambda version: 1 / 0 if version.number == 2 else read(version))
    shop.pay_all([70, 500])

    assert [score.decision for score in Score.objects.order_by("event")] == ["approve", "review"]
    assert figures.figures_of(live_version("risk")).scored == 2
    failures = figures.failures_of(candidate)
    assert (failures.failed, failures.error) == (2, "ZeroDivisionError: division by zero")


def test_a_slow_shadow_leaves_some_out_and_says_so(shop, monkeypatch):
    changes.shadow(candidate := shop.register(50), SYSTEM)
    monkeypatch.setattr(shadows, "CHUNK", 2)
    monkeypatch.setattr(shadows, "BUDGET_S", -1)
    shop.pay_all([70] * 5)

    comparison = figures.compare(live_version("risk"), candidate)
    assert (comparison.live.scored, comparison.failures.skipped, comparison.failures.failed) == (2, 3, 0)
    assert figures.figures_of(live_version("risk")).scored == 5


def test_a_rule_scores_with_the_promoted_version(shop):
    rules = RULES + b"""rules: {Risky: {each: Payment, emit: {risk: 'score("risk", {amount: event.amount})'}}}"""
    shop.deploy({"shop.rules.yaml": rules})
    shop.pay(70)
    changes.promote(shop.register(50), SYSTEM)
    shop.pay(70)
    assert [round(float(event["risk"]), 2) for event in shop.rig.events("Risky")] == [0.12, 0.73]


def test_a_rule_supplies_only_the_inputs_that_it_passes_to_that_model(shop):
    call = b"""score("other", {amount: event.amount}) + score("whole", event)"""
    rules = RULES + b"rules: {Risky: {each: Payment, emit: {risk: '" + call + b"'}}}"
    shop.deploy({"shop.rules.yaml": rules, "other.zip": model(5), "whole.zip": model(5)})

    with pytest.raises(Rejection, match="do not supply these inputs of other:2: age"):
        changes.promote(register("other", model(5, ["age"])), SYSTEM)
    with pytest.raises(Rejection, match="do not supply these inputs of whole:2: fraud"):
        changes.promote(register("whole", model(5, ["fraud"])), SYSTEM)
    changes.promote(register("whole", model(5, ["age"])), SYSTEM)


@pytest.mark.slow
def test_a_promotion_must_pass_the_scenario_sheets_and_a_rollback_need_not(shop):
    sheet = "Scenario,Dear\nEvent,Payment\nwith amount,70\nExpect variable decision,{}\n".format
    changes.promote(shop.register(50), SYSTEM)
    shop.deploy({"risk.zip": model(50), "shop.scenarios.csv": sheet("review").encode()})

    with pytest.raises(InvalidFiles, match="Dear"):
        changes.promote(shop.register(80), SYSTEM)
    assert live() == 2
    changes.promote(shop.register(60), SYSTEM)
    assert [changes.roll_back("risk", SYSTEM).number for _ in range(2)] == [2, 1]
