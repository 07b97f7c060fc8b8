"""Rules that read measures, when events come late or from a rerun."""

from datetime import timedelta
from random import Random

from orchestrator.events import log_events
from orchestrator.monitors import following, rerunning, watching
from orchestrator.monitors.rerunning import HistoryRun, Request
from tests.support.measures import START, deploy, read, send, tick
from tests.support.monitoring import ANALYST
from workers.monitoring import passing_watchers
from workers.rule_functions import functions_for

TODAY = """
  today: {of: ticks, for: tags, bucket: day, this: day}
  week: {of: ticks, for: tags, bucket: day, last: P7D}
"""


def at(hours, price=1, tag="a"):
    return tick(f"{tag}{hours}", [tag], price, START + timedelta(hours=hours))


def step_with_nothing_in_memory():
    with passing_watchers() as watchers:
        return watchers.step()


def test_a_late_event_does_not_let_earlier_triggers_fire_on_what_came_after_them(small_rig):
    deploy(small_rig, TODAY + "rules: {High: {each: Tick, when: summary(today.price).max > 5, emit: {of: event.id}}}")
    send(small_rig, at(9), at(10), at(11), at(15, price=9))

    send(small_rig, at(8))

    assert {"a9", "a10", "a11"}.isdisjoint(event["of"] for event in small_rig.events("High"))


def test_the_last_trigger_of_a_later_bucket_is_tried_again_for_a_late_event(small_rig):
    deploy(small_rig, TODAY + "rules: {Busy: {each: Tick, when: sum(week.count) = 4, emit: {of: event.id}}}")
    send(small_rig, at(25), at(26), at(27))

    send(small_rig, at(1))

    assert [event["of"] for event in small_rig.events("Busy")] == ["a27"]


def test_what_late_triggers_see_does_not_depend_on_batches_or_memory(small_rig, monkeypatch):
    rule = "{each: Tick, when: 'modulo(summary(week.price).sum, 3) = 0', emit: {of: event.id, n: sum(week.count)}}"
    deploy(small_rig, f"{TODAY}rules: {{Seen: {rule}}}")
    random = Random(4)
    drawn = [(n * 3 - random.choice([0, 0, 4, 40]) + n / 100, random.randrange(9)) for n in range(30)]
    send(small_rig, *(at(hours, price, "a") for hours, price in drawn))
    monkeypatch.setattr(following, "BATCH_FIRST", 3)

    log_events([at(hours, price, "b") for hours, price in drawn])
    while step_with_nothing_in_memory():
        pass

    a, b = ([(e["of"][1:], e["n"]) for e in small_rig.events("Seen") if e["of"][0] == tag] for tag in "ab")
    assert a == b != []


def test_a_rule_counts_once_what_a_rerun_has_found(small_rig, monkeypatch):
    deploy(small_rig)
    send(small_rig, at(1), at(2))
    counted = """
  noted: {of: Noted, bucket: day, last: P7D}
rules:
  Noted: {each: Tick, when: event.price = 1, emit: {price: event.price}}
  Counted: {each: Tick, when: event.price = 2, emit: {n: sum(noted.count)}}
"""
    deploy(small_rig, counted)
    monkeypatch.setattr(rerunning, "BATCH", 2)

    run = HistoryRun(Request("market", ["Noted"], publish_since_us=0), functions_for, ANALYST)
    run.run(lambda *_: log_events([at(3, price=2)]))

    assert [event["n"] for event in small_rig.events("Counted")] == [2]


def test_a_live_monitor_lets_events_gather_for_its_measures_unless_it_is_behind(small_rig, monkeypatch):
    monkeypatch.setattr(watching, "GATHERED", 3)
    deploy(small_rig)
    small_rig.watchers.gathers = True

    def stored_after(*hours):
        log_events([at(hour) for hour in hours])
        small_rig.watchers.step()
        return read("a").whole.count

    assert [stored_after(1), stored_after(2), stored_after(3), stored_after(4)] == [0, 1, 1, 1]
    small_rig.now += watching.GATHERING
    assert [stored_after(), stored_after(5, 6, 7), stored_after()] == [1, 4, 7]
