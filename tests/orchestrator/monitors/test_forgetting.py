"""Erasure, retention, backups and removed deployments, for what monitors keep."""

import pytest

from orchestrator.database.copying import back_up, restore
from orchestrator.database.home import embedded_database
from orchestrator.database.schema import prepare
from orchestrator.database.switching import using
from orchestrator.monitors.models import Derivation, Monitor, PendingTimer, RuleFailure
from orchestrator.retention import policies
from orchestrator.retention.erasure import erase
from orchestrator.retention.expiring import expire
from orchestrator.retention.subjects import Subject
from orchestrator.solutions.removing import remove
from tests.support.monitoring import ANALYST, WATCH, cards, deploy, log, pay
from tests.support.subjects import tables_holding
from workers import function


def test_an_erased_subject_leaves_no_derived_event_words_timer_or_failure(rig):
    function("check")(int)
    deploy(rig, WATCH + "  Odd: {each: Pay, when: check(event.card) = 1, emit: {}}\nfunctions: [check]")
    for id, card in enumerate(["C-GONE", "C-STAYS"]):
        rig.log("Pay", id=str(id), card=card, amount=500)

    erase(Subject("C-GONE"), ANALYST)

    assert not tables_holding("C-GONE")
    assert [model.objects.count() for model in (Derivation, PendingTimer, RuleFailure)] == [1, 1, 1]
    rig.advance(days=3)
    assert (cards(rig, "Large"), cards(rig, "Silent")) == (["C-STAYS"], ["C-STAYS"])


def test_an_event_expires_with_its_derivation_but_not_before_the_rules_have_seen_it(rig):
    deploy(rig, "rules: {Any: {each: Pay, emit: {card: event.card}}}")
    log(pay(-9))
    policies.set_period("event", "Pay", 1, ANALYST)
    expire()
    rig.settle()
    assert cards(rig, "Any") == ["C-1"]

    policies.set_period("event", "Any", 1, ANALYST)
    expire()
    assert (cards(rig, "Any"), Derivation.objects.count()) == ([], 0)


def test_a_period_that_would_take_a_timers_trigger_is_refused(small_rig):
    deploy(small_rig, "rules: {Later: {each: Pay, after: P20D, emit: {card: event.card}}}")

    with pytest.raises(policies.WindowsNeedMore, match=r"Later \(20 days\)"):
        policies.set_period("event", "Pay", 7, ANALYST)


def test_removing_a_deployment_brings_back_the_earlier_rules_or_ends_the_monitor(rig):
    first, second = deploy(rig), deploy(rig, WATCH.replace("> 100", "> 900"))
    remove(second.deployment.id, ANALYST)
    rig.log("Pay", id="1", card="C-1", amount=500)
    assert cards(rig, "Large") == ["C-1"]

    remove(first.deployment.id, ANALYST)
    rig.advance(days=3)
    assert [model.objects.count() for model in (Monitor, Derivation, PendingTimer)] == [0, 0, 0]


def test_a_restored_backup_goes_on_with_its_timers(small_rig, tmp_path):
    deploy(small_rig)
    small_rig.log("Pay", id="1", card="C-1", amount=500)
    back_up(tmp_path / "backup")

    with using(embedded_database(tmp_path / "new.sqlite3")):
        prepare()
        restore(tmp_path / "backup")
        small_rig.advance(days=3)
        assert (cards(small_rig, "Large"), cards(small_rig, "Silent")) == (["C-1"], ["C-1"])
