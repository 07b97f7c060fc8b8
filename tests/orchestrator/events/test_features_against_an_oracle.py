"""Random logs, with ties, window edges, repeats, late events and new versions, against plain list comprehensions."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal
from random import Random
from zoneinfo import ZoneInfo

import pytest

from orchestrator.events import compute_features, log_events
from tests.support.rules import deploy_rules

RULES = """
timezone: Europe/Oslo
events:
  Pay:    {fields: {card: string, shop: optional string, amount: number, tip: optional number}}
  Report: {fields: {about: string, card: string, amount: number, bad: boolean}, identity: [about]}
windows:
  day:      {of: Pay, by: card, last: P1D}
  lagged:   {of: Pay, by: card, last: P2D, lag: PT12H}
  today:    {of: Pay, by: card, this: day}
  week:     {of: Pay, this: week}
  at_shop:  {of: Pay, by: shop, last: P3D}
  three:    {of: [Pay, Report], by: card, last: 3}
  reports:  {of: Report, by: card, last: P4D}
  settled:  {of: Report, by: card, last: 2, lag: P1D}
features:
  all:
    of: Pay
    let: {own: event.amount}
    values:
      in_day: "[count(day), sum(day.amount), mean(day.amount), sum(day.tip)]"
      in_lagged: "[count(lagged), sum(lagged.amount)]"
      in_today: "[count(today), sum(today.amount)]"
      in_week: "[count(week), sum(week.amount)]"
      in_shop: "[count(at_shop), sum(at_shop[amount > 50].amount)]"
      in_three: "[three.id, sum(three.amount)]"
      in_reports: "[count(reports), sum(reports.amount), count(reports[bad]), reports[bad and amount < own].id]"
      in_settled: settled.id
"""
OSLO = ZoneInfo("Europe/Oslo")
START = datetime(2024, 10, 12, tzinfo=UTC)  # summer time ends two weeks later
DAY = timedelta(days=1)


def random_log(random, count):
    events, clock = [], START
    for number in range(count):
        clock += timedelta(hours=random.choice([0, 0, 1, 2, 3, 6, 12]))
        lateness = timedelta(hours=random.choice([1, 6, 24, 72, 400])) if random.random() < 0.2 else timedelta()
        time = clock - lateness + timedelta(microseconds=random.choice([0] * 8 + [-1, 1]))
        event = {"id": str(number), "time": time, "card": random.choice("aaabbc" * 5 + "d")}
        event["amount"] = Decimal(random.randrange(-500, 10_000)) / 100
        if random.random() < 0.35:
            event |= {"type": "Report", "about": str(number // 25 + random.randrange(5)), "bad": random.random() < 0.5}
        else:
            event |= {"type": "Pay", "shop": random.choice(["x", "y", None]), "tip": random.choice([1, 2, 0, 3, None])}
        events.append(event)
    return events


def total(events, field="amount"):
    numbers = [event[field] for event in events]
    return sum(numbers) if numbers and None not in numbers else None


def ids(events):
    return [event["id"] for event in events]


def expected(log):
    """The features of the last event."""
    trigger, now = log[-1], log[-1]["time"]
    past = sorted((event for event in log if event["time"] <= now), key=lambda event: event["time"])
    newest = {event["about"]: event for event in past if event["type"] == "Report"}
    seen = [event for event in past if event["type"] == "Pay" or newest[event["about"]] is event]
    own = [event for event in seen if event["card"] == trigger["card"]]
    pays = [event for event in seen if event["type"] == "Pay"]
    own_pays, own_reports = ([event for event in own if event["type"] == kind] for kind in ("Pay", "Report"))
    local = now.astimezone(OSLO)

    day = [e for e in own_pays if e["time"] > now - DAY]
    lagged = [e for e in own_pays if now - 2.5 * DAY < e["time"] <= now - DAY / 2]
    today = [e for e in own_pays if e["time"].astimezone(OSLO).date() == local.date()]
    week = [e for e in pays if e["time"].astimezone(OSLO).isocalendar()[:2] == local.isocalendar()[:2]]
    shop = [e for e in pays if trigger["shop"] and e["shop"] == trigger["shop"] and e["time"] > now - 3 * DAY]
    reports = [e for e in own_reports if e["time"] > now - 4 * DAY]
    bad = [e for e in reports if e["bad"]]
    return {
        "in_day": [len(day), total(day), Context(prec=34).divide(total(day), len(day)), total(day, "tip")],
        "in_lagged": [len(lagged), total(lagged)],
        "in_today": [len(today), total(today)],
        "in_week": [len(week), total(week)],
        "in_shop": [len(shop), total([e for e in shop if e["amount"] > 50])],
        "in_three": [ids(own[-3:]), total(own[-3:])],
        "in_reports": [len(reports), total(reports), len(bad), ids(e for e in bad if e["amount"] < trigger["amount"])],
        "in_settled": ids([e for e in own_reports if e["time"] <= now - DAY][-2:]),
    }


@pytest.mark.parametrize(("seed", "window_entries"), [(1, 1_000_000), (2, 1_000_000), (3, 150), (4, 1)])
def test_features_are_the_same_whenever_and_in_whatever_order_they_are_asked_for(
    database, settings, seed, window_entries
):
    settings.LIMITS = replace(settings.LIMITS, window_entries=window_entries)
    random, deployment = Random(seed), deploy_rules(RULES)
    log = random_log(random, 400)
    oracle = {at: expected(log[:at]) for at, event in enumerate(log, 1) if event["type"] == "Pay"}

    def check(positions):
        for position, values in zip(positions, compute_features(deployment, None, positions), strict=True):
            assert values == oracle[position], position

    logged = asked = 0
    while logged < len(log):
        batch = log[logged : logged + random.randint(1, 25)]
        repeats = random.sample(log[: logged + len(batch)], 1)
        results = log_events(batch + repeats)
        logged += len(batch)
        assert [result.repeated for result in results] == [False] * len(batch) + [True]

        behind, asked = asked, random.randint(asked, logged)
        check([at for at in oracle if behind < at <= asked and random.random() < 0.9])
        if random.random() < 0.3:
            check([at for at in random.sample(list(oracle), 3) if at <= logged])
    check(list(oracle)[::-1])
