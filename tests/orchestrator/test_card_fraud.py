"""The shipped example, from a transaction to its label."""

from datetime import timedelta
from itertools import count

import pytest

from bpmn.errors import Rejection
from orchestrator.cases.case import open_case
from orchestrator.events import log_events, recent_events
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import CompleteTask, RetryIncident, apply_one
from orchestrator.processes.models import Instance
from orchestrator.solutions import deploy, find_solution, from_files
from orchestrator.solutions.files import is_sheet
from tests.support.instances import leftovers, open_task, person
from workers import drain

ids = count(1)
# Without its sheet, which would refuse the faults that these tests deploy.
FILES = {name: content for name, content in find_solution("card_fraud").files.items() if not is_sheet(name)}


@pytest.fixture
def pay(rig):
    """Pays with a card that has spent about 40 a day for a month."""
    deploy(from_files(FILES, "card_fraud"))
    usual = [
        {"id": f"old-{n}", "type": "CardTransaction", "time": rig.now - timedelta(n), "amount": 35 + n % 10}
        for n in range(30, 0, -1)
    ]
    log_events([event | {"card": "C1", "terminal": "T1"} for event in usual], publish=False)

    def pay(amount, id=None):
        rig.advance(minutes=1)
        return rig.log("CardTransaction", id=id or f"t{next(ids)}", card="C1", terminal="T1", amount=amount)

    return pay


def verdict(answer, alerts_shown):
    return CompleteTask(open_task().id, {"verdict": answer}, alerts_shown=alerts_shown, actor=person("ann"))


def labels():
    return {label["transaction"]: label["fraud"] for label in recent_events("FraudLabel", "terminal", "T1", limit=99)}


def changed(file, old, new):
    return {file: FILES[file].replace(old, new)}


def test_a_usual_transaction_is_approved_and_opens_no_case(rig, pay):
    run = pay(41)

    assert (run.ended_at(), run.variables["decision"], run.variables["score"] < 0.1) == ("approved", "approve", True)
    assert (run.variables["features"]["count_7d"], run.variables["model_version"]) == (7, "card_fraud_model:1")
    assert (rig.runs("fraud_case"), leftovers()) == ([], [])


def test_alerts_for_a_card_join_one_case_and_the_verdict_labels_each(rig, pay):
    assert "approve" not in [pay(450, id).variables["decision"] for id in "ab"]
    [case] = rig.runs("fraud_case")

    rig.do(verdict("fraud", alerts_shown=2))

    assert (case.stored().business_key, case.ended_at(), leftovers()) == ("C1", "blocked", [])
    assert labels() == {"a": True, "b": True}


def test_an_alert_says_what_raised_it_and_gives_the_five_strongest_reasons(rig, pay):
    approved = [pay(30 + number % 20) for number in range(40)]

    pay(900)

    [alert] = rig.runs("fraud_case")[0].variables["alerts"]
    assert (alert["rule"], alert["model_version"]) == ("Very high score", "card_fraud_model:1")
    assert alert["because"] == "The model is almost sure of fraud, so the payment was declined."
    strengths = [abs(reason["contribution"]) for reason in alert["reasons"]]
    assert (len(strengths), strengths) == (5, sorted(strengths, reverse=True))
    amount = next(reason for reason in alert["reasons"] if reason["feature"] == "amount")
    assert (amount["label"], amount["value"], amount["usual"], amount["contribution"] > 0) == (
        "Amount",
        900,
        [31, 49],
        True,
    )
    assert not any("reasons" in run.variables for run in approved)


def test_nothing_is_called_usual_before_enough_has_been_seen(rig, pay):
    assert {reason["usual"] for reason in pay(900).variables["reasons"]} == {None}


def test_a_score_that_cannot_be_explained_still_raises_its_alert(rig, pay):
    rig.serve("casewright.score", lambda job: {"score": 0.7, "model_version": "elsewhere"})

    pay(900)

    assert [alert["reasons"] for alert in rig.runs("fraud_case")[0].variables["alerts"]] == [[]]


def test_an_alert_that_the_handler_was_not_shown_sends_the_case_back(rig, pay):
    pay(900, "seen")
    submit = verdict("genuine", alerts_shown=1)
    pay(1900, "unseen")

    rig.do(submit)
    assert (labels(), rig.runs("fraud_case")[0].waiting_at()) == ({"seen": False}, {"review"})
    rig.do(verdict("fraud", alerts_shown=2))
    rig.do(CompleteTask(open_task().id, {"approval": "block"}, actor=person("bob")))

    assert (labels(), leftovers()) == ({"seen": False, "unseen": True}, [])


