"""Who runs a file, and what becomes of it when that one is slow, broken or gone."""

from datetime import timedelta

from prometheus_client import generate_latest

from orchestrator import monitors
from orchestrator.monitors import following
from orchestrator.monitors.models import Monitor
from orchestrator.monitors.watching import LEASE
from tests.support.monitoring import WATCH, cards, deploy, log, pay
from webapp.monitoring.gauges import Installation
from workers import function
from workers.embedded import drain
from workers.monitoring import passing_watchers

CALLING = "functions: [look]\nrules: {Seen: {each: Pay, when: look(event.amount), emit: {card: event.card}}}"


def test_a_standby_waits_for_the_lease_to_run_out(rig):
    deploy(rig)
    holder, standby = passing_watchers(), passing_watchers()
    holder.keep_leases()
    log(pay(0, amount=500))

    assert not standby.step()
    rig.now += LEASE
    assert standby.step()
    assert (cards(rig, "Large"), holder.step()) == (["C-1"], False)


def test_one_that_ends_hands_over_at_once(small_rig):
    deploy(small_rig)
    log(pay(0))
    drain()
    log(pay(0, "C-2", 500))
    drain()

    assert (cards(small_rig, "Large"), Monitor.objects.get().holder) == (["C-2"], "")


def test_one_that_was_replaced_in_the_middle_of_a_batch_commits_nothing(rig):
    deploy(rig, CALLING)
    slow, standby = passing_watchers(), passing_watchers()

    @function("look")
    def outlast_the_lease(amount):
        rig.now += LEASE
        standby.keep_leases()
        return True

    log(pay(0))
    slow.step()

    assert (cards(rig, "Seen"), Monitor.objects.get().position) == ([], 0)


def test_a_batch_that_outlasts_every_lease_is_made_smaller_until_it_fits(small_rig):
    deploy(small_rig, CALLING)
    turns = [passing_watchers(), passing_watchers()]

    @function("look")
    def take_a_second(amount):
        small_rig.now += timedelta(seconds=1)
        turns[1].keep_leases()
        return True

    log(*(pay(0, f"C-{number}") for number in range(60)))
    for _ in range(30):
        turns[0].step()
        turns.reverse()

    assert len(cards(small_rig, "Seen")) == 60


def test_a_crash_stops_one_file_at_its_event_until_it_is_mended_and_no_other(small_rig, monkeypatch):
    deploy(small_rig)
    deploy(small_rig, "rules: {Any: {each: Pay, emit: {card: event.card}}}", "other")
    run_batch = following.run_batch

    def crashing(evaluator, events, *more):
        if "Large" in evaluator.rules.rules and any(event.fields["card"] == "C-2" for event in events):
            raise KeyError("a bug")
        return run_batch(evaluator, events, *more)

    with monkeypatch.context() as patch:
        patch.setattr(following, "run_batch", crashing)
        log(*(pay(0, card, 500) for card in ("C-1", "C-2", "C-3")))
        drain()
    assert (cards(small_rig, "Large"), cards(small_rig, "Any")) == (["C-1"], ["C-1", "C-2", "C-3"])
    assert monitors.stuck() == {"watch": "KeyError: 'a bug'"}

    drain()
    assert (cards(small_rig, "Large"), monitors.stuck()) == (["C-1", "C-2", "C-3"], {})


def test_a_new_version_takes_over_at_its_place_in_the_log_with_the_timers_that_are_set(rig):
    deploy(rig)
    rig.log("Pay", id="1", card="C-1", amount=1)
    log(pay(0, "C-2", 60))
    changed = WATCH.replace("> 100", "> 50 and count(week) > 1").replace("P2D", "P5D")
    deploy(rig, changed.replace("windows: {", "windows: {week: {of: Pay, by: card, last: P7D}, "))
    rig.advance(days=1)
    assert cards(rig, "Large") == []

    log(pay(1, "C-2", 60), pay(1, "C-3", 60))
    rig.advance(days=2)
    assert (cards(rig, "Large"), cards(rig, "Silent")) == (["C-2"], ["C-1"])
    rig.advance(days=4)
    assert cards(rig, "Silent") == ["C-1", "C-2", "C-3"]


def test_metrics_give_each_rules_cost_and_the_lag(small_rig):
    deploy(small_rig)
    for day in (-2, -1):
        log(pay(day, amount=500))
        drain()
    log(pay(0))

    lines = dict(line.rsplit(" ", 1) for line in generate_latest(Installation()).decode().splitlines())

    assert lines['casewright_rule_firings_total{file="watch",rule="Large"}'] == "2.0"
    assert float(lines['casewright_rule_seconds_total{file="watch",rule="Large"}']) > 0
    assert lines['casewright_monitor_lag_events{file="watch"}'] == "1.0"
