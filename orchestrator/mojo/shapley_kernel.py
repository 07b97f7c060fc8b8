"""Shapley values of a forest, compiled when a score is first explained. `shapley.py` prepares the arrays.

For one leaf and one input on its path, let `reach` be the share of training rows that pass the path's tests of that
input, and `passes` 1 if this row does too, or else 0. The input's Shapley value from that leaf is then

    value * (passes - reach) * the integral from 0 to 1 of the product of the other inputs' factors,
    where a factor is reach * (1 - t) + passes * t.

That product is a polynomial in t, which a few Gauss points integrate exactly. Leaves share the start of their paths, so
one sweep down multiplies the factors, and one sweep up gathers the leaves: the cost for a node does not grow with the
square of the depth, as it does in the original TreeSHAP.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from orchestrator.mojo.archive import Floats
from orchestrator.mojo.kernel import LARGEST, cache_if_possible, level_goes_right
from orchestrator.mojo.shapley import POINTS
from orchestrator.mojo.trees import BLOCK_ROWS

# A node's row of scratch space: each of these for each point, then whether the row passes.
PRODUCT, INVERSE, GAIN, PASSES = 0, POINTS, 2 * POINTS, 3 * POINTS
SCRATCH_WIDTH = PASSES + 1


@njit(nogil=True, error_model="numpy")
def add_contributions(
    nodes: NDArray[np.void],
    level_sets: NDArray[np.uint32],
    bounds: NDArray[np.uint64],
    earlier: NDArray[np.uint32],
    reach: Floats,
    points: tuple[float, ...],
    weights: tuple[float, ...],
    matrix: Floats,
    scratch: Floats,
    contributions: Floats,
) -> None:
    """Add these points' part of the integral. Indexes are unsigned, or numba would test each for a negative value."""
    one = np.uint64(1)
    for point in range(POINTS):
        scratch[0, INVERSE + point], scratch[0, GAIN + point] = 1, 0
    scratch[0, PASSES] = 1
    for tree in range(len(bounds) - 1):
        root, size = bounds[tree], bounds[tree + 1] - bounds[tree]
        for row in range(len(matrix)):
            for point in range(POINTS):
                scratch[0, PRODUCT + point] = 1
            for at in range(size):
                node = nodes[root + at]
                left = node["left"] - root
                if left == at:
                    for point in range(POINTS):
                        scratch[at, PRODUCT + point] *= node["threshold"]
                    continue
                slot = node["slot_start"] // np.uint32(BLOCK_ROWS)
                value = matrix[row, slot >> one]
                if node["level_set"]:
                    right = level_goes_right(level_sets, node["level_set"], value)
                elif value != value:
                    right = slot & one != 0
                else:
                    right = (LARGEST if value > LARGEST else value) >= node["threshold"]
                before = earlier[root + at]
                for side in range(2):
                    child = left + np.uint64(side)
                    share, passes = reach[root + child], scratch[before, PASSES] * (right == side)
                    scratch[child, PASSES] = passes
                    for point in range(POINTS):
                        factor = share + (passes - share) * points[point]
                        # An input that is tested again has one factor: the new takes the place of the old.
                        change = factor * scratch[before, INVERSE + point]
                        scratch[child, PRODUCT + point] = scratch[at, PRODUCT + point] * change
                        scratch[child, INVERSE + point] = inverse = 1 / factor
                        scratch[child, GAIN + point] = (passes - share) * inverse

            for back in range(size):
                at = size - one - back
                node = nodes[root + at]
                left = node["left"] - root
                if left == at:
                    continue
                before, gained = earlier[root + at], 0.0
                for point in range(POINTS):
                    on_left, on_right = scratch[left, PRODUCT + point], scratch[left + one, PRODUCT + point]
                    gain = on_left * scratch[left, GAIN + point] + on_right * scratch[left + one, GAIN + point]
                    gained += weights[point] * (gain - (on_left + on_right) * scratch[before, GAIN + point])
                    scratch[at, PRODUCT + point] = on_left + on_right
                contributions[row, node["slot_start"] // np.uint32(2 * BLOCK_ROWS)] += gained


cache_if_possible(add_contributions)