def test_an_alert_that_comes_while_the_labels_are_being_logged_is_reviewed(rig, pay):
    pay(900, "first")
    apply_one(verdict("fraud", alerts_shown=1))
    emit = rig.handlers.pop("casewright.emit")
    pay(1900, "second")

    drain({emit.topic: emit})

    assert (labels(), rig.runs("fraud_case")[0].waiting_at()) == ({"first": True}, {"review"})


def test_a_service_token_that_gives_no_verdict_labels_and_blocks_nothing(rig, pay):
    pay(900)
    [case] = rig.runs("fraud_case")

    case.complete("review")

    assert ([incident.element for incident in case.incidents()], labels()) == (["verdict"], {})


def test_the_customer_is_shown_their_payments_and_nothing_else_of_the_case(rig, pay):
    pay(900)

    rig.do(verdict("ask", alerts_shown=1))

    case = open_case(open_task().id, Actor("C1", frozenset({Role.PARTY})))
    assert case.form_variables == {"payments": [{"time": f"{rig.now:%F %R}", "amount": 900, "terminal": "T1"}]}


def test_an_overdue_review_is_escalated_and_any_handler_can_still_give_the_verdict(rig, pay):
    pay(900, "late")

    rig.advance(days=4)
    assert open_task().escalated
    rig.do(verdict("genuine", alerts_shown=1))

    assert (labels(), rig.runs("fraud_case")[0].ended_at()) == ({"late": False}, "closed")


def test_an_alert_after_the_case_has_closed_opens_another(rig, pay):
    pay(900)
    rig.do(verdict("fraud", alerts_shown=1))

    pay(1900)

    assert [case.waiting_at() for case in rig.runs("fraud_case")] == [set(), {"review"}]


def test_a_verdict_cannot_cover_alerts_that_are_yet_to_come(rig, pay):
    pay(900)

    with pytest.raises(Rejection, match="does not have 5 alerts"):
        rig.do(verdict("genuine", alerts_shown=5))


def test_a_verdict_that_names_no_count_covers_only_what_the_task_began_with(rig, pay):
    pay(900, "first")
    pay(1900, "second")

    rig.runs("fraud_case")[0].complete("review", verdict="fraud")

    assert (labels(), open_task().element) == ({"first": True}, "review")


def test_a_changed_table_decides_new_transactions_and_not_those_under_way(rig, pay):
    score = rig.handlers.pop("casewright.score")
    under_way = pay(41)
    rig.deploy(changed("card_decision.dmn", b"0.5", b"0.000000000001"))
    rig.handlers[score.topic] = score

    new = pay(41)

    assert (under_way.variables["decision"], new.variables["decision"]) == ("approve", "review")


def test_a_missing_model_is_an_incident_and_never_an_approval(rig, pay):
    rig.deploy(changed("card_fraud.bpmn", b"card_fraud_model", b"newer_model"))
    run = pay(41)
    [incident] = run.incidents()
    assert (incident.element, "deploy newer_model.zip" in incident.cause) == ("score_transaction", True)

    rig.deploy({"newer_model.zip": FILES["card_fraud_model.zip"]})
    rig.do(RetryIncident(incident.id))

    assert (run.ended_at(), run.variables["model_version"]) == ("approved", "newer_model:1")


def test_a_feature_that_the_model_needs_and_does_not_get_is_an_incident(rig, pay):
    rig.deploy(changed("card_fraud.rules.yaml", b" times_usual:", b" ratio:"))

    [incident] = pay(41).incidents()

    assert incident.cause.endswith("inputs of the model card_fraud_model: times_usual")


def test_a_repeated_transaction_starts_nothing(rig, pay):
    first = pay(41, "once")

    again = rig.log("CardTransaction", id="once", card="C1", terminal="T1", amount=41)

    assert (again, Instance.objects.count()) == (first, 1)


@pytest.mark.parametrize("result", [{}, {"score": None}, {"score": float("nan")}, {"score": "unknown"}])
def test_a_scorer_that_gives_no_number_approves_nothing(rig, pay, result):
    rig.serve("casewright.score", lambda job: result)

    run = pay(41)

    assert run.ended_at() != "approved"
    assert run.incidents() or rig.runs("fraud_case")
