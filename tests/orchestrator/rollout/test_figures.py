"""The roll-ups, against what the scores and labels say one by one."""

import random
from datetime import timedelta

import numpy as np
import pytest

from orchestrator.learning.metrics import average_precision
from orchestrator.people.actors import SYSTEM
from orchestrator.retention.erasure import erase
from orchestrator.retention.subjects import Subject
from orchestrator.rollout import changes, following, shadows
from orchestrator.rollout.figures import Days, compare, figures_of, importances_of, latest_scores
from orchestrator.scoring.models import Score
from orchestrator.scoring.versions import live_version
from tests.support.shop import Shop


def at(found, threshold):
    return next(row for row in found.thresholds if row.threshold == threshold)


def test_figures_equal_those_of_the_single_scores_in_whatever_order_labels_come(rig):
    shop, rng, truth = Shop(rig), random.Random(4), {}
    changes.shadow(candidate := shop.register(50), SYSTEM)
    for day in range(3):
        amounts = [rng.randrange(200) for _ in range(15)]
        for id, amount in zip(shop.send(amounts, days_ago=day), amounts, strict=True):
            # Some labels come before their score, and some are corrected.
            for _ in range(rng.randrange(3)):
                truth[id] = amount, rng.random() < amount / 200, rng.choice([1, 1, 20])
                shop.label(id, truth[id][1], sampling_weight=truth[id][2])
                if rng.random() < 0.2:
                    shop.settle()
    shop.settle()

    amounts, frauds, weights = map(np.array, zip(*truth.values(), strict=True))
    comparison = compare(live_version("risk"), candidate)
    for found, limit in ((comparison.live, 100), (comparison.candidate, 50)):
        flagged, row = amounts >= limit, at(found, 0.5)
        assert (found.scored, found.labelled, found.positives) == (45, len(truth), frauds.sum())
        assert row.precision == pytest.approx(weights[flagged & frauds].sum() / weights[flagged].sum())
        assert row.amount_caught == pytest.approx((amounts * weights)[flagged & frauds].sum())
        assert row.cases == Score.objects.filter(amount__gte=limit).count() == len(latest_scores(found.version, 0.5))
        assert found.average_precision == pytest.approx(average_precision(frauds, flagged * 1.0, weights))
    assert comparison.flagged_by_both[comparison.live.thresholds.index(at(comparison.live, 0.5))] == (
        at(comparison.live, 0.5).cases
    )


def test_cases_a_day_go_by_the_time_of_the_events(shop):
    for days_ago in range(5):
        shop.pay_all([500, 500, 5], days_ago)
    today = shop.rig.now.date()
    assert at(figures_of(live_version("risk")), 0.5).cases_a_day == 10 / 4
    assert figures_of(live_version("risk"), Days(today - timedelta(1), today)).scored == 6


def test_an_old_event_with_no_label_counts_as_honest(shop):
    shop.label(shop.pay_all([500] * 4, days_ago=40)[0], True)
    shop.pay_all([500] * 4)
    assert at(figures_of(live_version("risk")), 0.5).precision == 0.25


def test_a_round_that_another_has_overtaken_counts_nothing(shop, monkeypatch):
    shop.pay(70)
    rows_in = shadows.rows_in

    def overtaken(stored):
        monkeypatch.undo()
        following.keep_up()
        return rows_in(stored)

    monkeypatch.setattr(shadows, "rows_in", overtaken)
    following.catch_up()
    assert figures_of(live_version("risk")).scored == 1


def test_erasure_takes_a_score_and_leaves_the_counts(shop):
    shop.pay_all([70], note="customer-4711")
    erase(Subject("customer-4711", everywhere=True), SYSTEM)
    assert not Score.objects.exists()
    assert figures_of(live_version("risk")).scored == 1


def test_a_version_that_has_scored_nothing_has_empty_figures(shop):
    found = figures_of(candidate := shop.register(50))
    assert (found.scored, found.average_precision, at(found, 0.5).precision) == (0, None, None)
    assert (compare(live_version("risk"), candidate).mean_difference, importances_of(candidate)) == (None, {})
