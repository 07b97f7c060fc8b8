"""Training on the log. The test run's one JVM stands for a cluster that the user has."""

import os
import signal
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from django.test import Client

from bpmn.errors import Conflict, Forbidden, Rejection
from orchestrator import clock
from orchestrator.events import log_events
from orchestrator.learning import runs
from orchestrator.learning.filling import full_from_us
from orchestrator.learning.labels import Period
from orchestrator.learning.recipes import check_supplied, recipe_in
from orchestrator.learning.sets import training_set
from orchestrator.mojo import read_model
from orchestrator.people.accounts import ensure_user, issue_token
from orchestrator.people.actors import SYSTEM, Actor, Role
from orchestrator.scoring.cards import card_of
from orchestrator.scoring.versions import live_version, versions_of
from orchestrator.solutions import deploy, from_files
from tests.support.h2o import require_h2o, start_cluster
from tests.support.rules import EXAMPLE
from tests.support.servers import wait_until
from tests.support.shop import model
from workers.training.from_log import settled_profiles, train_on_log
from workers.training.runs import start_next_run

RULES = """
events:
  Pay: {fields: {amount: number, shop: string, refund: optional number}}
  Chargeback: {labels: Pay, fields: {pay: string, fraud: boolean}, identity: [pay]}
features:
  all: {of: Pay, values: {amount: event.amount, shop: event.shop, refund: event.refund}}
training:
  risk: {features: all, maturity: P5D, ignore: refund, rising: amount, parameters: {ntrees: 10}}
"""
START = datetime(2024, 1, 1, tzinfo=UTC)


def log_payments(count=1200):
    """One an hour. Only frauds get a label, two days later."""
    random, events = Random(1), []
    for n in range(count):
        time, amount, shop = START + timedelta(hours=n), random.randrange(100), random.choice("abc")
        is_fraud = random.random() < (0.8 if amount > 70 and shop != "a" else 0.01)
        events.append(
            {"id": n, "type": "Pay", "time": time, "amount": amount, "shop": shop, "refund": amount * is_fraud}
        )
        if is_fraud:
            events.append({"id": n, "type": "Chargeback", "time": time + timedelta(2), "pay": n, "fraud": True})
    log_events(events)


@pytest.fixture
def deployed(sqlite):
    """Its live model is another solution's, whose inputs the features do not supply."""
    deploy(from_files({"risk.rules.yaml": RULES.encode()}, "shop"))
    deploy(from_files({"risk.zip": (EXAMPLE / "card_fraud_model.zip").read_bytes()}, "shop"))


@pytest.fixture
def cluster(casewright, monkeypatch):
    """Gives what is on it that was not before."""
    start_cluster()
    import h2o

    def keys():
        try:
            models, frames = h2o.api("GET /3/Models")["models"], h2o.api("GET /3/Frames")["frames"]
        except h2o.exceptions.H2OResponseError:  # one went while they were listed
            return keys()
        return {model["model_id"]["name"] for model in models} | {frame["frame_id"]["name"] for frame in frames}

    before, connection = keys(), h2o.connection()
    casewright.env["CASEWRIGHT_H2O_URL"] = connection.base_url.replace("//", f"//{':'.join(connection._auth)}@")
    monkeypatch.setattr(os, "environ", casewright.env)
    monkeypatch.setattr("workers.training.runs.NICENESS", 0)  # or other tests would starve it
    return lambda: keys() - before


def refusal(**changes):
    require_h2o()
    with pytest.raises(Rejection) as refused:
        train_on_log(
            recipe_in({"r.rules.yaml": changes.pop("rules", RULES).encode()}, "risk").changed(changes), Period()
        )
    assert [version.name for version in versions_of("risk")] == ["risk:1"]
    return str(refused.value)


def test_bad_input_is_named_before_h2o_starts(deployed, monkeypatch):
    assert refusal().startswith("too few labels: the log has 0 positive and 0 negative")
    log_payments()
    assert refusal(unlabelled="unknown").startswith("one class only")
    assert "too young to tell. Shorten `maturity`" in refusal(maturity="P90D")
    assert "too few labels: the validation period" in refusal(validation="PT2H")
    assert "refund leaks the label: whether it is 0" in refusal(rules=RULES.replace("ignore: refund,", ""))
    assert "Did you mean ntrees" in refusal(parameters={"n_trees": 3})
    with pytest.raises(Rejection, match="do not supply these inputs of the model: place"):
        check_supplied(recipe_in({"r.rules.yaml": RULES.replace("shop: event", "place: event").encode()}, "risk"))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Rejection, match="needs Java"):
        train_on_log(recipe_in({"r.rules.yaml": RULES.encode()}, "risk"), Period())


def test_an_inputs_profile_leaves_out_the_weeks_in_which_its_window_was_filling(sqlite):
    values = "seen: count(month), before: 'if seen > 1 then 1 else null', amount:"
    rules = RULES.replace("{amount: event", f"{{{values} event") + "windows: {month: {of: Pay, last: P10D}}"
    deploy(from_files({"risk.rules.yaml": rules.encode()}, "shop"))
    log_payments()
    recipe = recipe_in({"r.rules.yaml": rules.encode()}, "risk")
    examples, fitted = training_set(recipe, Period()), read_model("m.zip", model(5, ["seen", "before", "amount"]))

    seen, before, amount = settled_profiles(fitted, examples, full_from_us(recipe.features)).values()

    assert (seen.edges[0], sum(amount.counts)) == (240, len(examples.events))
    assert (before.missing, amount.missing) == (1, 0)


