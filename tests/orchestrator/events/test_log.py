from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

from django.db import connection

from bpmn.errors import TooLarge
from orchestrator.events import Logged, event_types, log_events, models
from orchestrator.events.log import log_with_others
from orchestrator.processes.models import Instance
from orchestrator.solutions import Solution, deploy
from tests.support.rules import deploy_rules

EVENTS = """
events:
  Pay: {fields: {card: string, amount: number}}
  Refund: {fields: {card: string}, identity: [card]}
"""
WINDOWS = "windows: {day: {of: Pay, by: card, last: P1D}}\n"
PUBLISH = "publish: {Pay: {message: Paid}}\n"
DIAGRAM = b"""<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="test">
  <message id="paid" name="Paid"/>
  <process id="payment" isExecutable="true">
    <startEvent id="start"><messageEventDefinition messageRef="paid"/></startEvent>
    <sequenceFlow id="flow" sourceRef="start" targetRef="review"/>
    <userTask id="review"/>
  </process>
</definitions>"""


def pay(id, **changes):
    return {"id": id, "type": "Pay", "time": "2024-01-01T10:00:00Z", "card": "a", "amount": 5} | changes


def deploy_process():
    deploy(Solution(name="payments", files={"payment.bpmn": DIAGRAM}))


def business_keys():
    return list(Instance.objects.order_by("id").values_list("business_key", flat=True))


def test_a_repeat_is_ignored_however_it_is_spelled_and_also_inside_a_batch(database):
    deploy_rules(EVENTS)
    respelled = pay(1, time="2024-01-01 11:00+01:00", amount="5.00", note="extra fields do not count")

    assert log_events([pay("1"), pay("1"), pay("2")]) == [Logged(1), Logged(1, repeated=True), Logged(2)]
    assert log_events([respelled, pay("1", type="Refund")]) == [Logged(1, repeated=True), Logged(3)]


def test_the_same_id_with_other_content_is_refused(database):
    deploy_rules(EVENTS)

    _, other_amount = log_events([pay(1), pay(1, amount=6)])
    [other_time] = log_events([pay(1, time="2024-01-01T10:00:01Z")])

    assert (other_amount.field, other_time.field) == ("amount", "time")
    assert "a new event needs a new id" in str(other_time)


def test_a_repeat_is_still_one_after_its_extra_field_was_declared(sqlite):
    deploy_rules(EVENTS)
    log_events([pay(1, shop=7)])
    deploy_rules(EVENTS.replace("amount: number", "amount: number, shop: string"))

    same, other = log_events([pay(1, shop=7), pay(1, shop=8)])

    assert same.repeated
    assert other.field == "shop"


def test_bad_events_take_no_position_and_do_not_harm_the_others(database):
    deploy_rules(EVENTS + WINDOWS)
    bad = [pay(2, type="Pya"), pay(3, type=["Pay"]), "text", pay("4\0"), pay(5, card="c" * 201), pay(6, note="\ud800")]

    first, *refused, last = log_events([pay(1), *bad, pay(7)])

    assert (first, last) == (Logged(1), Logged(2))
    assert [refusal.field for refusal in refused] == ["type", "type", "type", "id", "card", "note"]


def test_the_longest_ids_and_keys_fit_the_indexes(database):
    deploy_rules(EVENTS + WINDOWS)
    text = "".join(map(chr, Random(1).sample(range(0x20000, 0x2A000), 200)))

    assert log_events([pay(text, card=text), pay(text, card=text, type="Refund")]) == [Logged(1), Logged(2)]


def test_an_event_past_the_size_limit_is_refused(sqlite):
    deploy_rules(EVENTS)

    [refusal] = log_events([pay(1, note="é" * 2**19)])

    assert isinstance(refusal, TooLarge)
    assert "CASEWRIGHT_LIMIT_EVENT_BYTES" in str(refusal)


def test_writers_at_the_same_time_leave_no_gap_and_no_duplicate(database):
    deploy_rules(EVENTS)

    def write(first):
        try:
            return log_events([pay(number) for number in range(first, first + 20)])
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        results = [result for batch in pool.map(write, range(0, 100, 10)) for result in batch]

    assert sorted(result.position for result in results if not result.repeated) == list(range(1, 111))


def test_a_published_event_starts_one_instance_and_history_starts_none(database):
    deploy_process()
    deploy_rules(EVENTS + PUBLISH)

    log_events([pay("old")], publish=False)
    log_events([pay("new"), pay("new"), pay("old")])

    assert business_keys() == ["new"]


def test_a_correlated_event_is_known_by_its_key(sqlite):
    deploy_process()
    deploy_rules(EVENTS + PUBLISH.replace("Paid", "Paid, correlate: card"))

    log_events([pay(1, card=77), pay(2, card="77"), pay(3, card="b")])

    assert business_keys() == ["77", "b"]


def test_solutions_that_share_an_event_type_publish_it_once(sqlite):
    deploy_process()
    deploy_rules(EVENTS + WINDOWS + PUBLISH, "first")
    deploy_rules(EVENTS + PUBLISH, "second")

    log_events([pay(1)])

    assert business_keys() == ["1"]
    assert event_types()["Pay"].keys == {"card"}


def test_an_event_whose_message_is_refused_is_not_logged(database, settings):
    settings.LIMITS = replace(settings.LIMITS, variables_bytes=2000)
    deploy_process()
    deploy_rules(EVENTS + PUBLISH)
    big = pay(2, note="x" * 3000)

    first, refusal, again, last = log_events([pay(1), big, big, pay(3)])

    assert (first, last) == (Logged(1), Logged(2))
    assert 'its message "Paid" failed' in str(refusal)
    assert again == refusal
    assert business_keys() == ["1", "3"]
    assert list(models.Event.objects.order_by("position").values_list("event_id", flat=True)) == ["1", "3"]


def test_callers_who_log_at_the_same_moment_each_get_their_own_answer(database):
    deploy_rules(EVENTS + PUBLISH)
    deploy_process()

    def send(number):
        try:
            return log_with_others([pay(str(number), amount="much" if number == 7 else 5)])[0]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as callers:
        answers = list(callers.map(send, range(24)))

    accepted = {str(number): answer.position for number, answer in enumerate(answers) if isinstance(answer, Logged)}
    assert accepted == dict(models.Event.objects.values_list("event_id", "position"))
    assert sorted(business_keys(), key=int) == [str(number) for number in range(24) if number != 7]
