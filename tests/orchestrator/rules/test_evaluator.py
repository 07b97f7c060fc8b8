from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from itertools import product
from textwrap import dedent
from zoneinfo import ZoneInfo

import pytest

from bpmn.errors import InvalidFiles, TooLarge
from orchestrator.rules import EventType, Field, InvalidEvent, read_rules, replay
from orchestrator.rules.evaluator import Failure
from orchestrator.rules.functions import distance, within
from orchestrator.rules.schedules import Schedule
from orchestrator.rules.times import END_US, from_us, to_us

START = datetime(2024, 1, 1, tzinfo=UTC)
BERLIN = ZoneInfo("Europe/Berlin")
OSLO, BERGEN = (
    {"lat": Decimal("59.9139"), "lon": Decimal("10.7522")},
    {"lat": Decimal("60.3913"), "lon": Decimal("5.3221")},
)
PAY = "events: {Pay: {fields: {card: string, amount: number}}}\n"


def backtest_of(*texts):
    files = [read_rules("a.rules.yaml", dedent(text).encode()) for text in texts]
    return files[0].event_types, replay.Backtest([replay.Replay(file.rule_set, {}, 500) for file in files])


def pays(types, rows):
    """Each row has the hour, the card and the amount."""
    for number, (hour, card, amount) in enumerate(rows):
        yield types["Pay"].check({"id": number, "time": START + timedelta(hours=hour), "card": card, "amount": amount})


def play(rows, *texts, until_us=END_US):
    types, backtest = backtest_of(*texts)
    return list(backtest.play(pays(types, rows), until_us))


def corners(*pairs):
    return [{"lat": lat, "lon": lon} for lat, lon in pairs]


def test_a_distance_is_in_kilometres_along_the_surface():
    assert distance(OSLO, BERGEN) == pytest.approx(Decimal(305), abs=Decimal("0.5"))
    assert distance(*corners((0, 0), (90, 0))) == pytest.approx(Decimal("10007.557"), abs=Decimal("0.001"))
    assert distance(*corners((0, 179), (0, -179))) == distance(*corners((0, 1), (0, -1)))
    assert distance(OSLO, OSLO) == 0
    assert distance(OSLO, None) is None


@pytest.mark.parametrize(
    ("point", "area", "inside"),
    [
        (BERGEN, OSLO | {"km": 306}, True),
        (BERGEN, OSLO | {"km": 304}, False),
        (BERGEN, OSLO, None),
        ({"lat": 1, "lon": 3}, corners((0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4)), True),
        ({"lat": 3, "lon": 3}, corners((0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4)), False),
        ({"lat": 0, "lon": -179}, corners((-5, 175), (5, 175), (5, -175), (-5, -175)), True),
        ({"lat": 0, "lon": 0}, corners((-5, 175), (5, 175), (5, -175), (-5, -175)), False),
        (OSLO, corners((0, 0), (1, 1)), None),
    ],
)
def test_a_point_is_within_a_circle_or_a_polygon(point, area, inside):
    assert within(point, area) is inside


def place(sent):
    return EventType("Visit", {"at": Field("point")}).check({"id": "1", "time": START, "at": sent}).fields["at"]


@pytest.mark.parametrize(
    "sent",
    [[59.5, 10], "59.5, 10", {"Latitude": "59.5", "lng": 10}, {"type": "Point", "coordinates": [10, 59.5, 120]}],
)
def test_a_point_is_taken_in_its_usual_spellings(sent):
    assert place(sent) == {"lat": Decimal("59.5"), "lon": 10}


@pytest.mark.parametrize("sent", [[91, 0], [0, 181], [1], "Oslo", {"lat": 1}, 5])
def test_what_is_no_point_is_refused_with_its_field(sent):
    with pytest.raises(InvalidEvent, match="at: must be a point"):
        place(sent)


