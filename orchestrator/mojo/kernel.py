"""The compiled function that walks rows through a forest. `trees.py` explains the arrays, and has checked them.

A split is unpredictable, so the walk does not branch on it. Many rows step down one level together instead, which
lets the processor overlap their loads. Indexes are unsigned, or numba would test each one for a negative value.
"""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from orchestrator.mojo.archive import Floats
from orchestrator.mojo.trees import BLOCK_ROWS

LANES = 32
LARGEST = sys.float_info.max


def cache_if_possible(compiled: Any) -> None:
    """This is `cache=True`, except that with no writable folder for the cache each process compiles for itself."""
    with suppress(RuntimeError):
        compiled.enable_caching()


@njit(nogil=True)
def level_goes_right(level_sets: NDArray[np.uint32], record: int, value: float) -> bool:
    level = value - level_sets[record]
    if 0 <= level < level_sets[record + 1]:
        bit = np.uint32(level)
        return bool((level_sets[record + 3 + (bit >> 5)] >> (bit & 31)) & 1)
    return bool(level_sets[record + 2])


@njit(nogil=True)
def add_leaves(
    nodes: NDArray[np.void],
    level_sets: NDArray[np.uint32],
    trees: NDArray[np.uint32],
    matrix: Floats,
    slots: Floats,
    places: NDArray[np.uint32],
    sums: Floats,
) -> None:
    """Add each row's leaves to `sums`. `slots` and `places` are scratch space: allocating here would compile slowly."""
    rows, inputs = matrix.shape
    # Lets the compiler make a second loop with no branch at all, which is more than twice as fast.
    any_level_sets = len(level_sets) > 1
    for block in range(0, rows, BLOCK_ROWS):
        size = rows - block if rows - block < BLOCK_ROWS else BLOCK_ROWS
        for row in range(size):
            for column in range(inputs):
                value = matrix[block + row, column]
                slots[2 * column * BLOCK_ROWS + row] = value
                capped = LARGEST if value > LARGEST else value
                slots[(2 * column + 1) * BLOCK_ROWS + row] = np.inf if value != value else capped
            slots[2 * inputs * BLOCK_ROWS + row] = np.nan

        for number in range(len(trees)):
            root, depth, output = trees[number, 0], trees[number, 1], trees[number, 2]
            for row in range(size):
                places[row] = root
            for first in range(0, size, LANES):
                lanes = range(np.uint64(first), np.uint64(first + LANES if first + LANES < size else size))
                for _ in range(depth):
                    moved = np.uint64(0)
                    for lane in lanes:
                        place = places[lane]
                        node = nodes[place]
                        value = slots[node["slot_start"] + lane]
                        right = value >= node["threshold"]
                        record = node["level_set"]
                        if any_level_sets and record:
                            right = level_goes_right(level_sets, record, value)
                        child = node["left"] + np.uint32(right)
                        places[lane] = child
                        moved |= child ^ place
                    if not moved:
                        break
            for row in range(size):
                sums[block + row, output] += nodes[places[row]]["threshold"]


cache_if_possible(add_leaves)
