"""What leaves the rules, what they call, and what is set aside when that fails."""

import json
from dataclasses import replace

import pytest

from bpmn.errors import Rejection
from orchestrator.events.deliveries import ATTEMPTS_MAX
from orchestrator.events.models import Delivery
from orchestrator.mojo import read_model
from orchestrator.monitors import failures
from orchestrator.monitors.models import RuleFailure
from orchestrator.people.actors import Actor, Role
from tests.support.diagrams import message, process
from tests.support.mojos import payments_files, zipped
from tests.support.monitoring import ANALYST, PAY, WATCH, cards, deploy
from tests.support.receiver import receiving
from workers import function, provider

ENRICHED = PAY.replace("}}}", "}}, Rated: {fields: {card: string, rating: number}}}")
ENRICHED += "publish: {Pay: {call: bureau, with: card, reply: Rated, cache: P1D}}"
CALLING = "functions: [risk]\nrules: {Risky: {each: Pay, when: risk(event.amount) > 1, emit: {card: event.card}}}"


@pytest.fixture
def server(settings):
    with receiving(settings) as server:
        yield server


def pay(rig, id="1", amount=500, card="C-1"):
    rig.log("Pay", id=id, card=card, amount=amount)


def reasons():
    return [failure.reason for failure in RuleFailure.objects.order_by("id")]


def retry_all(rig):
    failures.retry(list(RuleFailure.objects.values_list("id", flat=True)), ANALYST)
    rig.settle()


def test_a_pattern_opens_a_case_that_says_it_in_words_and_the_next_one_joins(rig):
    rig.deploy("suspicious_account")
    for id in "abc":
        rig.log("CashDeposit", id=id, account="A1", amount=12_000, customer_threshold=10_000)
    rig.advance(days=21)

    [case] = rig.runs("suspicious_account")
    first, second = case.variables["alerts"]
    assert first["because"] == "There were 3 large cash deposits within 10 days, of 36000 in all."
    assert [cause["id"] for cause in sorted(first["causes"], key=lambda cause: cause["position"])] == list("abc")
    assert (second["rule"], case.waiting_at()) == ("LackOfAccountActivity", {"investigate"})


def test_a_post_is_repeated_under_one_key_until_it_is_taken(rig, server):
    deploy(rig, WATCH + f"publish: {{Large: {{url: '{server.url}/alerts'}}}}")
    server.statuses = [503, 429]
    pay(rig)
    rig.advance(minutes=1)

    assert len(server.seen) == 3
    [(path, _, body)] = {(path, headers["Idempotency-Key"], body) for path, headers, body in server.seen}
    assert (path, json.loads(body)["type"], json.loads(body)["card"]) == ("/alerts", "Large", "C-1")
    assert (Delivery.objects.count(), reasons()) == (0, [])


@pytest.mark.parametrize("statuses", [[400], [302], [500] * ATTEMPTS_MAX])
def test_a_post_that_is_not_taken_is_set_aside_and_can_be_retried(small_rig, server, statuses):
    deploy(small_rig, f"publish: {{Pay: {{url: '{server.url}'}}}}")
    server.statuses = list(statuses)
    pay(small_rig)
    small_rig.advance(hours=2)
    assert [reason.endswith(f"answered with {statuses[0]}") for reason in reasons()] == [True]

    retry_all(small_rig)
    assert (len(server.seen), reasons()) == (len(statuses) + 1, [])


def test_nothing_is_posted_to_a_host_that_is_not_allowed(small_rig, server, settings):
    settings.HTTP_HOSTS = []
    deploy(small_rig, f"publish: {{Pay: {{url: '{server.url}'}}}}")
    pay(small_rig)

    assert (server.seen, ["CASEWRIGHT_HTTP_HOSTS" in reason for reason in reasons()]) == ([], [True])


def test_a_providers_answer_is_logged_for_each_event_and_asked_for_once_while_it_is_cached(rig):
    asked = []
    provider("bureau")(lambda fields: asked.append(fields) or {"rating": len(asked)})
    rig.deploy({"a.rules.yaml": ENRICHED.encode()})
    pay(rig, "1", 5)
    pay(rig, "2", 6)
    pay(rig, "3", card="C-2")
    rig.advance(days=1)
    pay(rig, "4")

    assert asked == [{"card": "C-1"}, {"card": "C-2"}, {"card": "C-1"}]
    assert [(e["card"], e["rating"]) for e in rig.events("Rated")] == [("C-1", 1), ("C-1", 1), ("C-2", 2), ("C-1", 3)]


@pytest.mark.parametrize(
    ("answer", "says"), [({"rating": "good"}, "rating: must be"), (7, "must return a dict"), (None, "not registered")]
)
def test_a_provider_that_is_missing_or_answers_amiss_is_set_aside(small_rig, answer, says):
    if answer:
        provider("bureau")(lambda fields: answer)
    small_rig.deploy({"a.rules.yaml": ENRICHED.encode()})
    pay(small_rig)

    assert [says in reason for reason in reasons()] == [True]


def test_a_missing_function_sets_the_event_aside_and_a_retry_fires_once(rig):
    deploy(rig, CALLING)
    pay(rig)
    retry_all(rig)
    assert ["`risk` is not registered" in reason for reason in reasons()] == [True]

    function("risk")(lambda amount, divisor=100: amount / divisor)
    rig.watchers.followers.clear()
    retry_all(rig)
    assert (cards(rig, "Risky"), reasons()) == (["C-1"], [])


def test_the_event_after_one_that_fails_is_evaluated_and_a_designer_can_dismiss_the_failure(small_rig):
    function("risk")(lambda amount: 10 // amount)
    deploy(small_rig, CALLING)
    pay(small_rig, "1", 0)
    pay(small_rig, "2", 1, "C-2")
    [failure] = RuleFailure.objects.all()
    assert (cards(small_rig, "Risky"), "Division" in failure.reason) == (["C-2"], True)

    with pytest.raises(Rejection):
        failures.dismiss([failure.id], Actor("bob", frozenset({Role.HANDLER})))
    failures.dismiss([failure.id], ANALYST)
    assert reasons() == []


def test_a_message_that_is_refused_is_set_aside_and_its_event_stays(small_rig, settings):
    limits, settings.LIMITS = settings.LIMITS, replace(settings.LIMITS, variables_bytes=100)
    diagram = process("case", start=message("large")).user_task("look").end().xml()
    deploy(small_rig, WATCH + "publish: {Large: {message: large}}", **{"case.bpmn": diagram})
    pay(small_rig)
    assert (cards(small_rig, "Large"), len(reasons()), small_rig.runs("case")) == (["C-1"], 1, [])

    settings.LIMITS = limits
    retry_all(small_rig)
    [case] = small_rig.runs("case")
    assert (case.variables["alert"]["because"], reasons()) == ("C-1 paid 500", [])


def test_a_rule_scores_with_the_solutions_model(small_rig):
    model = read_model("risk.zip", content := zipped(payments_files()))
    others = dict.fromkeys(name for name in model.inputs if name != "amount")
    rules = f"""
    rules:
      Scored: {{each: Pay, emit: {{p: 'score("risk", {{amount: event.amount, {": null, ".join(others)}: null}})'}}}}
      Lacking: {{each: Pay, emit: {{p: 'score("risk", {{amount: 1}})'}}}}
    """
    deploy(small_rig, rules, **{"risk.zip": content})
    pay(small_rig)

    assert float(small_rig.events("Scored")[0]["p"]) == pytest.approx(model.predict([{"amount": 500}])["p1"][0])
    assert ["lacks these inputs" in reason for reason in reasons()] == [True]
