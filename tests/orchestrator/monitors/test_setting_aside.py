"""No event stops a monitor, whatever its keys come to."""

from orchestrator import monitors
from orchestrator.events import log_events
from orchestrator.monitors.forgetting import delete_events
from orchestrator.monitors.models import RuleFailure
from tests.support.monitoring import cards, deploy, log, pay
from workers.embedded import drain

TICK = "events: {Tick: {fields: {tags: list}}}\n"
COUNTED = """
windows: {alike: {of: Tick, by_each: combinations(tags), for: "[tags[1]]", last: P1D}}
rules: {Seen: {each: Tick, emit: {n: count(alike)}}}
"""
TOO_MANY = list("abcdefghijklm")


def deploy_ticks(rig, text):
    rig.deploy({"ticks.rules.yaml": (TICK + text).encode()})


def reasons():
    return list(RuleFailure.objects.values_list("reason", flat=True))


def test_combinations_needs_no_aliases(small_rig):
    deploy_ticks(small_rig, COUNTED)
    for tags in ("ab", "b", "ac"):
        small_rig.log("Tick", id=tags, tags=list(tags))

    assert [event["n"] for event in small_rig.events("Seen")] == [1, 2, 2]


def test_an_event_whose_key_fails_is_refused_with_the_key_named(small_rig):
    deploy_ticks(small_rig, COUNTED)

    [refusal] = log_events([{"type": "Tick", "id": "1", "time": small_rig.now, "tags": TOO_MANY}])

    assert str(refusal).startswith("tags: ")
    assert "13 tags are more than 8" in str(refusal)


def test_an_earlier_event_on_which_a_new_key_fails_is_left_out_of_that_window(small_rig):
    deploy_ticks(small_rig, "rules: {Seen: {each: Tick, emit: {n: 0}}}")
    small_rig.log("Tick", id="1", tags=TOO_MANY)
    small_rig.log("Tick", id="2", tags=["a"])
    deploy_ticks(small_rig, COUNTED)
    small_rig.log("Tick", id="3", tags=["a"])

    assert ([event["n"] for event in small_rig.events("Seen")], monitors.stuck()) == ([0, 0, 2], {})


def test_a_key_that_an_earlier_version_went_by_refuses_nothing(small_rig):
    deploy_ticks(small_rig, COUNTED)
    small_rig.log("Tick", id="1", tags=["a"])
    deploy_ticks(small_rig, "rules: {Seen: {each: Tick, emit: {n: 0}}}")
    small_rig.log("Tick", id="2", tags=TOO_MANY)

    assert [event["n"] for event in small_rig.events("Seen")] == [1, 0]


def test_a_derived_identity_that_is_too_long_is_set_aside(small_rig):
    emit = "{card: event.card, a: event.card, b: event.card, c: event.card}"
    deploy(small_rig, f"rules: {{State: {{each: Pay, identity: [card, a, b, c], emit: {emit}}}}}")
    log(pay(0, "x" * 190), pay(0, "next"))
    drain()

    assert (cards(small_rig, "State"), monitors.stuck()) == (["next"], {})
    assert reasons() == ["card, a, b, c: must be at most 600 characters long; found 781"]


def test_a_trigger_that_was_deleted_and_is_sent_again_derives_nothing_twice(small_rig):
    deploy(small_rig)
    log(pay(-9, amount=500), pay(-5, "C-2"))
    drain()
    delete_events([1])
    log(pay(-9, amount=500), pay(-1, "C-3", 500))
    drain()

    assert monitors.stuck() == {}
    assert (cards(small_rig, "Large"), cards(small_rig, "Silent")) == (["C-1", "C-3"], ["C-1", "C-2"])
