"""Stored roll-ups against DuckDB on the raw events."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

import duckdb
import pytest

from orchestrator.measures import filling
from orchestrator.monitors.forgetting import erase_events
from orchestrator.rules.times import to_us
from tests.support.measures import deploy, read, send, tick

LARGE = 10**12
# Around both changes of the clocks in Europe and on Lord Howe Island, where they move half an hour, and a new year.
MOMENTS = [(2024, 3, 31, 1), (2024, 10, 27, 1), (2024, 4, 6, 15), (2024, 10, 5, 15), (2024, 12, 31, 20)]
STARTS = {
    "minute": "epoch_us(t) - epoch_us(t) % 60000000",
    # The hour that is repeated is two buckets, so it cannot be told by the wall clock alone.
    "hour": "epoch_us(t) - epoch_us(t::TIMESTAMP) % 3600000000",
    **{every: f"epoch_us(date_trunc('{every}', t))" for every in ("day", "week", "month", "year")},
}
FIGURES = f"""count(*), sum(price), avg(price - {LARGE}), stddev_samp(price - {LARGE}), min(price), max(price),
    first(price ORDER BY t, n), last(price ORDER BY t, n), count(volume)"""


def some_time(random):
    seconds = random.choice([90, 7200, 200_000])
    return datetime(*random.choice(MOMENTS), tzinfo=UTC) + timedelta(
        seconds=random.randint(-seconds, seconds) // 20 * 20
    )


@pytest.mark.parametrize(("seed", "zone"), [(0, "Europe/Oslo"), (1, "Asia/Kolkata"), (2, "Australia/Lord_Howe")])
def test_roll_ups_equal_duckdbs_in_any_order_of_arrival_and_after_an_erasure(rig, monkeypatch, seed, zone):
    monkeypatch.setattr(filling, "BUCKETS_MAX", 150)
    random = Random(seed)
    deploy(rig, zone=zone)
    events = [
        tick(
            n,
            random.sample("abc", random.randint(1, 3)),
            LARGE + Decimal(random.randint(0, 99)) / 1000,
            some_time(random),
        )
        | ({"volume": n} if n % 3 else {})
        for n in range(300)
    ]
    positions = send(rig, *events[:200]) + send(rig, *events[200:])
    erase_events(positions[::30])
    rig.settle()

    duck = duckdb.connect(config={"threads": 1})
    duck.execute(f"SET TimeZone = '{zone}'")
    rows = ", ".join(
        f"({n}, '{e['time']}'::TIMESTAMPTZ, {e['tags']}, {e['price']}::DECIMAL(20, 3), {e.get('volume', 'NULL')})"
        for n, e in enumerate(events)
        if n % 30
    )
    duck.execute(f"CREATE TABLE ticks AS FROM (VALUES {rows}) v(n, t, tags, price, volume)")
    for every, start_of in STARTS.items():
        if (every, zone) == ("hour", "Australia/Lord_Howe"):
            # Its hours of 30 and 90 minutes are whole on the wall clock.
            start_of = "epoch_us(min(t) OVER (PARTITION BY date_trunc('hour', t::TIMESTAMP)))"
        tags = random.sample("abc", random.randint(1, 2))
        ends = sorted(some_time(random).replace(second=0) for _ in range(6))
        for start, end in ((None, None), (ends[0], ends[-1])):
            within = f"t >= '{start}' AND t < '{end}'" if start else "true"
            chosen = f"SELECT *, {start_of} AS at_us FROM ticks WHERE list_has_all(tags, {tags}) AND {within}"
            expected = duck.sql(
                f"SELECT at_us, {FIGURES} FROM ({chosen}) GROUP BY ROLLUP (at_us) ORDER BY at_us"
            ).fetchall()

            period = read(", ".join(tags), every=every, start=str(start or ""), end=str(end or ""))

            for found, (at_us, count, total, mean, stddev, *ends_, volumes) in zip(
                [*period.buckets, period.whole], expected, strict=True
            ):
                price = found.figures["price"]
                assert "OVER" in start_of or (found.start and to_us(found.start)) == at_us
                assert (found.count, price["sum"]) == (count, total)
                assert [price[name] for name in ("min", "max", "first", "last")] == ends_
                assert float(price["mean"] - LARGE) == pytest.approx(mean, abs=1e-12)
                assert (price["stddev"] and float(price["stddev"])) == pytest.approx(stddev, abs=1e-12)
                assert found.figures.get("volume", {"count": 0})["count"] == volumes
