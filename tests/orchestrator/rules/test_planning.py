"""However a feature set is planned, its values are those of its expressions over plain lists."""

from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pytest

from bpmn.feel import compile_expression
from orchestrator.rules import read_rules
from orchestrator.rules.series import Series
from orchestrator.rules.sums import RunningSum
from orchestrator.rules.times import BEGINNING_US, from_us, to_us

RULES = """
timezone: America/New_York
events:
  Pay: {fields: {amount: number, bad: optional boolean, tip: optional number}}
windows:
  w: {of: Pay, %s}
features:
  f: {of: Pay, values: {x: '%s'}}
"""
PAYS = [(5, True, 1), (70, False, None), (Decimal("0.25"), None, 2), (30, True, 0), (2, False, 1)]


def planned(expression, window="last: P1D"):
    return read_rules("a.rules.yaml", (RULES % (window, expression)).encode()).feature_sets["f"]


def both_ways(features, expression, last=5):
    sent = [{"id": n, "time": "2024-01-01", "amount": a, "bad": b, "tip": t} for n, (a, b, t) in enumerate(PAYS)]
    events = [features.trigger.check(event) for event in sent]
    all_series = [Series(BEGINNING_US, stream.summed) for stream in features.streams]
    for position, event in enumerate(events):
        event.position = position
        for stream, series in zip(features.streams, all_series, strict=True):
            stream.offer(series, event)
    rows = [event.as_variables(features.trigger.zone) for event in events]
    plain = compile_expression(expression)({"w": rows[-last:], "event": rows[-1]})
    return features.evaluate(events[-1], all_series)["x"], plain


@pytest.mark.parametrize(
    ("expression", "keeps_rows"),
    [
        ("count(w) + sum(w.amount) * mean(w.amount)", False),
        ("[sum(w.tip), mean(w[tip != null].tip)]", False),
        ("[count(w[bad]), count(w[not(bad)]), count(w[bad or amount > 50])]", False),
        ("[sum(w[amount in [1..30] and bad].amount), sum(w[amount < -1].amount), mean(w[amount < -1].amount)]", False),
        ("for i in 1..2 return i * count(w)", False),
        ("for w in [[1, 2]] return count(w)", False),
        ("{a: count(w), w: [1], b: count(w)}", False),
        ("w[bad and amount > event.amount * 3].id", True),
        ("w[bad and 1]", True),
        ("w[amount > mean(w.amount)].amount", True),
        ("[w[-1].amount, w[bad][1].amount, w[count(w) - 1].amount, w[item.amount > 5].id]", True),
        ("[max(w.amount), min(w.amount), max(w.tip), min(w[bad].amount)]", False),
        ("[max(w.time), min(w[not(bad)].time), string(max(w[amount < -1].time))]", False),
        ("[max(w.amount), min(w.id)]", True),
    ],
)
def test_a_planned_expression_gives_what_the_plain_one_does(expression, keeps_rows):
    features = planned(expression)
    ours, plain = both_ways(features, expression)

    assert ours == plain
    assert any(stream.keeps_rows for stream in features.streams) == keeps_rows


def test_a_filter_on_a_counted_window_does_not_make_it_reach_further():
    assert both_ways(planned("count(w[bad])", "last: 2"), "count(w[bad])", last=2) == (1, 1)


@pytest.mark.parametrize(
    ("window", "start"),
    [
        ("this: day", "2024-03-10T00:00:00-05:00"),
        ("this: week", "2024-03-04T00:00:00-05:00"),
        ("this: month", "2024-03-01T00:00:00-05:00"),
        ("this: year", "2024-01-01T00:00:00-05:00"),
        ("this: month, lag: P10D", "2024-02-01T00:00:00-05:00"),
        ("last: P1D", "2024-03-09T22:00:00.000001-05:00"),
    ],
)
def test_a_window_starts_by_the_calendar_of_the_files_zone(window, start):
    [stream] = planned("count(w)", window).streams
    sunday_night_as_summer_time_begins = to_us(datetime(2024, 3, 11, 3, tzinfo=UTC))

    assert from_us(stream.longest[0].start_us(sunday_night_as_summer_time_begins), stream.zone).isoformat() == start


def test_running_sums_stay_exact_wherever_numbers_are_inserted():
    random, running, numbers = Random(1), RunningSum(), []
    for _ in range(2000):
        index = random.choice([len(numbers), random.randint(0, len(numbers))])
        numbers.insert(index, random.randrange(-(10**60), 10**60))
        running.insert(index, Decimal(numbers[index]))
        if random.random() < 0.005:
            running.drop(count := len(numbers) // 4)
            del numbers[:count]
        first, stop = sorted(random.randint(0, len(numbers)) for _ in range(2))
        assert running.between(first, stop) == sum(numbers[first:stop])


def test_extremes_of_long_stretches_stay_right_as_numbers_come_and_go():
    random, running, numbers = Random(2), RunningSum(), []
    for _ in range(1500):
        index = len(numbers) if random.random() < 0.9 else random.randint(0, len(numbers))
        numbers.insert(index, random.randrange(-(10**9), 10**9))
        running.insert(index, Decimal(numbers[index]))
        if random.random() < 0.005:
            running.drop(count := len(numbers) // 8)
            del numbers[:count]
        first, last = sorted(random.choices(range(len(numbers)), k=2))
        for pick in min, max:
            assert running.extreme(pick, first, last + 1) == pick(numbers[first : last + 1])
