from datetime import timedelta

import pytest

from bpmn.engine import commands
from bpmn.errors import Conflict, Forbidden, Rejection
from orchestrator import outbox
from orchestrator.audit.log import entries
from orchestrator.cases.models import Note
from orchestrator.database import transactional
from orchestrator.events import log_events, recent_events
from orchestrator.events.models import Event
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import RepairInstance, SendMessage, SetVariables, history, listing
from orchestrator.processes.models import Instance
from orchestrator.reports.conditions import parse_condition
from orchestrator.reports.finding import Search
from orchestrator.reports.following import catch_up
from orchestrator.retention.erasure import erase, preview
from orchestrator.retention.subjects import Subject
from orchestrator.streams.receiving import receive
from orchestrator.streams.set_aside import waiting
from tests.support.cases import fraud_files, pay
from tests.support.diagrams import process
from tests.support.instances import deploy, open_task, person
from tests.support.records import record
from tests.support.subjects import add_evidence, tables_holding
from workers.rig import Rig

CARD = "Card-Zq77"
LOAN = process("loan").user_task("review").end("done")


def test_no_trace_of_the_subject_is_left_anywhere_in_the_database(rig):
    rig.deploy(fraud_files())
    pay(rig, CARD, 10), pay(rig, CARD, 600), pay(rig, "other", 700)
    own, other = rig.runs("fraud_case")
    add_evidence(own.id, CARD)
    add_evidence(other.id, CARD.lower(), content=b"nothing of theirs")
    rig.do(SetVariables(other.id, {"related": CARD, "by_card": {CARD: [f"like {CARD}."]}}))
    rig.do(SendMessage("Expires", CARD, time_to_live=timedelta(seconds=1)))
    rig.advance(minutes=1)
    rig.do(SendMessage("Waits", "k", {"card": CARD}, id=f"for {CARD}"))
    transactional(outbox.append)([("out", CARD, "{}")])
    broken = record("card.payment", f"not JSON, {CARD}".encode())
    receive([broken])
    catch_up()
    before = tables_holding(CARD)
    assert before >= {"instance", "step", "task", "term", "event", "note", "draft", "attachment", "attachmentcontent"}
    assert before >= {"download", "heldmessage", "expiredmessage", "receipt", "outgoing", "setaside", "subscription"}

    planned = preview(Subject(CARD), SYSTEM)
    assert (planned.running, tables_holding(CARD)) == ([own.id], before)
    with pytest.raises(Conflict, match=f"still running .{own.id}"):
        erase(Subject(CARD), SYSTEM)
    assert tables_holding(CARD) == before

    done = erase(Subject(CARD), SYSTEM, f"request 12 by {CARD}", cancel_running=True)

    assert tables_holding(CARD) == set()
    assert (done.deleted, done.blotted, done.left) == (planned.deleted, planned.blotted, {})
    assert [done.deleted[name] for name in ("instances", "events", "notes", "files")] == [3, 2, 1, 1]
    assert entries(action="EraseSubject").get().reason == "request 12 by [erased]"
    receive([broken])
    assert (tables_holding(CARD), waiting().count()) == (set(), 0)

    assert (other.variables["card"], other.variables["by_card"]) == ("other", {"[erased]": ["like [erased]."]})
    assert Note.objects.get().text == "I rang [erased], twice."
    assert history.steps_of(other.id)
    other.complete(open_task().element, verdict="fraud")
    assert other.incidents() == []


def test_a_tombstone_keeps_a_replay_out_and_warm_windows_forget_the_events(rig):
    rig.deploy(fraud_files())
    sent = {"type": "CardTransaction", "id": "t1", "time": rig.now, "card": CARD, "terminal": "T1", "amount": 10}
    [first] = log_events([sent])
    rig.advance(days=7, hours=1)
    assert pay(rig, "other", 10).variables["features"]["terminal_count_7d"] == 1

    erase(Subject(CARD), SYSTEM)

    [again] = log_events([sent])
    assert (again.position, again.repeated) == (first.position, True)
    assert Event.objects.values_list("event_id", "fields").get(position=first.position) == ("t1", "")
    assert (recent_events("CardTransaction", "card", CARD, limit=9), tables_holding(CARD)) == ([], set())
    assert pay(rig, "other", 10).variables["features"]["terminal_count_7d"] == 0


def test_a_number_is_the_subject_only_in_the_variables_that_are_named(rig):
    deploy(rig, LOAN)
    rig.start("loan", "theirs", customer=173688, name="Ann Berg").complete("review")
    other = rig.start("loan", "INV-173688", customer=5, amount=173688, guarantor={"customer": 173688})
    assert preview(Subject("173688"), SYSTEM).is_empty

    erase(Subject("173688", frozenset({"customer"})), SYSTEM)

    assert (tables_holding("Ann Berg"), Instance.objects.get().business_key) == (set(), "INV-173688")
    assert other.variables == {"customer": 5, "amount": 173688, "guarantor": {"customer": "[erased]"}}
    assert listing.count(Search(conditions=(parse_condition("amount = 173688"),))) == 1


