from collections import Counter
from datetime import timedelta
from random import Random

import pytest
from click.testing import CliRunner

from bpmn.errors import Conflict, NotFound, TooLarge
from orchestrator.audit.log import entries
from orchestrator.events.models import Delivery
from orchestrator.limits import Limits
from orchestrator.monitors import rerunning
from orchestrator.monitors.models import PendingTimer
from orchestrator.monitors.rerunning import HistoryRun, Request
from orchestrator.rules import read_rules, replay
from orchestrator.rules.replay import Backtest, Replay
from orchestrator.rules.times import to_us
from tests.support.monitoring import ANALYST, PAY, WATCH, cards, deploy, log, pay
from webapp.commands.rerun import command
from workers.rig import START
from workers.rule_functions import functions_for

POSTED = WATCH + "publish: {Large: {url: 'http://127.0.0.1/large'}, Silent: {url: 'http://127.0.0.1/silent'}}\n"
PATTERNS = """
windows:
  week: {of: Pay, by: card, last: P7D}
  flagged: {of: Heavy, by: card, last: P30D}
  all_flagged: {of: Heavy, last: P3D}
  levels: {of: Level, by: card, last: 1}
rules:
  Heavy: {each: Pay, identity: card, when: sum(week.amount) > 150, withdraw: true, emit: {card: event.card}}
  Crowded:
    each: Heavy
    after: P2D
    when: count(all_flagged[card != event.card]) > 0
    once: {by: card, per: P20D}
    emit: {card: event.card, others: "count(all_flagged[card != event.card])"}
  Level:
    each: Pay
    when: count(flagged) > 0 and event.amount > 80
    emit: {card: event.card, level: "if count(levels) = 0 then 1 else levels[-1].level + 1"}
  Monthly: {each: Month, emit: {cards: count(all_flagged)}}
"""
WITH_MONTHS = PAY.replace("}}}", "}}, Month: {schedule: {every: month}}}") + PATTERNS
DERIVED = ("Heavy", "Crowded", "Level", "Month", "Monthly")


class StoppedError(Exception):
    pass


def rerun(*progress, **request):
    return HistoryRun(Request("watch", **request), functions_for, ANALYST).run(*progress)


def send(rig, event):
    log(event)
    rig.settle()


def ten_years():
    """In bursts, with many at one instant, and in no order."""
    random = Random(3)
    days = [-365 * random.randint(1, 10) + random.randrange(12) for _ in range(200)]
    return [pay(day, f"C-{random.randrange(4)}", random.randrange(100)) | {"id": n} for n, day in enumerate(days)]


def logged(rig):
    found = (event for name in DERIVED for event in rig.events(name))
    return Counter((e["type"], e["id"], to_us(e["time"]), e.get("others"), e.get("level")) for e in found)


def backtested(events):
    file = read_rules("watch.rules.yaml", WITH_MONTHS.encode())
    events = sorted(events, key=lambda event: event["time"])
    played = Backtest([Replay(file.rule_set, {}, 1000)]).play(map(file.event_types["Pay"].check, events), to_us(START))
    return Counter(
        (e.type, e.id, e.time_us, e.fields.get("others"), e.fields.get("level")) for e in (d.event for d in played)
    )


def store_ten_years(rig):
    deploy(rig, "")
    log(*ten_years())
    rig.deploy({"watch.rules.yaml": WITH_MONTHS.encode()})


def test_a_new_pattern_finds_in_ten_years_what_a_backtest_does_and_nothing_the_second_time(rig):
    store_ten_years(rig)

    first, second = rerun(), rerun()

    assert logged(rig) == backtested(ten_years())
    assert first.added.keys() == set(DERIVED)
    assert second.added == {}
    assert entries(action="RerunRules").count() == 2


def test_a_run_that_outgrows_its_memory_stops_and_goes_on_with_a_higher_limit(small_rig, monkeypatch, settings):
    monkeypatch.setattr(rerunning, "BATCH", 15)
    monkeypatch.setattr(replay, "SWEEP_EVERY_MIN", 10)
    store_ten_years(small_rig)

    settings.LIMITS = Limits(rerun_entries=5)
    with pytest.raises(TooLarge, match="CASEWRIGHT_LIMIT_RERUN_ENTRIES"):
        rerun()
    settings.LIMITS = Limits()
    rerun()

    assert logged(small_rig) == backtested(ten_years())


def test_an_interrupted_run_goes_on_where_it_stopped(small_rig, monkeypatch):
    monkeypatch.setattr(rerunning, "BATCH", 15)
    store_ten_years(small_rig)

    def stop_half_way(done, total):
        if done > total / 2:
            raise StoppedError

    with pytest.raises(StoppedError):
        rerun(stop_half_way)
    kept, resumed = logged(small_rig), HistoryRun(Request("watch"), functions_for, ANALYST)

    assert 0 < kept.total() < backtested(ten_years()).total()
    assert resumed.tally.reached_us > max(time_us for _, _, time_us, *_ in kept)
    assert sum(resumed.run().added.values()) == logged(small_rig).total()
    assert logged(small_rig) == backtested(ten_years())


