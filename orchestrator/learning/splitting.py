"""Earlier events to learn from, later ones to be measured on, and between them the time that labels take."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from bpmn.errors import Rejection
from orchestrator.learning.labels import NEVER, Labelled
from orchestrator.rules.times import DEFAULT_ZONE, MICROSECOND, from_us
from orchestrator.rules.training import Training

VALIDATION_SHARE = 0.2
# Of each class.
TRAINING_ROWS_MIN, VALIDATION_ROWS_MIN = 20, 5
# More of the common class would make H2O slower, and the model hardly better.
NEGATIVE_ROWS_MAX = 300_000


def split(events: Labelled, training: Training, seed: int) -> tuple[Labelled, int]:
    """The events to use, and the time at which validation begins. Refuses too few."""
    if training.period and len(events):
        is_old = events.times_us <= events.times_us.max() - training.period // MICROSECOND
        events = events.without(is_old, "from before the period")
    check_classes(events, TRAINING_ROWS_MIN + VALIDATION_ROWS_MIN, "the log", whereabouts(events))
    if training.validation:
        start_us = int(events.times_us.max()) - training.validation // MICROSECOND + 1
    else:
        start_us = int(np.quantile(events.times_us, 1 - VALIDATION_SHARE, method="higher"))
    gap = usual_delay(events) if training.gap is None else training.gap
    in_gap = (events.times_us < start_us) & (events.times_us >= start_us - gap // MICROSECOND)
    events = events.without(in_gap, f"in the gap of {gap / timedelta(days=1):.3g} days for late labels")
    check_sides(events, start_us)
    return thinned(events, start_us, seed), start_us


def usual_delay(events: Labelled) -> timedelta:
    """A model that goes live has not heard of the frauds of that last stretch. Nor may the one that is measured."""
    delays_us = (events.known_us - events.times_us)[events.outcomes & (events.known_us != NEVER)]
    return max(int(np.median(delays_us)), 0) * MICROSECOND


def thinned(events: Labelled, start_us: int, seed: int) -> Labelled:
    """A random part of the negative training rows, which stands for all of them by its weights."""
    is_common = ~events.outcomes & (events.times_us < start_us) & (events.weights == 1)
    if (share := NEGATIVE_ROWS_MAX / max(is_common.sum(), 1)) >= 1:
        return events
    events = replace(events, weights=np.where(is_common, 1 / share, events.weights))
    is_spared = is_common & (np.random.default_rng(seed).random(len(events)) >= share)
    return events.without(is_spared, "that are negative, for which others are weighted up")


def check_sides(events: Labelled, start_us: int) -> None:
    is_later, start = events.times_us >= start_us, f"{moment(start_us):%Y-%m-%d %H:%M} UTC"
    remedy = f"{whereabouts(events)} Change `validation` or `gap`, or wait for more labels."
    check_classes(events.taken(~is_later), TRAINING_ROWS_MIN, f"the training period, before {start},", remedy)
    check_classes(events.taken(is_later), VALIDATION_ROWS_MIN, f"the validation period, from {start},", remedy)


def check_classes(events: Labelled, least: int, place: str, more: str) -> None:
    positives = int(events.outcomes.sum())
    negatives = len(events) - positives
    if min(positives, negatives) < least:
        problem = "one class only" if len(events) >= least and not (positives and negatives) else "too few labels"
        found = f"{positives:,} positive and {negatives:,} negative events"
        raise Rejection(f"{problem}: {place} has {found} to use, and needs {least} of each.{more}")


def whereabouts(events: Labelled) -> str:
    listed = "; ".join(f"{count:,} {reason}" for reason, count in events.left_out.items())
    hint = " Shorten `maturity`, or set `unlabelled` to unknown." if "too young" in listed else ""
    return f" Left out: {listed}.{hint}" if listed else ""


def moment(time_us: int | np.integer) -> datetime:
    return from_us(int(time_us), DEFAULT_ZONE)
