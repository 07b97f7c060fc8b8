from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random
from threading import Event

import pytest
from django.db import transaction

from bpmn.errors import NotFound
from orchestrator.processes import CancelInstance, StartProcess, apply
from orchestrator.reports import cycles, figures, following
from orchestrator.reports.following import catch_up, follow
from orchestrator.reports.periods import Period
from tests.support.diagrams import after, for_each, process
from tests.support.instances import at_once, deploy
from workers.rig import Rig

HOUR = timedelta(hours=1)
CLAIM = process("claim").user_task("review", boundaries=[after("PT4H", "late").end("escalated")]).end("settled")


def claims(rig, *minutes):
    """Started together, and each settled after so many minutes."""
    deploy(rig, CLAIM)
    began, runs = rig.now, [rig.start("claim") for _ in minutes]
    for run, waited in zip(runs, minutes, strict=True):
        rig.now = began + timedelta(minutes=waited)
        run.complete("review")
    catch_up()
    return runs


def test_elements_count_who_came_who_left_and_how_long_they_stayed(rig):
    claims(rig, 10, 30)
    rig.start("claim")
    rig.advance(hours=4)
    rig.start("claim")
    catch_up()

    versions = figures.versions_of("claim")
    heat = figures.heat(versions)
    assert heat.entered == {"start": 4, "review": 4, "settled": 2, "late": 1, "escalated": 1}
    assert sorted(heat.flows.values()) == [1, 2, 4]
    assert (heat.completed["review"].mean, heat.interrupted["review"].count) == (timedelta(minutes=20), 1)
    assert (heat.stays["review"].count, heat.stays["review"].longest) == (3, 4 * HOUR)
    assert figures.live_counts(versions) == {"review": 1}


def test_items_and_called_processes_count_for_themselves(rig):
    parent = process("parent").call("each", "child", loop=for_each("=items")).end("done")
    deploy(rig, parent, process("child").user_task("check").end("checked"))
    run = rig.start("parent", items=[1, 2, 3])
    catch_up()
    rig.advance(hours=1)
    run.complete("check")
    catch_up()

    parents, children = figures.versions_of("parent"), figures.versions_of("child")
    assert (figures.live_counts(parents), figures.live_counts(children)) == ({"each": 2}, {"check": 2})
    assert cycles.cycle_times(children).percentiles[50] == HOUR

    rig.do(CancelInstance(run.id))
    catch_up()
    assert figures.live_counts(parents + children) == {}
    assert [(each.started, each.completed, each.cancelled) for each in figures.volumes(children)] == [
        (3, 0, 0),
        (0, 1, 2),
    ]


def test_incidents_count_by_element(rig):
    deploy(rig, process("p").exclusive("route").when("=score > 1").end("high").at("route").otherwise().end("low"))
    rig.start("p"), rig.start("p"), rig.start("p", score=2)

    assert figures.incident_counts(figures.versions_of("p")) == {"route": 2}


def test_versions_and_periods_are_kept_apart(rig):
    claims(rig, 10)
    rig.advance(days=40)
    deploy(rig, process("claim").user_task("check").end("settled"))
    rig.start("claim").complete("check")
    catch_up()

    both = figures.versions_of("claim")
    assert figures.heat(both).entered["settled"] == 2
    assert "check" not in figures.heat(figures.versions_of("claim", 1)).entered
    assert "review" not in figures.heat(both, Period.last(days=39)).entered
    assert "check" not in figures.heat(both, Period(until=rig.now - HOUR)).entered
    with pytest.raises(NotFound, match="version 3"):
        figures.versions_of("claim", 3)


def test_throughput_goes_by_the_minute(rig):
    claims(rig, 1, 1, 3)

    minutes = figures.throughput(figures.versions_of(), 4)
    assert [(each.started, each.completed) for each in minutes] == [(3, 0), (0, 2), (0, 0), (0, 1)]
    assert minutes[-1].since == rig.now


