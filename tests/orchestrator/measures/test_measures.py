from datetime import timedelta
from decimal import Decimal

import pytest

from bpmn.errors import InvalidFiles, Rejection
from orchestrator.events import log_events, stored
from orchestrator.limits import Limits
from orchestrator.measures import filling, periods, storing
from orchestrator.measures.models import MeasureBucket, MeasureIndex, MeasurePlace, StoredMeasure
from orchestrator.monitors import following
from orchestrator.monitors.forgetting import delete_events, taken_by_all
from orchestrator.people.actors import SYSTEM
from orchestrator.retention.erasure import erase
from orchestrator.retention.subjects import Subject
from orchestrator.rules import read_rules
from orchestrator.rules.replay import Backtest, Replay
from tests.support.measures import START, TICKS, deploy, labels, read, send, tick
from workers.embedded import drain
from workers.monitoring import passing_watchers
from workers.rig import running_rig

OSLO = {"name": "Oslo Børs", "lat": 59.909, "lon": 10.747}
RULE = """
  year: {of: ticks, for: "tags[1]", bucket: day, last: P365D}
  all_b: {of: ticks, for: '"B"', last: P1D}
formulas:
  mean_price: year.price.mean
  against_b: mean_price / all_b.price.mean
rules:
  Seen: {each: Tick, emit: {n: summary(year).count, mean: mean_price, against: against_b}}
"""


@pytest.fixture
def market(sqlite):
    with running_rig() as rig:
        yield rig


def test_four_tags_make_fifteen_indexes_however_they_are_typed(market):
    deploy(market)
    spellings = [
        ["Apple", "NASDAQ", "New York", "Tech"],
        ["tech ", "AAPL", "apple", "new   york", "Nasdaq", "", None],
        "TECH; aapl, nasdaq | New\u00a0York",
        "['Tech', 'Apple', 'NASDAQ', 'New York']",
    ]
    send(market, *(tick(n, tags, 1) for n, tags in enumerate(spellings)))

    assert len(labels()) == 15
    assert {read(label).whole.count for label in labels()} == {4}
    assert read("tech, AAPL").index.label == "Apple, Tech"


def test_more_tags_than_the_limit_are_refused_with_the_growth_explained(market, settings):
    deploy(market)
    nine = tick(1, list("abcdefghi"), 1)

    refused, aliased = log_events([nine, tick(2, [*"abcdefg", "AAPL", "Apple"], 1)])

    assert all(part in str(refused) for part in ("9 tags", "doubles", "255", "511", "CASEWRIGHT_LIMIT_TAGS"))
    assert not isinstance(aliased, Rejection)
    settings.LIMITS = Limits(tags=9)
    send(market, nine)
    assert read("i, a").whole.count == 1


def test_indexes_are_found_by_text_alias_place_and_dates(rig):
    deploy(rig)
    send(
        rig,
        tick(1, ["Apple", "100%"], 1, locations="New York"),
        tick(2, ["Ørsted"], 1, START + timedelta(days=40), locations=[OSLO]),
        tick(3, ["Fiji"], 1, locations=[[-17, 179.99]]),
    )

    assert labels("aap") == labels("APPLE") == ["Apple", "100%, Apple"]
    assert (labels("apple %"), labels("_")) == (["100%, Apple"], [])
    assert labels("øRS") == labels(place="BØRS") == labels(near="59.95, 10.7", km=10) == ["Ørsted"]
    assert (labels(near="59.95, 10.7", km=3), labels(near="-17, -179.99")) == ([], ["Fiji"])
    assert (labels(start="2024-04-01"), labels("ørsted", end="2024-04-01")) == (["Ørsted"], [])


