"""How well scores tell two classes apart. Each row counts as often as its weight says."""

import numpy as np
from numpy.typing import NDArray

from orchestrator.learning.columns import Floats

Flags = NDArray[np.bool_]
CURVE_POINTS = 100


def flagged(outcomes: Flags, scores: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Each distinct score from the highest down, with the positives and the negatives that reach it."""
    weights = np.ones(len(scores)) if weights is None else weights
    # A row that got no score raises no alert.
    scores = np.nan_to_num(scores, nan=np.nanmin(scores, initial=0) - 1)
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    positives, negatives = (np.cumsum((weights * kind)[order])[ends] for kind in (outcomes, ~outcomes))
    return scores[order][ends], positives, negatives


def average_precision(outcomes: Flags, scores: Floats, weights: Floats | None = None) -> float:
    """The precision at each score, weighted by the recall that it adds. Needs a positive row."""
    _, positives, negatives = flagged(outcomes, scores, weights)
    return float(np.diff(positives, prepend=0) @ (positives / (positives + negatives)) / positives[-1])


def auc(outcomes: Flags, scores: Floats, weights: Floats | None = None) -> float:
    """The chance that a positive row scores above a negative one, a tie counting half. Needs both."""
    _, positives, negatives = flagged(outcomes, scores, weights)
    return float(np.trapezoid(np.append(0, positives / positives[-1]), np.append(0, negatives / negatives[-1])))


def measure(outcomes: Flags, scores: Floats, weights: Floats | None = None) -> dict[str, float]:
    return {"average_precision": average_precision(outcomes, scores, weights), "auc": auc(outcomes, scores, weights)}


def curve(outcomes: Flags, scores: Floats, weights: Floats | None = None) -> list[dict[str, float]]:
    """Thresholds at even steps of recall, from the highest down. `flagged` is a share of all rows."""
    thresholds, positives, negatives = flagged(outcomes, scores, weights)
    recall, alerts = positives / positives[-1], positives + negatives
    return [
        {
            "threshold": float(thresholds[at]),
            "precision": float(positives[at] / alerts[at]),
            "recall": float(recall[at]),
            "flagged": float(alerts[at] / alerts[-1]),
        }
        for at in np.unique(np.searchsorted(recall, np.linspace(0, 1, CURVE_POINTS)))
    ]
