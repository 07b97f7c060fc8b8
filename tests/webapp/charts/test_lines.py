from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest
from django.template.loader import render_to_string

from webapp.charts.axes import Axis
from webapp.charts.lines import Lines, Series


def drawn(chart):
    return render_to_string("charts/lines.html", {"chart": chart})


def texts(ticks):
    return [text for _, text in ticks]


def test_axes_end_on_round_numbers():
    chart = Lines("Price", [Series("A", [(0, 0.13), (1, 0.68)])])

    assert texts(chart.y_ticks) == ["0", "0.2", "0.4", "0.6", "0.8"]


def test_midnight_stays_midnight_across_a_clock_change():
    start = datetime(2026, 3, 27, 12, tzinfo=UTC)
    points = [(start + timedelta(days=day), day) for day in range(5)]

    chart = Lines("Price", [Series("A", points)], Axis(zone=ZoneInfo("Europe/Oslo")))

    assert texts(chart.x_ticks) == ["28 Mar", "29 Mar", "30 Mar", "31 Mar"]
    assert chart.across.ticks[2][0] - chart.across.ticks[1][0] == 23 * 3600


def test_many_points_make_a_small_picture_that_keeps_its_spike():
    points = [(x, 1000 if x == 7777 else x % 7) for x in range(20_000)]

    chart = Lines("Price", [Series("A", points)])

    assert "L38.88 0.00" in chart.drawn[0].line
    assert len(drawn(chart)) < 60_000


def test_a_missing_value_leaves_a_gap_and_names_stay_text():
    chart = Lines("<b>", [Series("<i>", [(0, 1), (1, 2), (2, None), (3, float("nan")), (4, 1)])])

    assert chart.drawn[0].line.count("M") == 2
    assert "<b>" not in drawn(chart)
    assert "<i>" not in drawn(chart)


@pytest.mark.parametrize("seed", range(40))
def test_any_range_gets_a_few_distinct_ticks(seed):
    random = Random(seed)
    start, span = datetime(2026, 1, 1, tzinfo=UTC), timedelta(seconds=random.choice([0, 10 ** random.uniform(1, 9)]))
    low = random.choice([0, -1, 1]) * 10 ** random.uniform(-3, 6)
    points = [(start, low), (start + span, low + random.choice([0, 10 ** random.uniform(-3, 9)]))]

    chart = Lines("Price", [Series("A", points)], y=Axis(logarithmic=seed % 4 == 0))

    for ticks in chart.x_ticks, chart.y_ticks:
        assert 2 <= len(ticks) <= 8
        assert len({place for place, _ in ticks}) == len(ticks)