def test_a_run_registers_a_version_that_is_not_live_and_leaves_the_cluster_clean(deployed, cluster):
    log_payments()
    run = runs.start_run("risk", {"validation": "P10D"}, SYSTEM)
    assert start_next_run() and not start_next_run()
    wait_until(lambda: not runs.find_run(run.id).is_open, "the run", 300)

    run.refresh_from_db()
    assert (run.state, run.error, run.version, live_version("risk").number) == ("finished", "", 2, 1)
    card, validation = card_of(versions_of("risk")[0]), run.report["validation"]
    assert card.metrics["average_precision"] > 0.6
    assert card.parameters.items() >= {"ntrees": 10, "monotone_constraints": {"amount": 1}}.items()
    assert card.inputs.keys() == card.importances.keys() == {"amount", "shop"}
    assert (validation["rows"], datetime.fromisoformat(validation["first"]) - card.data_until) == (
        240,
        timedelta(2, 3600),
    )
    assert "risk:1, cannot be compared: the features do not supply" in card.note
    assert not cluster()


@pytest.mark.slow
def test_cancelling_or_killing_leaves_the_cluster_clean_and_registers_nothing(deployed, cluster, casewright):
    log_payments()
    run = runs.start_run("risk", {"parameters": {"ntrees": 100_000}}, SYSTEM)
    start_next_run()
    wait_until(lambda: runs.find_run(run.id).stage == "Training gbm", "the training", 300)
    assert cluster()
    runs.cancel_run(run.id, SYSTEM)
    wait_until(lambda: not cluster(), "the clean-up", 300)

    with casewright.started("train", "shop", "--set", "ntrees=100000") as process:
        wait_until(lambda: any(key.endswith("-model") for key in cluster()), "the training", 300)
        process.send_signal(signal.SIGKILL)
        wait_until(lambda: not cluster(), "the clean-up", 300)
    assert (runs.find_run(run.id).state, len(versions_of("risk"))) == ("cancelled", 1)


@pytest.mark.slow
def test_a_search_tries_each_algorithm_and_spot_checks_weigh_in(deployed, cluster, casewright):
    log_payments()
    checks = [{"id": f"check-{n}", "pay": n, "time": START + timedelta(hours=n + 1)} for n in range(0, 1200, 6)]
    log_events([check | {"type": "Chargeback", "fraud": False, "sampling_weight": 6} for check in checks])
    printed = casewright("train", "shop", "--algorithm", "search", "--unlabelled", "unknown").stdout
    assert printed.startswith("Registered risk:2") and "Inputs: amount, shop\n" in printed
    assert all(f"Tried {algorithm}" in printed for algorithm in ("gbm", "drf", "glm", "isolation-forest"))
    scores = card_of(versions_of("risk")[0]).scores
    # Unweighted, half of the rows are frauds, and so would half of the scores be high.
    assert sum(scores.counts[1 + sum(edge < 0.4 for edge in scores.edges) :]) < 0.3 * sum(scores.counts)
    assert not cluster()


def test_a_run_whose_process_fell_silent_starts_again_and_then_fails(deployed):
    now = [START]
    with clock.following(lambda: now[0]):
        run = runs.start_run("risk", {}, SYSTEM)
        with pytest.raises(Conflict, match="already being trained"):
            runs.start_run("risk", {}, SYSTEM)
        with pytest.raises(Forbidden):
            runs.cancel_run(run.id, Actor("ann", frozenset({Role.HANDLER})))
        attempts = []
        while attempt := runs.claim_run():
            assert runs.claim_run() is None
            attempts.append(attempt)
            assert [runs.report_on(each) for each in attempts] == [False] * (len(attempts) - 1) + [True]
            now[0] += runs.SILENCE_MAX
    run.refresh_from_db()
    assert (len(attempts), run.state) == (3, "failed")
    assert "interrupted 3 times" in run.error


def test_runs_are_started_followed_and_cancelled_through_the_api(deployed):
    client = Client(headers={"Authorization": f"Bearer {issue_token(ensure_user('ada', ['designer']))}"})

    def post(path="", **body):
        response = client.post(f"/api/training-runs{path}", body, content_type="application/json")
        return response.status_code, response.json()

    assert post(model="other")[0] == 404
    assert post(model="risk", settings={"gap": "soon"})[0] == 400
    status, run = post(model="risk", settings={"parameters": {"learn_rate": 0.2}})
    assert (status, runs.find_run(run["id"]).changes) == (202, {"parameters": {"learn_rate": 0.2}})
    assert [post(f"/{run['id']}/cancel")[0] for _ in range(2)] == [200, 409]
    assert [each["state"] for each in client.get("/api/training-runs?model=risk").json()] == ["cancelled"]
