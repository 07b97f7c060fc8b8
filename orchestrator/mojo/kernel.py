"""The compiled functions that walk rows through a forest. `trees.py` explains the arrays, and has checked them.

A split is unpredictable, so the walk does not branch on it. Many rows, or one row's many trees, step down a level
together, so the processor overlaps their loads. Indexes are unsigned, or numba would test each for a negative value.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numba import njit, typeof
from numpy.typing import NDArray

from orchestrator.mojo.archive import Floats
from orchestrator.mojo.trees import BLOCK_ROWS, NO_LEVEL_SET_WORDS

LANES = 32
LARGEST = sys.float_info.max
NO_LEVEL = 2.0**40


def cache_if_possible(compiled: Any) -> None:
    """This is `cache=True`, except that with no writable folder for the cache each process compiles for itself."""
    with suppress(RuntimeError):
        compiled.enable_caching()


def bound(compiled: Any, *arrays: NDArray[Any]) -> Callable[[bytes], float]:
    """Picks the machine code once. Doing so at each call, by the arguments' types, takes as long as a row's walk."""
    return partial(compiled.compile(tuple(map(typeof, (*arrays, b"")))), *arrays)


@njit(forceinline=True)
def level_step(level_sets: NDArray[np.uint32], record: int, value: float) -> Any:
    """1 to go right, or else 0. Given a boolean, the compiler would branch on it."""
    start = np.uint64(record)
    level = np.uint64(abs(value) if abs(value) < NO_LEVEL else NO_LEVEL)
    # A level before the first wraps round, and so ends at the bit for all others too.
    bit = min(level - np.uint64(level_sets[start]), np.uint64(level_sets[start + np.uint64(1)]))
    return (level_sets[start + np.uint64(2) + (bit >> np.uint64(5))] >> (bit & np.uint64(31))) & np.uint64(1)


@njit(inline="always")
def with_missing_highest(value: float) -> float:
    return np.inf if value != value else LARGEST if value > LARGEST else value


@njit(forceinline=True)
def child_of(node: np.void, value: float, level_sets: NDArray[np.uint32], any_level_sets: bool) -> Any:
    child = node["left"] + np.uint32(value >= node["threshold"])
    return child + level_step(level_sets, node["level_set"], value) if any_level_sets else child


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
    # Lets the compiler make a second loop that reads no level sets, which is more than twice as fast.
    any_level_sets = len(level_sets) > NO_LEVEL_SET_WORDS
    for block in range(0, rows, BLOCK_ROWS):
        size = rows - block if rows - block < BLOCK_ROWS else BLOCK_ROWS
        for row in range(size):
            for column in range(inputs):
                value = matrix[block + row, column]
                slots[2 * column * BLOCK_ROWS + row] = value
                slots[(2 * column + 1) * BLOCK_ROWS + row] = with_missing_highest(value)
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
                        child = child_of(node, slots[node["slot_start"] + lane], level_sets, any_level_sets)
                        places[lane] = child
                        moved |= child ^ place
                    if not moved:
                        break
            for row in range(size):
                sums[block + row, output] += nodes[places[row]]["threshold"]


@njit
def sum_of_leaves(
    nodes: NDArray[np.void], level_sets: NDArray[np.uint32], trees: NDArray[np.uint32], row: bytes
) -> float:
    """For one row of packed doubles."""
    values = np.frombuffer(row, np.float64)
    slots, places = np.empty(2 * len(values) + 1), np.empty(len(trees), np.uint32)
    for column, value in enumerate(values):
        slots[2 * column], slots[2 * column + 1] = value, with_missing_highest(value)
    slots[-1] = np.nan
    deepest = 0
    for tree in range(len(trees)):
        places[tree], deepest = trees[tree, 0], max(deepest, trees[tree, 1])
    any_level_sets = len(level_sets) > NO_LEVEL_SET_WORDS
    for _ in range(deepest):
        moved = np.uint64(0)
        for lane in range(np.uint64(len(trees))):
            place = places[lane]
            node = nodes[place]
            child = child_of(node, slots[node["slot_start"] // np.uint32(BLOCK_ROWS)], level_sets, any_level_sets)
            places[lane] = child
            moved |= child ^ place
        if not moved:
            break
    total = 0.0
    for place in places:
        total += nodes[place]["threshold"]
    return total


cache_if_possible(add_leaves)
cache_if_possible(sum_of_leaves)