@pytest.mark.parametrize("number", ["42", "1042"])
def test_a_short_number_that_is_also_a_terminal_an_id_or_an_amount_harms_nobody_else(rig, number):
    rig.deploy(fraud_files())
    pay(rig, number, 10)
    others = [
        pay(rig, "other", 10, terminal=number),
        rig.log("CardTransaction", id=number, card="other", terminal="T1", amount=600),
    ]
    [case] = rig.runs("fraud_case")
    add_evidence(case.id, f"{number} times")
    rig.do(SendMessage("Waits", number))

    done = erase(Subject(number, frozenset({"card"})), SYSTEM, cancel_running=True)

    assert [done.deleted[name] for name in ("instances", "events", "held messages")] == [1, 1, 1]
    assert [run.variables["event"]["terminal"] for run in others] == [number, "T1"]
    assert Note.objects.get().text == f"I rang {number} times, twice."
    assert (done.left["events that may mean it"], done.left["notes that may mean it"]) == (2, 1)


def test_a_short_key_spares_an_instance_that_names_someone_else(rig):
    deploy(rig, LOAN)
    rig.start("loan", "42").complete("review")
    other = rig.start("loan", "42", customer=7)

    erase(Subject("42", frozenset({"customer"})), SYSTEM, cancel_running=True)

    assert (Instance.objects.get().id, other.stored().business_key) == (other.id, "42")


def test_a_longer_key_is_another_subject_unless_it_is_erased_everywhere(rig):
    rig.deploy(fraud_files())
    others = [pay(rig, card, 10) for card in ("user_1_2", "user_1-b", "old-user_1")]

    done = erase(Subject("user_1"), SYSTEM)
    assert (done.is_empty, done.left["events that may mean it"]) == (True, 3)
    assert Instance.objects.count() == len(others)

    erase(Subject("user_1", everywhere=True), SYSTEM)
    assert tables_holding("user_1") == set()


def test_a_number_that_a_repair_has_replaced_goes_from_its_account(rig):
    deploy(rig, LOAN)
    run = rig.start("loan", customer=173688)
    rig.do(RepairInstance(run.id, (commands.SetVariables({"customer": 5}),)))

    erase(Subject("173688", frozenset({"customer"})), SYSTEM)

    assert (run.variables, tables_holding("173688")) == ({"customer": 5}, set())


def test_what_cannot_be_changed_is_reported(rig):
    rig.deploy({"loan.bpmn": LOAN.xml().replace(b"<process ", f'<process name="{CARD}" '.encode())})
    add_evidence(rig.start("loan").id, "a letter", content=f"Dear {CARD}".encode())

    assert erase(Subject(CARD), SYSTEM).left.keys() == {"files of other cases", "deployed files"}


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("C12", "C12, C123, xC12, c12.pdf, C12-3", "[erased], C123, xC12, [erased].pdf, C12-3"),
        ("123", "123. 1.123 123,50 INV-123 (123)", "[erased]. 1.123 123,50 INV-123 ([erased])"),
        ("ann@x.org", "jo.ann@x.org ann@x.org.uk <Ann@x.org>.", "jo.ann@x.org ann@x.org.uk <[erased]>."),
        ("Åsa Öst", "ÅSA ÖST, Åsa Östlund", "[erased], Åsa Östlund"),
    ],
)
def test_a_subject_counts_as_a_whole_word_in_any_letter_case(name, text, left):
    assert Subject(name, everywhere=True).blotted(text) == left


def test_a_name_that_json_escapes_is_found(rig):
    deploy(rig, LOAN)
    name = 'Åsa "Öst" 100%'
    run = rig.start("loan", by=name)
    receive([record("nowhere", {"by": name})])

    erase(Subject(name), SYSTEM)

    assert (run.variables, tables_holding("100%")) == ({"by": "[erased]"}, set())


@pytest.mark.parametrize("name", ["", " C12", "erased", "%%%", "a\0b", "review", "task"])
def test_what_cannot_be_one_subject_is_refused(sqlite, name):
    deploy(Rig(), LOAN)
    with pytest.raises(Rejection):
        erase(Subject(name), SYSTEM)
    assert not entries(action="EraseSubject")


def test_only_an_admin_may_even_preview(sqlite):
    with pytest.raises(Forbidden):
        preview(Subject(CARD), person("ann"))


def test_one_or_two_characters_are_not_erased_everywhere(sqlite):
    with pytest.raises(Rejection, match="too short"):
        erase(Subject("42", everywhere=True), SYSTEM)
