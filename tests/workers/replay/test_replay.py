from datetime import timedelta
from random import Random

import pytest

from bpmn.errors import InvalidFiles, Rejection
from orchestrator.events import log_events
from orchestrator.events.models import Event
from orchestrator.examples.loan_simulator import application
from orchestrator.monitors.forgetting import erase_events
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import CompleteTask
from orchestrator.processes.models import Task
from orchestrator.retention.deleting import delete_trees
from tests.support.diagrams import after, error, message, on, process
from tests.support.replays import changes_in, differing, edited, replayed
from tests.support.screening import SHOP, pay
from workers import BpmnError
from workers.replay import player
from workers.replay.pruning import prune
from workers.rig import START

pytestmark = pytest.mark.usefixtures("players_in_threads")
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def test_a_verdict_reaches_the_windows_once_and_when_it_did(shop):
    report = replayed(SHOP, ("features.frauds &gt; 0", "features.frauds = 1"))

    assert (report.decisions.compared, report.changes, differing(report), report.unknown) == (4, [], {}, [])


@on_sqlite
def test_a_draft_that_opens_no_case_never_learns_its_verdict(shop):
    report = replayed(SHOP, ("&gt; 100", "&gt; 1000"))

    assert changes_in(report) == {("held", "paid"): 2}
    assert (report.detection.lost.count, report.detection.lost.amount) == (1, 500)


@on_sqlite
def test_a_case_that_nobody_saw_is_unknown_and_does_not_swallow_later_alerts(shop):
    shop.advance(days=1)
    pay(shop, "again", "C2", 60)

    report = replayed(SHOP, ("&gt; 100", "&gt; 50"))

    assert changes_in(report) == {("paid", "held"): 3}
    assert [(each.name, each.count) for each in report.unknown] == [("Waits at review", 3)]
    assert (report.workload.cases.live, report.workload.cases.draft, report.workload.handler_hours) == (2, 5, None)
    assert any(note.startswith("No handling time is recorded for: review") for note in report.notes)


@on_sqlite
def test_windows_are_filled_from_before_the_period(shop):
    pay(shop, "later", "C1", 5)

    report = replayed(SHOP, start=shop.now)

    assert (report.decisions.compared, report.changes) == (1, [])


@on_sqlite
def test_history_is_compared_with_a_replay_of_the_live_solution(rig):
    rig.deploy(SHOP)
    payments = [
        {"type": "Pay", "id": f"p{n}", "time": START - timedelta(9 - n), "card": f"C{n}", "amount": 40 * n}
        for n in range(5)
    ]
    log_events(payments, publish=False)

    report = replayed(SHOP, ("&gt; 100", "&gt; 50"))

    assert (report.baseline, report.days, changes_in(report)) == ("replayed", 4, {("paid", "held"): 1})
    assert (report.changes[0].examples[0].event, report.changes[0].examples[0].instance) == ("Pay p2", None)
    assert "loaded as history" in report.notes[0]


@on_sqlite
def test_erased_events_and_expired_instances_are_told_of_and_are_no_changes(shop):
    _, before, _, other = shop.runs("screen")
    erase_events([before.stored().event])
    delete_trees([before.id, other.id])

    report = replayed(SHOP)

    assert (report.decisions.compared, report.decisions.not_compared, report.changes) == (2, 1, [])
    assert any(note.startswith("Erased events in or before this period: 1") for note in report.notes)


@on_sqlite
def test_what_cannot_be_replayed_is_refused_with_its_cause(shop):
    with pytest.raises(
        Rejection, match="nothing to replay in this period; the stored events run from 2030-01-07 10:00"
    ):
        replayed(SHOP, end=START)
    with pytest.raises(Rejection, match="must end after it begins"):
        replayed(SHOP, start=START, end=START)
    with pytest.raises(InvalidFiles, match="no_window"):
        replayed(SHOP, ("labels[fraud]", "no_window"))
    with pytest.raises(Rejection, match="needs the field `country`, and the Pay of 2030-01-07 10:00 UTC"):
        replayed(SHOP, ("amount: number", "amount: number, country: string"))

    report = replayed(SHOP, ("amount: number", "amount: number, country: optional string"))
    assert "Events that lack Pay.country, which the draft reads as null: 4." in report.notes


@on_sqlite
def test_workers_and_messages_give_what_they_gave_and_a_new_question_gets_no_answer(rig):
    order = (
        process("order")
        .service_task(
            "quote",
            "price",
            inputs={"item": "=sku"},
            outputs={"total": "=price * 2"},
            boundaries=[on(error("GONE")).end("gone")],
        )
        .catch("settled", message("Settled"))
        .exclusive("enough")
        .when("=paid >= total")
        .service_task("ship", "ship", boundaries=[after("PT2H").end("late")])
        .end("shipped")
        .at("enough")
        .otherwise()
        .end("short")
    )
    files, calls = {"order.bpmn": order.xml()}, []
    rig.deploy(files)
    rig.serve("price", lambda job: calls.append(job) or ({"price": 5} if job.variables["item"] else BpmnError("GONE")))
    runs = [rig.start("order", business_key=f"O{n}", sku=sku) for n, sku in enumerate(["a", "b", ""])]
    rig.advance(minutes=5)
    rig.send("Settled", "O0", paid=10)
    rig.send("Settled", "O1", paid=20)
    rig.advance(hours=1)
    runs[0].complete("ship")
    rig.advance(hours=2)
    assert [run.ended_at() for run in runs] == ["shipped", "late", "gone"]

    assert (replayed(files).decisions.compared, differing(replayed(files))) == (3, {})
    assert changes_in(replayed(files, ("price * 2", "price * 3"))) == {("shipped", "short"): 1}
    assert changes_in(replayed(files, ("PT2H", "PT30M"))) == {("shipped", "late"): 1}
    asking = replayed(files, ('"=sku"', '"=upper case(sku)"'))
    assert (asking.changes, asking.decisions.unknown, asking.unknown[0].name) == ([], 2, "Waits at quote")
    assert len(calls) == 3


