"""From a model's raw sums to probabilities and predictions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orchestrator.mojo.archive import Floats, Refused

# Takes a matrix with a row for each case, and gives one.
Transform = Callable[[Floats], Floats]


class Scorer(NamedTuple):
    score: Transform
    explain: Transform
    """Gives a column for each input, and a last for the baseline. They add up to a number that rises with the score."""


def no_single_score(matrix: Floats) -> Floats:
    raise Refused("it weighs a score for each class against the others, so no one sum stands behind its answer")


def identity(raw: Floats) -> Floats:
    return raw


def logistic(raw: Floats) -> Floats:
    odds_against: Floats = np.exp(-raw)
    return 1 / (1 + odds_against)


def softmax(raw: Floats) -> Floats:
    return shares(np.exp(raw - raw.max(axis=1, keepdims=True)))


def shares(weights: Floats) -> Floats:
    """Each row scaled to a sum of 1; a row of zeros stays as it is."""
    # A running sum adds in H2O's order, so that the last digit, and with it a tie, comes out the same.
    totals = weights.cumsum(axis=1)[:, -1:]
    return weights / np.where(totals > 0, totals, 1)


def both_classes(second: Floats) -> Floats:
    return np.column_stack((1 - second, second))
