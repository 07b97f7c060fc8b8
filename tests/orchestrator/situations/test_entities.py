from datetime import timedelta
from random import Random
from statistics import stdev

import pytest

from bpmn.errors import NotFound
from orchestrator.events import log_events
from orchestrator.people.actors import SYSTEM
from orchestrator.situations import entities, firings, looking, timers
from orchestrator.situations.looking import Lookout
from orchestrator.situations.windows import windows_now
from orchestrator.solutions.tuning import set_parameter
from workers.rig import START


def entity(bank, key="A"):
    return entities.look_up(bank.file, "account", key, {})


def answer(bank, situation, key="A"):
    return next(answer for answer in entity(bank, key).answers if answer.situation == situation)


def why(bank, situation):
    nearest = answer(bank, situation).nearest
    return nearest.state, str(nearest.why)


def windows(bank):
    return {window.name: window for window in entity(bank).windows}


def test_a_count_says_how_far_it_has_come_and_when_the_first_leaves(bank):
    bank.deposit("A", 10)
    assert why(bank, "Frequent") == ("no event", "this account has had no large deposit")
    assert str(answer(bank, "Frequent").nearest.conditions[0].found) == "0 of 3 large deposits in the last 10 days"

    bank.deposit("A", 2000)
    bank.rig.advance(days=2)
    bank.deposit("A", 3000)
    bank.deposit("B", 3000)
    leaves = "the first leaves the window on Thursday 2030-01-17T09:00+00:00"
    assert why(bank, "Frequent") == ("not met", f"2 of 3 large deposits in the last 10 days; {leaves}")

    bank.rig.advance(days=8)
    bank.deposit("B", 1)
    assert why(bank, "Frequent")[1].startswith("1 of 3 ")


def test_once_says_until_when_it_holds_back(bank):
    for _ in range(3):
        bank.deposit("A", 2000)
    assert why(bank, "Frequent") == ("fired", "it fired on Monday 2030-01-07T09:00+00:00")

    bank.rig.advance(days=1)
    bank.deposit("A", 2000)
    until = "so not again before Thursday 2030-01-17T09:00+00:00"
    assert why(bank, "Frequent") == ("held back", f"it fires at most once in 10 days for each account, {until}")


def test_a_condition_on_the_event_is_judged_as_it_was_when_that_came(bank):
    bank.transfer("A", 50)
    bank.deposit("A", 900)

    assert why(bank, "MovedOn")[1].startswith("there is no deposit in the last 3 days whose amount is more than")
    assert why(bank, "LargeDeposit")[1].endswith("s amount is 900, and must be at least 1,000")


def test_an_absence_waits_for_the_timer_of_the_latest_event_even_after_its_delay_has_changed(bank):
    bank.deposit("A", 1)
    bank.rig.advance(days=5)
    bank.transfer("A", 1)
    set_parameter("bank", "quiet", "40 days", 1, SYSTEM)

    assert [((timer.due - START).days, timer.row) for timer in entity(bank).timers] == [(20, None), (25, 1)]
    assert why(bank, "Dormant") == (
        "waiting",
        "unless something else happens, it fires on Friday 2030-02-01T09:00+00:00",
    )

    bank.rig.advance(days=21)
    assert (entity(bank).timers, answer(bank, "Dormant").last_fired_at) == ([], START + timedelta(days=25))


def test_a_row_says_that_an_earlier_one_matched_first(bank):
    bank.transfer("A", 900)

    second = answer(bank, "TierChanged").rows[1]
    assert (second.state, str(second.why)) == ("overtaken", "row 1 matches first")
    assert windows(bank)["tier"].latest[0]["level"] == "new"


def test_what_it_foretells_of_timers_is_what_the_monitor_then_does(bank):
    random = Random(2)
    for _ in range(25):
        random.choice([bank.deposit, bank.transfer])(random.choice("ABCD"), 5)
        bank.rig.advance(days=random.choice([0, 0, 1, 4]))
    foretold = sorted((timer.due, key) for key in "ABCD" for timer in entity(bank, key).timers if timer.row)
    before = len(bank.rig.events("Dormant"))

    bank.rig.advance(days=30)

    assert foretold and sorted((e["time"], e["account"]) for e in bank.rig.events("Dormant")[before:]) == foretold


def test_events_that_the_monitor_has_not_taken_do_not_count(bank):
    bank.deposit("A", 5)
    log_events([{"type": "Deposit", "id": key, "time": START, "account": key, "amount": 7} for key in "AB"])

    assert (windows(bank)["deposits_3d"].count, bank.file.progress.lag) == (1, 2)
    with pytest.raises(NotFound, match="yet to take"):
        entity(bank, "B")


def test_a_hot_key_is_read_only_in_part_and_says_so(bank, monkeypatch):
    monkeypatch.setattr(looking, "EVENTS_MAX", 4)
    monkeypatch.setattr(timers, "TRIGGERS_MAX", 4)
    for amount in range(2000, 2006):
        bank.deposit("A", amount)
        bank.rig.advance(minutes=1)

    held = windows(bank)
    assert (held["deposits_3d"].count, held["deposits_3d"].is_partial) == (4, True)
    assert (held["activity"].latest[0]["amount"], held["activity"].is_partial) == (2005, False)
    assert why(bank, "Frequent")[0] == "unknown"
    assert [timer.may_be_more for timer in entity(bank).timers] == [True] * 4
    assert (held["history"].count, held["history"].is_partial) == (6, False)


def test_buckets_have_figures_and_global_windows_cover_all_keys(bank):
    for amount in (10, 20, 40, 80):
        bank.rig.advance(days=15)
        bank.deposit("A", amount)
        bank.deposit("B", 1)

    assert float(windows(bank)["history"].figures["amount"]["stddev"]) == pytest.approx(stdev([10, 20, 40, 80]))
    [week] = windows_now(Lookout(bank.file, {}))
    assert (week.figures["amount"]["sum"], f"{week.first_leaves_at:%a %d %H}") == (81, "Mon 11 00")


def test_a_whole_key_is_found_however_old_and_a_part_among_the_latest(bank, monkeypatch):
    monkeypatch.setattr(entities, "SEARCHED_MAX", 2)
    for key in ("NO-1", "SE-1", "NO-12"):
        bank.deposit(key, 1)

    assert [found.key for found in entities.search(bank.file, " NO-1 ")] == ["NO-1", "NO-12"]
    assert [found.key for found in entities.search(bank.file, "no-")] == ["NO-12"]


def test_the_timeline_and_the_cursor_go_on_without_a_gap_among_ties(bank):
    for _ in range(4):
        bank.deposit("A", 2000)
    first = entities.timeline(bank.file, "account", "A", 5)
    rest = entities.timeline(bank.file, "account", "A", 5, (first[-1].time_us, first[-1].position))
    assert [event.position for event in first + rest] == list(range(9, 0, -1))

    batch = firings.derived_after(bank.file, 0, 3, ["LargeDeposit"])
    last = firings.derived_after(bank.file, batch.next, 3, ["LargeDeposit"])
    assert [firing.causes[0]["id"] for firing in batch.firings + last.firings] == ["d1", "d2", "d3", "d4"]
    assert (batch.has_more, last.has_more) == (True, False)
