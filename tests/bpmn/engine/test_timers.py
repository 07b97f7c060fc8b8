from datetime import UTC, datetime, timedelta

import pytest

from bpmn.diagram.schedules import parse_schedule
from bpmn.engine import effects as fx
from bpmn.engine import next_start
from tests.support import diagrams as d
from tests.support.engine import MONDAY, Shelf, start


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def due_times(event, since, count=3):
    [trigger] = Shelf(d.process("p", event)).process(0).starts
    times = []
    while len(times) < count and (since := next_start(trigger, since, len(times), since)):
        times.append(since)
    return times


def reminders(cycle):
    return d.process("p").user_task("work", boundaries=[d.on(d.timer(cycle=cycle), interrupting=False).task("remind")])


def test_a_boundary_timer_fires_on_time_and_not_before():
    run = start(d.process("p").user_task("review", on_timeout=d.after("PT4H").end("escalated")).end("settled"))

    assert run.advance(hours=3, minutes=59).waiting_at() == ["review"]
    assert run.advance(minutes=1).ended_at() == "escalated"


@pytest.mark.parametrize(
    "cycle",
    [
        "R/2027-03-01T09:00:00@Europe/Berlin/P1D",
        "R/2027-03-01T09:00:00+01:00[Europe/Berlin]/P1D",
        "0 9 * * * @Europe/Berlin",
        "0 0 9 * * ? @Europe/Berlin",
    ],
)
def test_nine_in_berlin_stays_nine_when_the_clocks_change(cycle):
    assert due_times(d.timer(cycle=cycle), at("2027-03-26T12:00"), 2) == [
        at("2027-03-27T08:00"),
        at("2027-03-28T07:00"),
    ]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (d.timer("P1M1DT30M"), ["2027-03-01T00:30"]),
        (d.timer(date="2020-01-01T00:00:00+02:00"), ["2019-12-31T22:00"]),
        (d.timer(cycle="R2/P1W"), ["2027-02-07", "2027-02-14"]),
        (d.timer(cycle="R/2027-01-31T00:00:00Z/P1M"), ["2027-01-31", "2027-02-28", "2027-03-31"]),
        (d.timer(cycle="R3/2020-01-01T00:00:00Z/P1D"), []),
        (d.timer(cycle="R3/2027-01-29T09:00:00Z/P1D"), ["2027-01-31T09:00", "2027-02-01T09:00"]),
        (d.timer(cycle="R/PT1H/2027-01-31T02:30:00Z"), ["2027-01-31T01:00", "2027-01-31T02:00"]),
        (d.timer(cycle="0 9 * * MON"), ["2027-02-01T09:00", "2027-02-08T09:00", "2027-02-15T09:00"]),
        (d.timer(cycle="0 0 9 ? * SAT-SUN"), ["2027-01-31T09:00", "2027-02-06T09:00", "2027-02-07T09:00"]),
    ],
)
def test_a_timer_start_is_due_when_its_text_says(event, expected):
    assert due_times(event, at("2027-01-31")) == [at(text) for text in expected]


@pytest.mark.parametrize("cycle", ["R/PT5M", "*/5 * * * *"])
def test_a_cycle_that_misses_an_hour_catches_up_once(cycle):
    run = start(reminders(cycle))
    run.now += timedelta(minutes=62)

    run.advance()

    assert run.completed()["remind"] == 1
    assert run.open(fx.TimerSet)[0].due == MONDAY + timedelta(minutes=65)
    [trigger] = Shelf(d.process("p", d.timer(cycle=cycle))).process(0).starts
    assert next_start(trigger, MONDAY + timedelta(minutes=5), 1, run.now) == MONDAY + timedelta(minutes=65)


def test_a_cycle_repeats_as_often_as_it_says():
    assert start(reminders("R3/PT1H")).advance(days=1).completed()["remind"] == 3


@pytest.mark.parametrize(
    "event", [d.timer('=duration("PT2H")'), d.timer("${wait}"), d.timer(date='=now() + duration("PT2H")')]
)
def test_a_timer_can_be_an_expression(event):
    assert start(d.process("p").catch("wait", event), wait="PT2H").open()[0].due == MONDAY + timedelta(hours=2)


@pytest.mark.parametrize(("wait", "cause"), [("soon", "expected a duration"), ("P99999Y", "too far"), (None, "null")])
def test_a_timer_that_cannot_be_set_is_an_incident_and_the_task_goes_on(wait, cause):
    run = start(d.process("p").user_task("work", on_timeout=d.after("=wait", "late").end()).end("done"), wait=wait)

    assert (run.incident().element, cause in run.incident().cause) == ("late", True)
    assert run.complete("work").ended_at() == "done"


def test_waiting_only_for_a_cycle_that_is_over_is_an_incident():
    over = "R3/2020-01-01T00:00:00Z/P1D"

    assert "no time left" in start(d.process("p").catch("wait", d.timer(cycle=over))).incident().cause
    assert start(reminders(over)).waiting_at() == ["work"]


def test_a_cron_timer_that_fires_late_in_the_repeated_hour_does_not_fire_again():
    half_past_two = datetime(2027, 10, 31, 0, 30, tzinfo=UTC)
    late = half_past_two + timedelta(minutes=40)

    due = parse_schedule("timeCycle", "30 2 * * * @Europe/Berlin").due(half_past_two, 1, late)

    assert due == datetime(2027, 11, 1, 1, 30, tzinfo=UTC)