@pytest.mark.parametrize(
    ("every", "at", "after", "wanted"),
    [
        ("day", time(9), "2024-03-30T09:00+01:00", "2024-03-30T09:00+01:00"),
        ("day", time(9), "2024-03-30T09:01+01:00", "2024-03-31T09:00+02:00"),
        ("day", time(2, 30), "2024-03-30T03:00+01:00", "2024-03-31T03:30+02:00"),
        ("day", time(2, 30), "2024-10-27T02:31+02:00", "2024-10-28T02:30+01:00"),
        ("hour", time(), "2024-10-27T02:01+02:00", "2024-10-27T02:00+01:00"),
        ("week", time(8), "2024-01-02T00:00+01:00", "2024-01-08T08:00+01:00"),
        ("month", time(), "2024-02-01T00:01+01:00", "2024-03-01T00:00+01:00"),
        ("year", time(), "2024-02-29T00:00+01:00", "2025-01-01T00:00+01:00"),
    ],
)
def test_a_schedule_goes_by_the_wall_clock_and_comes_once_when_that_changes(every, at, after, wanted):
    due_us = Schedule(every, at, BERLIN).next_us(to_us(datetime.fromisoformat(after)))

    assert from_us(due_us, BERLIN).isoformat(timespec="minutes") == wanted


def test_parameters_give_thresholds_lengths_counts_and_lists():
    rules = """
        parameters: {least: {value: 10.5, label: Least}, span: PT2H, few: 2, cards: [a, b], wait: PT1H}
        windows: {recent: {of: Pay, by: card, last: span}, latest: {of: Pay, by: card, last: few}}
        rules:
          Seen:
            each: Pay
            after: wait
            when: event.amount > least and event.card in cards
            emit: {n: count(recent), total: sum(latest.amount)}
    """
    rows = [(0, "a", 1), (1, "a", 10.5), (2, "a", 11), (2, "z", 99), (9, "a", 0)]

    [seen] = play(rows, PAY + dedent(rules))

    assert (seen.event.time_us, seen.event.fields) == (to_us(START + timedelta(hours=3)), {"n": 1, "total": 21.5})


def test_a_parameter_that_is_no_constant_is_refused_with_its_line():
    with pytest.raises(InvalidFiles, match=r"2.*a parameter is a constant"):
        backtest_of(PAY + "parameters: {least: '[amount]'}")


def test_a_rule_that_fails_leaves_the_other_rules_and_events_running():
    rules = """
        rules:
          Long: {each: Pay, emit: {numbers: "for i in 1..event.amount return i"}}
          Seen: {each: Pay, emit: {amount: event.amount}}
    """

    output = play([(0, "a", 1000), (1, "a", 1)], PAY + dedent(rules))

    assert [(item.rule, item.trigger.id) for item in output if isinstance(item, Failure)] == [("Long", "0")]
    assert [item.event.type for item in output if not isinstance(item, Failure)] == ["Seen", "Long", "Seen"]


def test_all_rules_on_one_event_see_the_same_windows():
    rules = """
        windows: {firsts: {of: First, by: card, last: P1D}}
        rules:
          First: {each: Pay, emit: {card: event.card}}
          Second: {each: Pay, emit: {seen: count(firsts)}}
    """

    output = play([(0, "a", 1), (0, "a", 1)], PAY + dedent(rules))

    assert [item.event.fields["seen"] for item in output if item.event.type == "Second"] == [0, 1]


def test_an_extra_field_takes_the_place_of_neither_a_key_nor_another_types_field():
    types, backtest = backtest_of("""
        events: {Pay: {fields: {shop: {city: string}}}, Refund: {fields: {shop: {city: string}, reason: string}}}
        windows: {there: {of: Pay, by: shop.city, last: P1D}}
        rules: {Seen: {each: [Pay, Refund], emit: {n: count(there), reason: event.reason}}}
    """)
    sent = {"time": START, "shop": {"city": "Oslo"}, "reason": "extra"}

    output = backtest.play(types["Pay"].check(sent | {"id": id, "shop.city": id}) for id in "ab")

    assert [item.event.fields for item in output] == [{"n": 1, "reason": None}, {"n": 2, "reason": None}]