@on_sqlite
def test_loans_are_started_and_answered_again(rig):
    rig.deploy("loan_application")
    random, clerk = Random(2), Actor("ann", frozenset({Role.ADMIN}))
    for number in range(6):
        run = rig.start("loan_application", business_key="same", customer=f"c{number}")
        rig.advance(hours=5)
        if number:
            run.complete("apply", **application(random))
        if task := Task.objects.filter(root=run.id, element="assess").first():
            rig.do(CompleteTask(task.id, {"outcome": "offer" if number % 2 else "decline", "rate": 7}, actor=clerk))
    rig.advance(days=30)

    same = replayed("loan_application")
    stricter = replayed("loan_application", ('=grade = "D"', "=true"))

    assert (same.decisions.compared, same.changes, differing(same), same.unknown) == (6, [], {}, [])
    assert {"Abandoned", "Declined"} < {line.name for line in same.ends}
    assert {draft for _, draft in changes_in(stricter)} == {"Declined by policy"}


def test_rules_derive_again_with_their_timers_and_verdicts_tell_false_alarms(rig):
    rig.deploy("suspicious_account")
    for number, account in enumerate("ABABAB" + "C"):
        rig.advance(days=1)
        rig.log("CashDeposit", id=f"d{number}", account=account, amount=900 - number, customer_threshold=500)
    for run, verdict in zip(rig.runs("suspicious_account"), ["report", "clear"], strict=True):
        run.complete("investigate", verdict=verdict, grounds="Seen")
    rig.advance(days=25)

    same = replayed("suspicious_account")
    tail = replayed("suspicious_account", start=START + timedelta(days=6))
    laxer = replayed("suspicious_account", ("value: 3\n    label: Large", "value: 4\n    label: Large"))

    assert (same.decisions.compared, same.changes, differing(same), same.unknown) == (5, [], {}, [])
    assert (tail.decisions.compared, tail.changes) == (4, [])
    assert changes_in(laxer) == {("SuspiciousAccount", "Not raised"): 2}
    assert (laxer.detection.lost.count, laxer.detection.false_alarms.difference) == (1, -1)


@on_sqlite
def test_a_provider_is_not_asked_again(rig, monkeypatch):
    rules = """
events:
  Pay: {fields: {card: string, amount: number}}
  Rated: {fields: {card: string, risk: number}}
rules:
  Large: {each: Pay, when: event.amount > 100, emit: {card: event.card}}
  Risky: {each: Rated, when: event.risk > 5, emit: {card: event.card}}
publish:
  Large: {call: bureau, with: card, reply: Rated}
  Risky: {topic: alerts}
"""
    files, asked = {"pay.rules.yaml": rules.encode()}, []
    monkeypatch.setattr(
        "workers.extensions._providers", {"bureau": lambda question: asked.append(question) or {"risk": 9}}
    )
    rig.deploy(files)
    pay(rig, "1", "C1", 500)
    pay(rig, "2", "C2", 50)

    assert differing(replayed(files)) == {}
    assert differing(replayed(files, ("> 100", "> 1000"))) == {"Large": (1, 0), "Risky": (1, 0)}
    assert any("provider bureau with no recorded reply: 1" in note for note in replayed(files, ("> 100", "> 10")).notes)
    assert len(asked) == 1


@on_sqlite
def test_a_long_period_is_played_in_stretches_and_forgets_what_no_window_reads(rig, monkeypatch):
    files = edited(SHOP, ("of: Label, by: card, last: P30D", "of: Pay, by: card, last: P2D"), ("[fraud]", ""))
    files = edited(files, ("features.frauds &gt; 0", "features.frauds = 3"))
    rig.deploy(files)
    random, kept = Random(4), []
    times = sorted(START - timedelta(days=random.uniform(0, 60)) for _ in range(200))
    log_events(
        [{"type": "Pay", "id": f"p{n}", "time": time, "card": f"C{n % 3}", "amount": 1} for n, time in enumerate(times)]
    )
    rig.settle()
    monkeypatch.setattr("orchestrator.replay.tape.STRETCH", 10)
    monkeypatch.setattr(player, "prune", lambda *arguments: prune(*arguments) or kept.append(Event.objects.count()))

    report = replayed(files)

    assert (report.decisions.compared, report.changes, differing(report)) == (200, [], {})
    assert {line.name for line in report.ends} > {"held", "paid"}
    assert max(kept) < 50


@on_sqlite
def test_an_incident_of_the_draft_is_a_changed_decision_that_names_its_cause(shop):
    report = replayed(SHOP, ("features.frauds &gt; 0", "missing &gt; 0"))

    assert report.decisions.changed == 3
    assert all(change.draft.startswith("Incident at risky") and "missing" in change.draft for change in report.changes)
