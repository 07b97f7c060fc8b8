from datetime import date, timedelta
from hashlib import sha256

import pytest

from bpmn.errors import Forbidden, NotFound, Rejection
from bpmn.feel import dumps, loads, to_json
from orchestrator import catalog
from orchestrator.events import log_events
from orchestrator.events.models import Event
from orchestrator.people.accounts import ensure_user
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import CompleteTask, MigrateInstance, MigrationPlan
from orchestrator.receipts import receipt as receipts
from orchestrator.receipts.document import document_of
from orchestrator.receipts.recomputing import recompute
from orchestrator.retention.erasure import erase
from orchestrator.retention.expiring import expire
from orchestrator.retention.policies import set_period
from orchestrator.retention.subjects import Subject
from orchestrator.scoring import FEATURES_TOPIC
from orchestrator.solutions import find_solution
from tests.support.cases import fraud_files, pay, task_of
from tests.support.diagrams import for_each, process
from workers.rig import running_rig
from workers.runner import Runner


@pytest.fixture
def fraud(sqlite):
    with running_rig() as rig:
        rig.deploy(fraud_files())
        yield rig


def actor(name, role):
    return ensure_user(name, [role]).actor


def read(run, by=SYSTEM):
    receipt = receipts.of_instance(run.id, by)
    return document_of(receipt, recompute(receipt))


def states(document):
    return {check["stage"]: check["state"] for check in document["recomputed"]["checks"]}


def answer(rig, subject, name, **answers):
    rig.do(CompleteTask(task_of(subject), answers, actor=actor(name, "handler")))


def test_a_receipt_tells_it_all_and_matches_after_the_versions_and_the_past_have_changed(rig):
    files = fraud_files()
    rig.deploy(files)
    pay(rig, "CARD-1", 20)
    run = pay(rig, "CARD-1", 600)
    answer(rig, "CARD-1", "ann", verdict="genuine", note="She called")
    rules = files["card_fraud.rules.yaml"].replace(b"value: event.amount\n", b"value: event.amount * 2\n")
    table = files["card_decision.dmn"].replace(b"/ 1000", b"/ 100000")
    rig.deploy(files | {"card_fraud.rules.yaml": rules, "card_decision.dmn": table})
    rig.log("CardTransaction", id="late", time=run.stored().started_at, card="CARD-1", terminal="T1", amount=5)

    document = read(run)

    [instance], [case] = document["instances"], document["cases"]
    assert document["event"]["amount"] == 600
    assert instance["features"][0]["values"] == run.variables["features"]
    assert instance["scores"][0]["model_sha256"] == sha256(files["card_fraud_model.zip"]).hexdigest()
    assert instance["scores"][0]["reasons"] == run.variables["reasons"]
    assert [(rule["id"], rule["then"]) for rule in instance["decisions"][0]["rules"]] == [
        ("review_middle", ['"review"'])
    ]
    assert instance["paths"][0]["passed"][-1]["name"] == "Sent for review"
    assert [(each["by"], each["answers"][-1]["value"]) for each in case["decisions"]] == [("ann", "She called")]
    assert states(document) == dict.fromkeys(["event", "features", "score", "decision", "reasons"], "matches")


def test_an_approval_is_found_by_its_event_and_gets_its_reasons_on_reading(fraud):
    run = pay(fraud, "CARD-1", 20)
    [(_, position)] = receipts.events_with_id(run.variables["event"]["id"], SYSTEM)

    [instance] = document_of(receipts.of_event(position, SYSTEM))["instances"]

    assert instance["outcome"] == "Approved"
    assert (len(instance["scores"][0]["reasons"]), instance["scores"][0]["reasons_recorded"]) == (5, False)


def test_a_changed_log_is_followed_through_to_the_score(fraud):
    earlier, run = pay(fraud, "CARD-1", 20), pay(fraud, "CARD-1", 300)
    stored = Event.objects.filter(position=earlier.stored().event)
    stored.update(fields=dumps(loads(stored.get().fields) | {"amount": 9000}))

    document = read(run)

    assert states(document) == {"event": "matches", "features": "differs", "score": "differs", "decision": "matches"}
    assert {"name": "mean_1d", "recorded": 160, "recomputed": 4650} in document["recomputed"]["checks"][1][
        "differences"
    ]
    assert states(read(earlier))["event"] == "differs"


def test_a_verdict_belongs_only_to_the_alerts_that_it_covered(fraud):
    first, second = pay(fraud, "CARD-1", 600), pay(fraud, "CARD-1", 700)
    answer(fraud, "CARD-1", "ann", verdict="genuine", alerts_shown=1)
    assert read(second)["cases"][0]["waits_for"] == ["Review the alerts"]
    answer(fraud, "CARD-1", "bob", verdict="fraud", note="Stolen")

    assert [[each["by"] for each in read(run)["cases"][0]["decisions"]] for run in (first, second)] == [
        ["ann"],
        ["bob"],
    ]


def test_an_erased_event_leaves_nothing_even_through_a_case_that_stays(fraud):
    position = pay(fraud, "CARD-1", 654, terminal="SHOP-77").stored().event
    erase(Subject("SHOP-77"), SYSTEM)

    for receipt in receipts.of_event(position, SYSTEM), receipts.of_case(task_of("CARD-1"), 1, SYSTEM):
        document = document_of(receipt, recompute(receipt))
        assert (document["event_state"], document["recomputed"]["state"]) == ("erased", "erased")
        assert not any(secret in to_json(document) for secret in ("654", "CARD-1", "SHOP"))


