from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection

from bpmn.errors import NotFound, Rejection
from orchestrator.events import compute_features, log_events, recent_events, stored
from orchestrator.events.features import _cache
from orchestrator.rules.cache import ENTRY_BYTES
from tests.support.rules import deploy_rules

RULES = """
events:
  Pay: {fields: {card: string, amount: number}}
  Ping: {}
windows:
  day: {of: Pay, by: card, last: P1D}
features:
  spending: {of: Pay, values: {count: count(day), total: sum(day.amount)}}
"""
START = datetime(2024, 1, 1, tzinfo=UTC)


def pay(number, card="a", amount=1, hours=0, **more):
    return {"id": number, "type": "Pay", "time": START + timedelta(hours=hours), "card": card, "amount": amount, **more}


def test_sums_are_exact_after_a_huge_amount_has_left_the_window(sqlite):
    deployment = deploy_rules(RULES)
    log_events([pay(1, amount=1e90), pay(2, amount=0.1, hours=23), pay(3, amount=0.2, hours=24)])

    assert compute_features(deployment, None, [1, 2, 3])[2] == {"count": 2, "total": Decimal("0.3")}


def test_a_backfill_does_not_change_the_features_of_an_earlier_decision(database):
    deployment = deploy_rules(RULES)
    log_events([pay(1, hours=5)])
    log_events([pay(2, hours=4), pay(3, hours=6)])

    assert [values["count"] for values in compute_features(deployment, "spending", [3, 1, 2, 1])] == [3, 1, 1, 1]


def test_a_new_version_builds_its_windows_from_what_was_logged_before_it(database, monkeypatch):
    monkeypatch.setattr(stored, "CHUNK", 2)
    old = deploy_rules(RULES)
    log_events([pay(number, card=number, shop=7) for number in range(5)])

    new = deploy_rules(RULES.replace("card", "shop"))
    log_events([pay(5, card=0, shop="7")])

    assert compute_features(new, None, [6]) == [{"count": 6, "total": 6}]
    assert compute_features(old, None, [6]) == [{"count": 2, "total": 2}]


def test_what_has_no_features_is_refused_alone(sqlite):
    deployment = deploy_rules(RULES)
    log_events([pay(1), {"id": 1, "type": "Ping", "time": START}])

    good, no_set, no_event = compute_features(deployment, None, [1, 2, 3])

    assert good == {"count": 1, "total": 1}
    assert "no feature set is declared for Ping" in str(no_set)
    assert "no event at position 3" in str(no_event)
    assert "did you mean `spending`" in str(compute_features(deployment, "spendng", [1])[0])


def test_a_solution_takes_its_own_feature_set_and_must_choose_among_several(sqlite):
    deploy_rules(RULES, "first")
    deploy_rules(RULES.replace("count: count(day), ", ""), "second")
    third = deploy_rules(RULES + "  other: {of: Pay, values: {one: 1}}", "third")
    log_events([pay(1)])

    assert compute_features(third, None, [1], "second") == [{"total": 1}]
    assert compute_features(third, "other", [1]) == [{"one": 1}]
    assert "several feature sets fit Pay" in str(compute_features(third, None, [1], "third")[0])


def test_an_event_that_makes_a_feature_fail_does_not_harm_the_next(sqlite):
    deployment = deploy_rules(RULES.replace("count(day)", '"count(for i in 1..event.amount return i)"'))
    log_events([pay(1, amount=10**9), pay(2, amount=3)])

    failed, fine = compute_features(deployment, None, [1, 2])

    assert isinstance(failed, Rejection)
    assert "count in the feature set spending" in str(failed)
    assert fine["count"] == 3


def test_threads_share_the_cache_and_get_the_same_values(database):
    deployment = deploy_rules(RULES)
    log_events([pay(number) for number in range(200)])

    def counts(first):
        try:
            return [values["count"] for values in compute_features(deployment, None, range(first, first + 10))]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert [count for batch in pool.map(counts, range(1, 201, 10)) for count in batch] == list(range(1, 201))


def test_the_cache_stays_within_its_limit_however_many_keys_pass(sqlite, settings):
    settings.LIMITS = replace(settings.LIMITS, window_entries=500)
    deployment = deploy_rules(RULES)
    log_events([pay(number, card=number) for number in range(1000)])

    for first in range(1, 1001, 50):
        compute_features(deployment, None, range(first, first + 50))

    [cache] = _cache.values()
    assert 0 < cache.size <= 500 * ENTRY_BYTES


def test_the_cache_lets_go_of_what_its_windows_have_passed(sqlite):
    deployment = deploy_rules(RULES)
    log_events([pay(number, hours=number) for number in range(1000)])

    for first in range(1, 1001, 10):
        compute_features(deployment, None, range(first, first + 10))

    [cache] = _cache.values()
    assert [len(cached.series.times) < 50 for cached in cache.slots.values()] == [True]


def test_recent_events_come_newest_first_by_their_own_time(database):
    deploy_rules(RULES)
    log_events([pay(1, hours=50, note="kept"), pay(2, hours=1), pay(3, card="b"), pay(4, hours=50), pay(5, hours=900)])

    assert [event["id"] for event in recent_events("Pay", "card", "a", limit=3)] == ["5", "4", "1"]
    assert recent_events("Pay", "card", "a", limit=1, until=3) == [pay("1", hours=50, note="kept", position=1)]
    assert recent_events("Pay", "card", "nobody", limit=3) == []
    with pytest.raises(NotFound, match="add a window of Pay by amount"):
        recent_events("Pay", "amount", 1, limit=3)


@pytest.mark.parametrize("first_hour", [0, -480_000], ids=["now", "before 1970"])
def test_cold_keys_find_their_events_on_the_first_and_last_days_of_their_type(database, first_hour):
    deployment = deploy_rules(RULES.replace("P1D", "P30D"))
    cards, hours = range(100), [first_hour, first_hour + 100, first_hour + 239]
    log_events([pay(f"{card}-{hour}", card=card, hours=hour) for hour in hours for card in cards])
    _cache.clear()

    assert {values["count"] for values in compute_features(deployment, None, range(201, 301))} == {3}
