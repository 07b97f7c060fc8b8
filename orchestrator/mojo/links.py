"""From a model's raw sums to probabilities and predictions."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from orchestrator.mojo.archive import Floats, Refused

# An array with a number for each row of a batch, or the plain number of a single row. The same code serves both.
Column = Any
Columns = Sequence[Column]
Link = Callable[[Column], Column]
Finish = Callable[[Columns], Columns]
# Takes a matrix with a row for each case, and gives one.
Transform = Callable[[Floats], Floats]


class Scorer(NamedTuple):
    sums: Transform
    finish: Finish
    explain: Transform
    """Gives a column for each input, and a last for the baseline. They add up to a number that rises with the score."""
    sum_of_row: Callable[[bytes], float] | None = None
    """Where there is one sum: that of a row of packed doubles, without the cost of making arrays."""
    saw_missing: Mapping[int, bool] = {}


def no_single_score(matrix: Floats) -> Floats:
    raise Refused("it weighs a score for each class against the others, so no one sum stands behind its answer")


def identity(raw: Column) -> Column:
    return raw


def logistic(raw: Column) -> Column:
    return 1 / (1 + np.exp(-raw))


def softmax(raw: Columns) -> Columns:
    highest = reduce(np.maximum, raw)
    return shares([np.exp(column - highest) for column in raw])


def shares(weights: Columns) -> Columns:
    """Each row scaled to a sum of 1; a row of zeros stays as it is."""
    # Added in H2O's order, so that the last digit, and with it a tie, comes out the same.
    totals = reduce(np.add, weights)
    divisors = np.where(totals > 0, totals, 1)
    return [column / divisors for column in weights]


def both_classes(second: Column) -> Columns:
    return 1 - second, second
