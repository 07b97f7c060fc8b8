"""An absence is reported only when nothing can still be on its way."""

from contextlib import suppress
from datetime import timedelta

import pytest

from orchestrator.events import loads
from orchestrator.monitors import Watchers, ticks
from orchestrator.outbox.models import Outgoing
from tests.support.monitoring import WATCH, cards, deploy, log, pay
from workers.embedded import drain
from workers.rule_functions import functions_for

PUBLISHED = WATCH + "publish: {Large: {topic: out}, Silent: {topic: out}}"


def on_wall_time(rig, **later):
    with Watchers(functions_for, ticks.wall_time_us) as watchers:
        drain(watchers=watchers)
        rig.now += timedelta(**later)
        drain(watchers=watchers)


def test_wall_time_fires_a_timer_once_events_have_paused(small_rig):
    deploy(small_rig)
    log(pay(-9))

    on_wall_time(small_rig, seconds=1)
    assert cards(small_rig, "Silent") == []
    on_wall_time(small_rig, seconds=5)
    assert cards(small_rig, "Silent") == ["C-1"]


@pytest.mark.parametrize("keeps_up", [True, False])
def test_neither_wall_time_nor_a_live_event_fires_the_timers_of_an_open_load(rig, keeps_up):
    deploy(rig)
    with loads.open_load("old.csv"):
        for day in (-90, -89, -88):
            log(pay(day), load="old.csv")
            log(pay(day / 1000, "live", 500))
            if keeps_up:
                on_wall_time(rig, seconds=10)
    drain()
    assert (cards(rig, "Silent"), len(cards(rig, "Large"))) == ([], 3)

    on_wall_time(rig, seconds=10)
    assert [event["time"] for event in rig.events("Silent")] == [pay(-86)["time"]]


def test_a_load_that_crashed_holds_the_clock_until_its_lease_lapses(small_rig):
    deploy(small_rig)
    with suppress(KeyboardInterrupt), loads.open_load("old.csv"):
        log(pay(-9), load="old.csv")
        raise KeyboardInterrupt

    on_wall_time(small_rig, seconds=30)
    assert cards(small_rig, "Silent") == []
    on_wall_time(small_rig, seconds=30)
    assert cards(small_rig, "Silent") == ["C-1"]


def test_the_clock_goes_no_further_than_every_partition_has_been_read(rig, settings):
    settings.KAFKA_SERVERS = ["unused"]
    deploy(rig, WATCH + "consume: {pay: {event: Pay}}")
    log(pay(-9, "C-1"), pay(-8, "C-2"))

    for read, silent in [
        ({}, []),
        ({("pay", 0): rig.now, ("pay", 1): None}, []),
        ({("pay", 0): None, ("pay", 1): pay(-6.5)["time"]}, ["C-1"]),
        ({("pay", 1): rig.now}, ["C-1", "C-2"]),
    ]:
        ticks.note_read(read)
        on_wall_time(rig, seconds=10)
        assert cards(rig, "Silent") == silent


def test_history_derives_but_publishes_only_what_falls_due_after_its_load(rig):
    deploy(rig, PUBLISHED)
    log(pay(-9, "old", 500), pay(-5, "later"), publish=False)
    rig.settle()
    assert (cards(rig, "Large"), cards(rig, "Silent"), Outgoing.objects.count()) == (["old"], ["old", "later"], 0)

    log(pay(-1, "recent"), publish=False)
    rig.advance(days=2)
    assert ['"recent"' in record.value for record in Outgoing.objects.all()] == [True]


def test_a_live_timer_is_published_even_if_history_moves_the_clock_past_it(small_rig):
    deploy(small_rig, PUBLISHED)
    log(pay(-3, "live"))
    log(pay(0, "old"), publish=False)
    drain()

    assert ['"live"' in record.value for record in Outgoing.objects.all()] == [True]


def test_history_that_completes_the_pattern_of_a_live_event_publishes_nothing(small_rig):
    rules = "rules: {Second: {each: Pay, when: count(week) = 2, emit: {card: event.card}}}"
    deploy(
        small_rig, f"windows: {{week: {{of: Pay, by: card, last: P7D}}}}\n{rules}\npublish: {{Second: {{topic: out}}}}"
    )
    log(pay(0))
    log(pay(-1), publish=False)
    drain()

    assert (cards(small_rig, "Second"), Outgoing.objects.count()) == (["C-1"], 0)
