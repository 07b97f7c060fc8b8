"""Which of several classes a forest predicts. Votes often tie, and H2O then draws lots, seeded by the row."""

import numpy as np
from numpy.typing import NDArray

from orchestrator.mojo.archive import Floats


def likeliest(probabilities: Floats, matrix: Floats, priors: Floats | None) -> NDArray[np.intp]:
    winners: NDArray[np.intp] = probabilities.argmax(axis=1)
    if priors is not None:
        tied = (probabilities == probabilities.max(axis=1, keepdims=True)).sum(axis=1) > 1
        for row in np.flatnonzero(tied):
            winners[row] = _draw(probabilities[row], matrix[row], priors)
    return winners


def _draw(probabilities: Floats, row: Floats, priors: Floats) -> int:
    # H2O's entrants are the first class and each one that equals the best before it, which are not always the tied
    # ones. We follow it, so that a label never differs from H2O's.
    entrants = np.flatnonzero(np.append(True, probabilities[1:] == np.maximum.accumulate(probabilities)[:-1]))
    chances = (priors[entrants] / priors[entrants].sum()).cumsum()
    lot = _java_random(int(np.bitwise_xor.reduce(row.view(np.int64) >> 6)))
    return int(entrants[(lot <= chances).argmax()])


def _java_random(seed: int) -> float:
    """`new java.util.Random(seed).nextDouble()`."""
    multiplier, modulus = 0x5DEECE66D, 2**48
    first = ((seed ^ multiplier) * multiplier + 11) % modulus
    second = (first * multiplier + 11) % modulus
    return ((first >> 22 << 27) + (second >> 21)) / 2**53