def test_any_period_is_covered_by_few_slots_exactly_once():
    random = Random(1)
    for _ in range(200):
        since = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=random.randrange(100_000))
        period = Period(since, since + timedelta(minutes=1 + int(random.expovariate(1 / 50_000))))
        slots = [(span, slot) for span, slots in period.slots() for slot in slots]
        hours = Counter(hour for span, slot in slots for hour in range(slot * span, (slot + 1) * span, 60))
        assert hours == Counter(period.minutes[::60])
        assert len(slots) < 130


def test_cycle_times_paths_and_the_slowest(rig):
    runs = claims(rig, *range(10, 110, 10))
    late = rig.start("claim")
    rig.advance(hours=4)
    catch_up()

    versions = figures.versions_of("claim")
    times = cycles.cycle_times(versions)
    assert times.is_exact
    assert {p: time.total_seconds() / 60 for p, time in times.percentiles.items()} == {
        50: 60,
        75: 90,
        90: 100,
        95: 240,
        99: 240,
    }
    assert [(way.elements, way.total.count) for way in cycles.commonest_paths(versions)] == [
        (["start", "review", "settled"], 10),
        (["start", "review", "late", "escalated"], 1),
    ]
    assert [slow.instance.id for slow in cycles.slowest(versions, count=2)] == [late.id, runs[-1].id]
    assert [slow.instance.id for slow in cycles.slowest(versions, Period(until=rig.now - HOUR), 1)] == [runs[-1].id]


def test_among_many_instances_percentiles_are_within_two_percent(rig, monkeypatch):
    random = Random(2)
    runs = claims(rig, *sorted(random.uniform(50, 60) for _ in range(30)))
    versions = figures.versions_of("claim")
    exact = cycles.cycle_times(versions)
    monkeypatch.setattr(cycles, "EXACT_MAX", 5)

    estimate = cycles.cycle_times(versions)
    assert not estimate.is_exact
    assert estimate.total == exact.total
    assert all(abs(estimate.percentiles[p] / exact.percentiles[p] - 1) < 0.02 for p in cycles.PERCENTS)
    assert cycles.slowest(versions, count=1)[0].instance.id == runs[-1].id


def test_a_step_that_commits_after_later_ones_is_not_missed(postgresql):
    deploy(Rig(), CLAIM)
    written, read = Event(), Event()

    def slow_writer():
        with transaction.atomic():
            apply([StartProcess("claim")])
            written.set()
            read.wait(30)

    def quick_writer():
        written.wait(30)
        apply([StartProcess("claim")])
        catch_up()
        read.set()

    at_once(slow_writer, quick_writer)
    assert figures.live_counts(figures.versions_of("claim")) == {"review": 1}
    catch_up()
    assert figures.live_counts(figures.versions_of("claim")) == {"review": 2}


def test_the_scheduler_leaves_an_instance_with_a_fresh_job_for_a_while_but_a_reader_does_not(rig):
    deploy(rig, process("order").service_task("pack").end("sent"))
    versions = figures.versions_of("order")

    rig.start("order")
    follow()
    assert figures.live_counts(versions) == {}

    rig.now += following.PUT_OFF_MAX
    follow()
    rig.start("order")
    follow()
    assert figures.live_counts(versions) == {"pack": 1}

    following.freshen()
    assert figures.live_counts(versions) == {"pack": 2}


def test_several_writers_and_schedulers_count_each_step_once(rig, monkeypatch):
    monkeypatch.setattr(following, "ROOTS_PER_ROUND", 3)
    deploy(rig, CLAIM)

    def write():
        for _ in range(10):
            started = apply([StartProcess("claim")] * 2)
            follow()
            apply([CancelInstance(started[0].instance)])
            follow()

    at_once(write, write, write)
    catch_up()

    versions = figures.versions_of("claim")
    heat = figures.heat(versions)
    assert (heat.entered["review"], heat.interrupted["review"].count) == (60, 30)
    assert figures.live_counts(versions) == {"review": 30}