def test_a_batch_that_crashes_as_it_is_written_counts_once(rig, monkeypatch):
    deploy(rig)
    send(rig, tick(1, ["a"], 1))
    log_events([tick(2, ["a"], 2), tick(1, ["a"], 1)])

    def crash(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(storing, "count_places", crash)
        drain()
    assert read("a").whole.count == 1
    drain()

    assert read("a").whole.figures["price"]["sum"] == 3


def test_a_writer_that_was_overtaken_commits_nothing(market):
    deploy(market)
    send(market, tick(1, ["a"], 1))
    [position] = [result.position for result in log_events([tick(2, ["a"], 2)])]
    rows = {row.digest: row for row in StoredMeasure.objects.all()}
    [slow] = filling.fillings("market", read_rules("m", TICKS.format(zone="UTC").encode()), rows, position)
    drain()

    with pytest.raises(storing.Overtaken):
        slow.step()
    assert read("a").whole.count == 2


def test_a_changed_measure_fills_from_the_log_and_the_old_one_goes(market):
    deploy(market)
    send(market, tick(1, ["a"], 1, START - timedelta(hours=1)), tick(2, ["a"], 2))
    assert len(read("a", every="day").buckets) == 2

    deploy(market, zone="Asia/Kolkata")
    market.settle()

    assert [(str(day.start), day.count) for day in read("a", every="day").buckets] == [("2024-03-01 00:00:00+05:30", 2)]
    assert (StoredMeasure.objects.count(), MeasureIndex.objects.count(), MeasureBucket.objects.count()) == (1, 1, 6)


def test_buckets_outlive_their_events_which_wait_for_them(market):
    deploy(market)
    market.settle()
    [logged] = log_events([tick(1, ["a"], 5)])
    with passing_watchers() as watchers:
        watchers.step()
        assert taken_by_all() < logged.position
        drain(watchers=watchers)

    delete_events([taken_by_all()])
    deploy(market, "  today: {of: ticks, this: day}")
    send(market, tick(2, ["a"], 7))

    assert read("a").whole.figures["price"]["sum"] == 12


def test_an_erased_subject_leaves_no_index_place_or_figure(rig):
    deploy(rig)
    send(rig, tick(1, ["Kari Berg", "Oslo"], 900, locations=[OSLO]), tick(2, ["Oslo"], 1))

    erase(Subject("Kari Berg"), SYSTEM)
    rig.settle()

    assert (labels(), MeasurePlace.objects.count()) == (["Oslo"], 0)
    assert {read("Oslo", every=every).whole.figures["price"]["max"] for every in ("minute", "year")} == {1}


def test_only_the_latest_version_of_a_document_counts(rig):
    versioned = """
events: {Report: {fields: {firm: string, city: string, sales: number, withdrawn: optional boolean}, identity: [firm]}}
windows: {totals: {of: Report, by: city, bucket: day, signals: [sales]}}
"""
    rig.deploy({"market.rules.yaml": versioned.encode()})

    def report(id, firm, city, sales, days):
        return {"type": "Report", "id": id, "time": START + timedelta(days), "firm": firm, "city": city, "sales": sales}

    send(rig, report("1", "A", "Oslo", 900, 0), report("2", "B", "Oslo", 5, 0))
    send(rig, report("3", "A", "Bergen", 9, 2), report("late", "A", "Oslo", 70, 1))

    assert [read(city, "totals").whole.figures["sales"]["max"] for city in ("Oslo", "Bergen")] == [5, 9]
    send(rig, report("4", "B", "Oslo", 5, 3) | {"withdrawn": True})
    assert labels() == ["Bergen"]
    with pytest.raises(InvalidFiles, match="replaced version of Report"):
        read_rules("m", (versioned + "rules: {Seen: {each: Report, emit: {n: count(totals)}}}").encode())


def test_formulas_are_worked_out_for_each_period_across_indexes(market):
    deploy(market, RULE)
    later = START + timedelta(days=1)
    send(market, tick(1, ["a"], 6), tick(2, ["b"], 2), tick(3, ["a"], 10, later))

    period = read("a", every="day", formula='price.max - tagged("B").price.max + count')

    assert [bucket.formulas for bucket in period.buckets] == [
        {"mean_price": 6, "against_b": 3, "formula": 5},
        {"mean_price": 10, "against_b": None, "formula": None},
    ]
    assert period.whole.formulas == {"mean_price": 8, "against_b": 4, "formula": 10}


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"formula": "prise.max"}, "did you mean `price`"),
        ({"formula": "price"}, "must give a number"),
        ({"formula": "sum(for n in 1..30 return tagged(string(n)).count)"}, "may read 20 indexes"),
        ({"start": "soon"}, "`from` must be a date"),
        ({"start": "2024-02-02", "end": "2024-02-01"}, "before `to`"),
        ({"every": "minute"}, "more than 1 buckets"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(market, monkeypatch, asked, message):
    monkeypatch.setattr(periods, "BUCKETS_MAX", 1)
    deploy(market)
    send(market, tick(1, ["a"], 1), tick(2, ["a"], 1, START + timedelta(minutes=1)))

    with pytest.raises(Rejection, match=message):
        read("a", **{"every": "year", "start": "2024-01-01", "end": "2025-01-01"} | asked)


def test_a_rule_reads_stored_buckets_and_sees_nothing_that_was_logged_after_its_trigger(rig, monkeypatch):
    monkeypatch.setattr(following, "BATCH_MAX", 2)
    monkeypatch.setattr(following, "BATCH_FIRST", 2)
    deploy(rig)
    old = send(rig, *(tick(f"old{n}", ["Apple"], 10, START - timedelta(days=n + 1)) for n in range(3)))
    delete_events(old)
    deploy(rig, RULE)
    log_events([tick(n, ["AAPL", "b"], 20, START + timedelta(seconds=n)) for n in range(5)])

    while True:
        # Each batch by a monitor that has nothing in memory.
        with passing_watchers() as watchers:
            if not watchers.step():
                break

    seen = rig.events("Seen")
    assert [event["n"] for event in seen] == [4, 5, 6, 7, 8]
    assert (seen[0]["mean"], seen[0]["against"]) == (Decimal("12.5"), Decimal("0.625"))


def test_a_backtest_reads_measures_as_the_monitor_does(market):
    deploy(market, RULE)
    send(market, *(tick(n, ["ab"[n % 2], "c"], n + 1, START + timedelta(hours=7 * n)) for n in range(9)))
    rules = read_rules("m", (TICKS.format(zone="UTC") + RULE).encode()).rule_set

    derived = Backtest([Replay(rules, {}, 10**6)]).play(event for event, _ in stored.between(0, 99, ["Tick"]))

    assert [item.event.fields for item in derived] == [
        {name: event[name] for name in ("n", "mean", "against")} for event in market.events("Seen")
    ]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("  fine: {of: ticks, bucket: PT30S}", "whole buckets of the measure"),
        ("  other: {of: ticks, signals: [price]}", "has that measure's `signals`"),
        ("""  loop: {of: Tick, by_each: 'combinations(tags, {a: "b", B: "a"})', bucket: day}""", "in a circle"),
        ("formulas: {f: ticks.prise.mean}", "did you mean `price`"),
        ("formulas: {f: 1 + 1}", "reads a window with `bucket`"),
        ("formulas: {f: g + ticks.count, g: ticks.count}", "unknown name `g`"),
    ],
)
def test_a_mistake_in_a_measure_is_named(more, message):
    with pytest.raises(InvalidFiles, match=message):
        read_rules("m", (TICKS.format(zone="UTC") + more).encode())
