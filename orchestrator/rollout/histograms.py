"""Scores and labels, added up by bin. A bin begins at a round number, so a threshold there is counted exactly."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from orchestrator.mojo.archive import Floats
from orchestrator.mojo.model import Model

# Most scores of a rare thing lie near an end.
SHARES = np.array(sorted({*range(10), *range(0, 1000, 10), *range(990, 1000)})) / 1000
SIZES = [float(f"{digit}e{power}") for power in range(-3, 10) for digit in (1, 1.5, 2, 3, 5, 7)]
NUMBERS = np.array([*(-size for size in reversed(SIZES)), 0, *SIZES])


class Cell(IntEnum):
    SCORES = 0
    SHARED = 1
    """By the lower of this score and the rival's: both reach any threshold up to there."""
    LABELLED = 2
    POSITIVES = 3
    AMOUNT = 4
    """Of the positives."""
    WEIGHTED_LABELLED = 5
    WEIGHTED_POSITIVES = 6
    WEIGHTED_AMOUNT = 7


def edges_of(model: Model) -> Floats:
    """Where each bin begins. The first also takes what is lower."""
    return NUMBERS if model.category == "regression" else SHARES


def bins_of(edges: Floats, scores: Floats) -> NDArray[np.intp]:
    return np.searchsorted(edges[1:], scores, side="right")


def cells_in(stored: bytes, edges: Floats) -> Floats:
    shape = len(Cell), len(edges)
    return np.frombuffer(stored, "<f8").reshape(shape) if stored else np.zeros(shape)


def stored(cells: Floats) -> bytes:
    return cells.astype("<f8").tobytes()


def of_scores(edges: Floats, scores: Floats, rivals: Floats) -> Floats:
    cells, lower = cells_in(b"", edges), np.minimum(scores, rivals)
    for cell, values in ((Cell.SCORES, scores), (Cell.SHARED, lower)):
        cells[cell] = np.bincount(bins_of(edges, values[~np.isnan(values)]), minlength=len(edges))
    return cells


def of_labels(edges: Floats, scores: Floats, labels: Floats, weights: Floats, amounts: Floats) -> Floats:
    """A label is 1, 0, or NaN for none."""
    cells, known = cells_in(b"", edges), ~np.isnan(labels) & ~np.isnan(scores)
    bins, positive = bins_of(edges, scores[known]), labels[known]
    for at, values in enumerate((np.ones(len(bins)), positive, positive * np.nan_to_num(amounts[known]))):
        cells[Cell.LABELLED + at] = np.bincount(bins, values, len(edges))
        cells[Cell.WEIGHTED_LABELLED + at] = np.bincount(bins, values * weights[known], len(edges))
    return cells
