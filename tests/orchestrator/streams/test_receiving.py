import pytest

from bpmn.errors import Conflict, Forbidden, InvalidFiles, Rejection
from orchestrator.events.models import Event
from orchestrator.people.actors import Role
from orchestrator.processes.models import HeldMessage
from orchestrator.streams import receiving, set_aside
from orchestrator.streams.receiving import receive
from tests.support.instances import at_once, person
from tests.support.records import TIME, record

ADMIN = person("root", Role.ADMIN)


def pay(**fields):
    return record("pay", {"card": "C1", "amount": "12.50"} | fields)


def reasons():
    return [row.reason for row in set_aside.waiting().order_by("id")]


def test_a_record_becomes_an_event_and_lends_it_the_time_that_it_lacks(rig):
    receive([pay(id=7)])

    event = rig.runs("screen")[0].variables["event"]
    assert (event["id"], event["type"], event["time"], str(event["amount"])) == ("7", "Pay", TIME, "12.50")


def test_a_record_delivered_twice_or_to_two_consumers_adds_nothing(rig):
    batch = [pay(id="a"), pay(), pay(), record("orders", {"action": "placed", "order": 1}), record("pay", b"{")]
    batch.append(record("orders", {"action": "paid", "order": 1}))

    at_once(lambda: receive(batch), lambda: receive(batch))
    receive(batch + batch)

    assert (Event.objects.count(), len(rig.runs("screen")), len(reasons())) == (3, 3, 1)
    assert ([run.ended_at() for run in rig.runs("order")], HeldMessage.objects.count()) == (["paid"], 0)


def test_a_record_that_was_published_twice_is_known_by_its_id_field_or_header(rig):
    for _ in range(2):
        receive([record("payments", {"order": 1, "ref": "r"}), record("orders", {"action": "paid", "order": 2}, "h")])

    assert HeldMessage.objects.count() == 2


def test_a_reply_that_comes_first_is_held_and_consumed_once(rig):
    receive([record("orders", {"action": "paid", "order": 1, "sum": 5}), record("orders", {"action": "ping"})])
    receive([record("orders", {"action": "placed", "order": "1"}) for _ in range(2)])

    first, second = rig.runs("order")
    assert (first.ended_at(), first.variables["record"]["sum"], second.waiting_at()) == ("paid", 5, {"payment"})
    assert reasons() == []


def test_each_bad_record_is_set_aside_with_its_reason_and_the_next_is_processed(rig):
    bad = {
        "not valid JSON": record("pay", b"\xff\x00 not JSON"),
        "this is not valid": record("pay", b""),
        "must be a JSON object": record("pay", [1]),
        "nested more than": record("pay", b"[" * 500 + b"]" * 500),
        "CASEWRIGHT_LIMIT_EVENT_BYTES": pay(note="x" * 2**20),
        "amount: must be a number": pay(amount="much"),
        "free of NUL": pay(card="\0"),
        "differs from": pay(id="first", amount=1),
        "unknown event type `Refund`": pay(type="Refund"),
        "type: is missing": record("money", {}),
        "did you mean `placed`": record("orders", {"action": "palced", "order": 1}),
        "order: is missing": record("orders", {"action": "placed"}),
        "order: must be text or a number": record("orders", {"action": "placed", "order": {}}),
        "at most 255 characters": record("orders", {"action": "placed", "order": "x" * 5000}),
        "none a NUL": record("orders", {"action": "placed", "order": "\0"}),
        "consumes the topic gone": record("gone", {}),
    }

    receive([pay(id="first"), *bad.values(), record("orders", {"action": "placed", "order": 1}), pay(id="last")])

    kept = {row.fingerprint: row for row in set_aside.waiting()}
    for reason, sent in bad.items():
        if reason == "none a NUL":  # PostgreSQL refuses it first, in words of its own
            reason = "NUL"
        assert reason in kept[sent.fingerprint].reason
        assert bytes(kept[sent.fingerprint].value) == sent.value
    assert (len(kept), len(rig.runs("order"))) == (len(bad), 1)
    assert list(Event.objects.order_by("position").values_list("event_id", flat=True)) == ["first", "last"]


def test_a_record_that_meets_a_bug_does_not_stop_the_others(rig, monkeypatch):
    log_events = receiving.log_events
    monkeypatch.setattr(
        receiving, "log_events", lambda events: [1 / e["amount"] for e in events] and log_events(events)
    )

    receive([pay(amount=amount) for amount in (1, 2, 0, 3)])

    assert (Event.objects.count(), reasons()) == (3, ["ZeroDivisionError: division by zero"])


def test_resending_takes_what_a_new_deployment_accepts_and_a_redelivery_then_adds_nothing(rig):
    batch = [record("notes", {"text": "hello"}), record("notes", {})]
    receive(batch)
    rig.deploy({"notes.rules.yaml": b"events: {Note: {fields: {text: string}}}\nconsume: {notes: {event: Note}}"})

    accepted, refusals = set_aside.resend_all(set_aside.waiting().last().id, ADMIN, at_most=10)
    receive(batch)

    assert (accepted, Event.objects.count(), reasons()) == (1, 1, refusals)
    assert "text: is missing" in refusals[0]


def test_a_corrected_record_is_resent_once_and_only_by_an_admin(rig):
    receive([record("pay", b"{card: C1}")])
    id = set_aside.waiting().get().id

    with pytest.raises(Forbidden):
        set_aside.resend(id, person("ann"))
    with pytest.raises(Rejection, match="amount: is missing"):
        set_aside.resend(id, ADMIN, '{"card": "C1"}')
    assert set_aside.find(id).text == "{card: C1}"
    set_aside.resend(id, ADMIN, '{"card": "C1", "amount": 1}')
    with pytest.raises(Conflict, match="root has already resent"):
        set_aside.resend(id, ADMIN)

    assert (Event.objects.count(), reasons()) == (1, [])


def test_two_rule_files_cannot_give_one_topic_two_meanings(rig):
    with pytest.raises(InvalidFiles, match=r"shop\.rules\.yaml consumes this topic otherwise"):
        rig.deploy({"other.rules.yaml": b"consume: {pay: {message: Paid}}"})
