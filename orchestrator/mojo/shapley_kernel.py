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
from orchestrator.mojo.kernel import LARGEST, cache_if_possible, level_step
from orchestrator.mojo.shapley import POINTS
from orchestrator.mojo.trees import BLOCK_ROWS

# Scratch space for a node: for each point the product of the factors so far, and the inverse of its own factor. Then
# whether the row passes. A record's fixed layout tells the compiler that a write to one part leaves the others alone.
STATE = np.dtype([("product", "f8", POINTS), ("inverse", "f8", POINTS), ("passes", "u8")])


@njit(nogil=True, error_model="numpy")
def add_contributions(
    nodes: NDArray[np.void],
    level_sets: NDArray[np.uint32],
    bounds: NDArray[np.uint64],
    earlier: NDArray[np.uint32],
    reach: Floats,
    points: Floats,
    weights: Floats,
    matrix: Floats,
    states: NDArray[np.void],
    contributions: Floats,
) -> None:
    """Indexes are unsigned, or numba would test each for a negative value."""
    one = np.uint64(1)
    states[0]["passes"] = 1
    for tree in range(len(bounds) - 1):
        root, size = bounds[tree], bounds[tree + 1] - bounds[tree]
        # A tree's sweeps follow one another, so the processor still has its nodes, and remembers its branches.
        for sweep in range(len(matrix) * len(points)):
            row, group = divmod(sweep, len(points))
            t = (points[group, 0], points[group, 1], points[group, 2])
            weight = (weights[group, 0], weights[group, 1], weights[group, 2])
            failing_gain = (1 / (t[0] - 1), 1 / (t[1] - 1), 1 / (t[2] - 1))
            for point in range(POINTS):
                states[0]["product"][point] = states[0]["inverse"][point] = 1
            for at in range(size):
                node, own = nodes[root + at], states[at]
                left = node["left"] - root
                if left == at:
                    leaf = node["threshold"]
                    for point in range(POINTS):
                        own["product"][point] *= leaf
                    continue
                last = earlier[root + at]
                if not states[last]["passes"]:
                    # The row has already failed a test of this input, so its factor only shrinks with the reach.
                    for child in (left, left + one):
                        share = reach[root + child] / reach[root + last]
                        states[child]["passes"] = 0
                        for point in range(POINTS):
                            states[child]["product"][point] = own["product"][point] * share
                    continue
                slot = node["slot_start"] // np.uint32(BLOCK_ROWS)
                value = matrix[row, slot >> one]
                if node["level_set"]:
                    right = level_step(level_sets, node["level_set"], value) != 0
                elif value != value:
                    right = slot & one != 0
                else:
                    right = (LARGEST if value > LARGEST else value) >= node["threshold"]
                taken, other = left + np.uint64(right), left + one - np.uint64(right)
                taken_reach, other_reach = reach[root + taken], reach[root + other]
                states[taken]["passes"], states[other]["passes"] = 1, 0
                for point in range(POINTS):
                    # An input that is tested again has one factor: the new takes the place of the old.
                    rest = own["product"][point] * states[last]["inverse"][point]
                    factor = taken_reach + (1 - taken_reach) * t[point]
                    states[taken]["product"][point] = rest * factor
                    states[taken]["inverse"][point] = 1 / factor
                    states[other]["product"][point] = rest * other_reach * (1 - t[point])

            for back in range(size):
                at = size - one - back
                node, own = nodes[root + at], states[at]
                left = node["left"] - root
                if left == at:
                    continue
                last, gained = earlier[root + at], 0.0
                taken, other = left + states[left + one]["passes"], left + one - states[left + one]["passes"]
                taken_gap, last_gap = 1 - reach[root + taken], 1 - reach[root + last]
                for point in range(POINTS):
                    in_taken, in_other = states[taken]["product"][point], states[other]["product"][point]
                    gain = in_taken * taken_gap * states[taken]["inverse"][point] + in_other * failing_gain[point]
                    replaced = (in_taken + in_other) * last_gap * states[last]["inverse"][point]
                    gained += weight[point] * (gain - replaced)
                    own["product"][point] = in_taken + in_other
                if states[last]["passes"]:
                    contributions[row, node["slot_start"] // np.uint32(2 * BLOCK_ROWS)] += gained


cache_if_possible(add_contributions)