def test_events_erased_from_its_windows_are_named_as_the_cause_and_no_new_value_is_told(rig):
    rig.deploy(fraud_files())
    pay(rig, "CARD-1", 20, terminal="SHOP-77")
    run, untouched = pay(rig, "CARD-1", 30), pay(rig, "CARD-2", 30)
    erase(Subject("SHOP-77"), SYSTEM)

    document = read(run)

    assert states(document) == {"event": "matches", "features": "erased", "score": "matches", "decision": "matches"}
    assert "mean_1d" in document["recomputed"]["checks"][1]["note"]
    assert document["recomputed"]["checks"][1]["differences"] == []
    assert read(untouched)["recomputed"]["state"] == "matches"


def test_expiry_is_told_of_the_windows_and_then_of_the_event(fraud):
    pay(fraud, "CARD-1", 20)
    fraud.advance(days=3)
    run = pay(fraud, "CARD-1", 30)
    set_period("event", "CardTransaction", 2, SYSTEM, shorten_windows=True)
    expire()
    assert (states(read(run))["event"], states(read(run))["features"]) == ("matches", "expired")

    fraud.advance(days=3)
    expire()

    assert states(read(run)) == {"event": "expired", "features": "expired", "score": "matches", "decision": "matches"}
    assert read(run)["event"]["amount"] == 30


def test_a_handler_needs_the_case_and_an_analyst_reads_nothing_typed(fraud):
    run, task = pay(fraud, "CARD-1", 600), task_of("CARD-1")
    answer(fraud, "CARD-1", "ann", verdict="genuine", note="She called")

    assert "She called" in to_json(document_of(receipts.of_case(task, 1, actor("ann", "handler"))))
    [decided] = read(run, actor("dora", "designer"))["cases"][0]["decisions"]
    assert (decided["by"], len(decided["answers"])) == ("ann", 1)
    assert "She called" not in to_json(read(run, actor("dora", "designer")))
    with pytest.raises(NotFound):
        receipts.of_case(task, 2, actor("ann", "handler"))
    with pytest.raises(Rejection):
        receipts.of_case(task, 1, actor("bob", "handler"))
    with pytest.raises(Forbidden):
        receipts.of_instance(run.id, actor("ann", "handler"))
    with pytest.raises(Forbidden):
        receipts.of_case(task, 1, actor("CARD-1", "party"))


def test_a_loan_is_recomputed_with_the_variables_and_the_day_of_its_decision(fraud):
    fraud.deploy("loan_application")
    run = fraud.start("loan_application", customer="clara")
    applicant = {"name": "C", "born": date(1985, 3, 2), "employment": "Employed", "income": 36000}
    run.complete("apply", applicant=applicant, loan={"amount": 12000, "months": 48}, debts=[])
    fraud.advance(days=400)

    document = read(run)

    assert document["instances"][0]["decisions"][0]["inputs"].popitem()[1] == "Employed"
    assert document["cases"][0]["decisions"][0]["task"] == "Apply for a loan"
    assert states(document) == {"decision": "matches"}


def test_each_item_of_a_called_loop_is_recomputed_with_its_own_variables(fraud):
    each = for_each("=scores", "score")
    inner = process("inner").decision("decide", "card_decision", "decision", loop=each).end()
    table = find_solution("card_fraud").files["card_decision.dmn"]
    fraud.deploy({"o.bpmn": process("outer").call("in", "inner").end().xml(), "i.bpmn": inner.xml(), "t.dmn": table})

    document = read(fraud.start("outer", scores=[0.1, 0.95], score=0.6))

    [instance] = document["instances"]
    assert [each["result"] for each in instance["decisions"]] == ["approve", "decline"]
    assert [path["process"]["key"] for path in instance["paths"]] == ["outer", "inner"]
    assert document["recomputed"]["state"] == "matches"


def test_the_receipt_of_a_whole_case_has_every_answer(fraud):
    pay(fraud, "CARD-1", 600), pay(fraud, "CARD-1", 700)
    answer(fraud, "CARD-1", "ann", verdict="genuine", alerts_shown=1)
    answer(fraud, "CARD-1", "bob", verdict="genuine")

    [case] = read(fraud.runs("fraud_case")[0])["cases"]

    assert [each["by"] for each in case["decisions"]] == ["ann", "bob"]


def test_a_migrated_instance_is_recomputed_with_the_rules_of_each_stage(fraud):
    files = fraud_files()
    fraud.advance(minutes=1)
    log_events([{"type": "CardTransaction", "id": "t", "time": fraud.now, "card": "C", "terminal": "T", "amount": 20}])
    Runner(fraud.handlers[FEATURES_TOPIC]).run_batch()
    [run], before = fraud.runs("card_fraud"), catalog.current().newest("process", "card_fraud")
    fraud.now += timedelta(minutes=1)
    rules = files["card_fraud.rules.yaml"].replace(b"value: event.amount\n", b"value: event.amount * 2\n")
    fraud.deploy(files | {"card_fraud.rules.yaml": rules, "card_fraud.bpmn": files["card_fraud.bpmn"] + b"\n"})
    plan = MigrationPlan(before.id, catalog.current().newest("process", "card_fraud").id, {})
    fraud.do(MigrateInstance(run.id, plan))
    fraud.settle()

    document = read(run)

    assert states(document)["features"] == states(document)["decision"] == "matches"
    assert len(document["instances"][0]["paths"]) == 2