def test_it_repeats_nothing_of_a_monitor_that_took_late_events(small_rig):
    small_rig.deploy({"watch.rules.yaml": WITH_MONTHS.encode()})
    log(pay(-3, amount=160), pay(-2, amount=90), pay(-1, amount=90), pay(-2.5, amount=90))
    small_rig.advance(days=5)

    assert [event["level"] for event in small_rig.events("Level")] == [1, 2, 3]
    assert rerun().added == {}


def test_once_counts_what_the_monitor_derived_later(small_rig):
    deploy(small_rig, "")
    log(pay(-20), pay(-5))
    deploy(small_rig, "rules: {Seen: {each: Pay, once: {by: card, per: P10D}, emit: {card: event.card}}}")
    send(small_rig, pay(0))
    rerun()

    assert [(event["time"] - START).days for event in small_rig.events("Seen")] == [0, -20]


@pytest.mark.parametrize(("since", "posts"), [({}, 0), ({"publish_since_us": to_us(START - timedelta(15))}, 2)])
def test_findings_are_published_only_from_the_time_asked_for(small_rig, since, posts):
    deploy(small_rig, "")
    log(pay(-20, amount=500), pay(-10, amount=500))
    deploy(small_rig, POSTED)

    tally = rerun(**since)

    assert tally.added == {"Large": 2, "Silent": 2}
    assert Delivery.objects.count() == sum(tally.published.values()) == posts


def test_a_finding_sets_off_another_file_quietly(small_rig):
    deploy(small_rig, "")
    log(pay(-20, amount=500))
    deploy(small_rig, WATCH)
    small_rig.deploy({"next.rules.yaml": NEXT.encode()})

    rerun()

    assert (cards(small_rig, "Told"), Delivery.objects.count()) == (["C-1"], 0)


NEXT = """
events: {Large: {fields: {card: optional string}}}
rules: {Told: {each: Large, emit: {card: event.card}}}
publish: {Told: {url: 'http://127.0.0.1/told'}}
"""


def test_the_monitor_goes_on_meanwhile_and_sees_the_findings(rig, monkeypatch):
    monkeypatch.setattr(rerunning, "BATCH", 1)
    deploy(rig, "")
    log(pay(-20, amount=500), pay(-10, amount=500))
    deploy(
        rig,
        """
        windows: {large: {of: Large, by: card, last: P99D}}
        rules:
          Large: {each: Pay, when: event.amount > 100, emit: {card: event.card}}
          Count: {each: Pay, when: event.amount = 1, emit: {seen: count(large)}}
        """,
    )
    send(rig, pay(0))
    live = iter(range(1, 99))

    rerun(lambda *_: send(rig, pay(0) | {"id": next(live)}))

    assert [event["seen"] for event in rig.events("Count")][:3] == [0, 1, 2]


def test_a_timer_that_is_not_yet_due_goes_to_the_monitor_once(rig):
    deploy(rig, "")
    log(pay(-1, "old"))
    deploy(rig)
    send(rig, pay(0, "new"))

    rerun(), rerun()

    assert (PendingTimer.objects.count(), cards(rig, "Silent")) == (2, [])
    rig.advance(days=3)
    assert cards(rig, "Silent") == ["old", "new"]


def test_a_timer_that_the_monitor_is_late_with_stays_its_to_publish(small_rig):
    deploy(small_rig, POSTED)
    send(small_rig, pay(0))
    small_rig.now += timedelta(9)

    assert rerun().added == {}
    assert PendingTimer.objects.count() == 1


def test_a_new_version_stops_a_run(small_rig, monkeypatch):
    monkeypatch.setattr(rerunning, "BATCH", 1)
    deploy(small_rig, "")
    log(pay(-20, amount=500), pay(-10, amount=500))
    deploy(small_rig)

    with pytest.raises(Conflict, match="a new version of watch"):
        rerun(lambda *_: deploy(small_rig, WATCH.replace("100", "900")))
    assert cards(small_rig, "Large") == ["C-1"]


def test_the_command_runs_one_rule_from_a_time_and_says_what_failed(small_rig):
    deploy(small_rig, "")
    log(pay(-20, amount=500), pay(-10, amount=500))
    deploy(small_rig, POSTED.replace("rules:", "rules:\n  Odd: {each: Pay, at: 'null', emit: {}}"))

    result = CliRunner().invoke(
        command, ["watch.rules.yaml", "--rule", "Large", "--rule", "Odd", "--since", "2029-12-20"]
    )

    assert result.stdout.startswith("added: 1\n  1 Large, of which 0 were published\n")
    assert "are published only with --publish-since" in result.stderr
    assert "failed 1 times: Odd: `at` must be a date" in result.stderr
    assert result.exit_code == 1
    with pytest.raises(NotFound, match="did you mean `Large`"):
        rerun(rules=["Larg"])