def test_one_file_takes_what_another_derives_in_time_order():
    first = PAY + "rules: {Later: {each: Pay, after: PT1H, emit: {card: event.card}}}"
    second = "events: {Later: {fields: {card: string}}}\nrules: {Last: {each: Later, after: PT1H, emit: {n: 1}}}"

    output = play([(0, "a", 1), (1.5, "b", 1), (9, "c", 1)], first, second)

    assert [item.event.type for item in output] == ["Later", "Last", "Later", "Last"]


def test_files_that_set_each_other_off_are_stopped():
    first = "events: {Pay: {fields: {card: string}}, B: {}}\nrules: {A: {each: [Pay, B], emit: {n: 1}}}"

    with pytest.raises(TooLarge, match="without end"):
        play([(0, "a", 1)], first, "events: {A: {}}\nrules: {B: {each: A, emit: {n: 1}}}")


def test_a_backtest_lets_go_of_keys_events_and_documents_that_no_window_holds(monkeypatch):
    monkeypatch.setattr(replay, "SWEEP_EVERY_MIN", 50)
    types, backtest = backtest_of("""
        events: {Pay: {fields: {card: string, amount: number}, identity: [card]}}
        windows: {day: {of: Pay, by: card, last: P1D}, all: {of: Pay, last: P1D}}
        rules: {Seen: {each: Pay, once: {by: card, per: PT1H}, emit: {card: event.card, n: count(day) + count(all)}}}
    """)

    output = list(backtest.play(pays(types, ((hour, hour, 1) for hour in range(2000)))))

    [evaluator] = backtest.replays
    assert [item.event.fields["n"] for item in output[23:]] == [25] * 1977
    assert sum(len(cached.series.times) + 1 for cached in evaluator.cache.slots.values()) < 300
    assert len(evaluator.recent._documents) + len(evaluator.recent.derived) < 300


def test_a_counted_window_reaches_back_when_a_document_moves_to_another_key(monkeypatch):
    monkeypatch.setattr(replay, "SWEEP_EVERY_MIN", 0)
    monkeypatch.setattr(replay, "SWEEP_SHARE", 0)
    rules = """
        events: {Pay: {fields: {card: string, amount: number}, identity: [amount]}}
        windows: {latest: {of: Pay, by: card, last: 1}}
        rules: {Left: {each: Pay, after: P1D, emit: {amount: "latest[-1].amount"}}}
    """

    first, *_ = play([(0, "a", 1), (1, "a", 2), (2, "c", 7), (3, "c", 8), (4, "b", 2), (30, "c", 9)], rules)

    assert first.event.fields == {"amount": 1}


def test_columns_are_checked_as_their_rows_are():
    kind = EventType("Pay", {"card": Field("string"), "fee": Field("number", False)}, BERLIN, keys=frozenset(["card"]))
    odd = [None, "", "a\0", "é\n", "x" * 201, "5", True, 10**100, Decimal("NaN"), Decimal("1." + "1" * 40), [1], 0.5]
    odd += [START, START.replace(year=2024, month=10, day=27, hour=2, tzinfo=None), START.replace(year=1800)]
    good = {"id": "1", "time": START, "card": "c", "fee": Decimal("1.50"), "extra": "x"}

    def outcome(check, sent):
        try:
            return check(sent)
        except InvalidEvent as refusal:
            return str(refusal)

    for name, value in product(good, odd):
        row = {of: cell for of, cell in (good | {name: value}).items() if cell is not None}
        columns = {of: [good[of], row.get(of)] for of in good}
        assert outcome(lambda sent: kind.check_columns(sent)[1], columns) == outcome(kind.check, row)
