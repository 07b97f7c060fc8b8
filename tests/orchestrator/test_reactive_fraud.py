"""The process and its services, with the records carried by hand."""

from decimal import Decimal

import pytest

from bpmn.errors import Rejection
from orchestrator import solutions
from orchestrator.examples.reactive_simulator import FEATURES, simulated
from orchestrator.processes.models import Task
from orchestrator.streams import set_aside
from orchestrator.streams.receiving import receive
from tests.support.records import outgoing, record
from workers import drain
from workers.handlers import load_handlers
from workers.reactive_fraud import features, scoring
from workers.rig import running_rig

TOPIC = "card.transaction"


@pytest.fixture
def rig(sqlite):
    with running_rig() as rig:
        rig.deploy("card_fraud")
        rig.deploy("reactive_fraud")
        yield rig


def say(action, id="t1", **more):
    receive([record(TOPIC, {"id": id, "action": action, **more})])
    drain()


def said():
    assert {(topic, key) for topic, key, _ in outgoing()} == {(TOPIC, "t1")}
    return [value for *_, value in outgoing()]


def test_it_has_no_warning():
    assert solutions.lint(solutions.find_solution("reactive_fraud"), load_handlers()) == []


def test_an_honest_transaction_is_approved_once_however_often_it_is_sent(rig):
    for _ in range(2):
        say("Transaction Received")
        say("Calc Features")
        say("Transaction OK", **{"p.label": "0", "p.classProbability": "0.999"})

    [run] = rig.runs("reactive_fraud")
    assert (run.ended_at(), run.variables["fraud_probability"]) == ("approved", Decimal("0.001"))
    assert said() == [{"id": "t1", "action": "Calc Features"}]
    assert (rig.runs("card_fraud"), set_aside.waiting().count()) == ([], 0)


@pytest.mark.parametrize(
    ("sent", "probability", "priority"),
    [
        ("0.022", "0.978", 97),
        (",0.022", "0.978", 97),
        (0.022, "0.978", 97),
        (",2.2E-4", "0.99978", 99),
        ("?", None, 50),
        ("22", None, 50),
    ],
)
def test_a_fraud_is_announced_and_opens_a_case(rig, sent, probability, priority):
    say("Transaction Received", data={"amount": 5})
    say("Features Calculated", data={"amount": "5"})
    say("Fraudulent Transaction", **{"p.label": "1", "p.classProbability": sent})

    [run] = rig.runs("reactive_fraud")
    assert said() == [
        {"id": "t1", "action": "Calc Features", "data": {"amount": 5}},
        {"id": "t1", "action": "Evaluate Fraud"},
    ]
    assert run.variables["fraud_probability"] == (probability and Decimal(probability))
    assert (run.variables["features"], Task.objects.get().priority) == ({"amount": "5"}, priority)
    run.complete("review", verdict="fraud")
    assert run.ended_at() == "reviewed"


def test_a_reply_that_comes_first_is_not_lost(rig):
    say("Transaction OK", id=17)
    say("Transaction Received", id=17)

    assert rig.runs("reactive_fraud")[0].ended_at() == "approved"


@pytest.mark.parametrize(
    ("first", "second", "decision"),
    [("Transaction OK", "Fraudulent Transaction", "approve"), ("Fraudulent Transaction", "Transaction OK", "review")],
)
def test_of_two_verdicts_that_come_early_the_first_counts(rig, first, second, decision):
    for action in (first, second, "Transaction Received"):
        say(action)

    assert rig.runs("reactive_fraud")[0].variables["decision"] == decision


def test_without_a_verdict_a_person_decides_and_a_late_one_changes_nothing(rig):
    say("Transaction Received")
    rig.advance(minutes=10)
    say("Transaction OK")

    [run] = rig.runs("reactive_fraud")
    assert (run.variables["decision"], Task.objects.get().state, len(said())) == ("no verdict", "active", 1)


def test_the_feature_service_keeps_what_it_is_given():
    [answer] = features.calculate([{"id": "a", "data": {"Amount": Decimal("1.50"), "V3": -2, "shop": "x"}}])

    assert (list(answer["data"]), answer["data"]["v3"], float(answer["data"]["amount"])) == (FEATURES, "-2", 1.5)


def test_the_shipped_model_finds_the_frauds_of_its_simulator():
    ids = [f"unseen-{number}" for number in range(3000)]
    verdicts = scoring.score(scoring.load(scoring.SHIPPED_MODEL), features.calculate([{"id": id} for id in ids]))

    flagged = {verdict["id"] for verdict in verdicts if verdict["action"] == "Fraudulent Transaction"}
    frauds = {id for id in ids if simulated(id)[1]}
    assert len(flagged & frauds) > 0.8 * max(len(flagged), len(frauds))
    assert all(float(v["p.classProbability"]) + float(v["fraudProbability"]) == pytest.approx(1) for v in verdicts)


def test_what_cannot_be_scored_gets_no_verdict():
    data = simulated("a")[0]
    records = [{"id": 1, "data": data | {"v1": "high"}}, {"id": 2, "data": data}, {"id": 3, "data": {}}, {"id": 4}]

    assert [verdict["id"] for verdict in scoring.score(scoring.load(scoring.SHIPPED_MODEL), records)] == [2]


def test_a_file_that_is_no_model_is_refused():
    with pytest.raises(Rejection):
        scoring.load(scoring.SHIPPED_MODEL.with_name("reactive_fraud.bpmn"))
