"""How much each input moved a forest's sum away from its mean over the training rows: path-dependent Shapley values."""

import math
import struct
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from orchestrator.mojo.archive import Archive, Damaged, Floats, Refused
from orchestrator.mojo.links import Transform
from orchestrator.mojo.trees import BLOCK_ROWS, Forest

# The kernel takes this many Gauss points at a time, which is enough for paths that test twice as many inputs.
POINTS = 3
# Stands for a branch that no training row took. The kernel divides by it.
REACH_MIN = 1e-30
# H2O's record of a split: its id, the weights of its two children, and their ids.
read_splits = struct.Struct("<i4xff16xii").iter_unpack


@dataclass(frozen=True, eq=False)
class Paths:
    bounds: NDArray[np.uint64]  # where each tree starts among the forest's nodes, and where the last one ends
    earlier: NDArray[np.uint32]  # for a split, where in its tree the last test of the same input led; or 0, the root
    reach: Floats  # the share of training rows that pass all the tests on a node's path of the input tested last
    mean: float
    nodes_max: int  # of one tree
    points: Floats  # Gauss's, between 0 and 1, in rows of POINTS
    weights: Floats


def explaining(forest: Forest, archive: Archive, scale: float, offset: float) -> Transform:
    """For `offset + scale * sum`: a column for each input, and a last for the mean. Nothing is read until needed."""
    paths_once = cache(lambda: _read_paths(forest, archive))

    def explain(matrix: Floats) -> Floats:
        from orchestrator.mojo.shapley_kernel import STATE, add_contributions

        paths = paths_once()
        found = np.zeros((len(matrix), matrix.shape[1] + 1))
        states = np.zeros(paths.nodes_max, STATE)
        arrays = forest.nodes, forest.level_sets, paths.bounds, paths.earlier, paths.reach
        add_contributions(*arrays, paths.points, paths.weights, matrix, states, found)
        found[:, -1] = paths.mean + offset / scale
        return found * scale + 0.0  # adding zero turns -0.0 into 0.0

    return explain


def _read_paths(forest: Forest, archive: Archive) -> Paths:
    bounds = [*forest.trees[:, 0].tolist(), len(forest.nodes)]
    earlier, reach = np.zeros(len(forest.nodes), np.uint32), np.ones(len(forest.nodes))
    mean, inputs_on_a_path = 0.0, 1
    for file, root, end in zip(forest.files, bounds, bounds[1:], strict=False):
        nodes = forest.nodes[root:end]
        lefts, inputs = (nodes["left"] - root).tolist(), (nodes["slot_start"] // (2 * BLOCK_ROWS)).tolist()
        shares = _read_shares(archive, file.replace(".bin", "_aux.bin"), lefts)
        # A node, the share of all rows that arrive there, and for each input tested so far where its last test led.
        waiting: list[tuple[int, float, dict[int, int]]] = [(0, 1.0, {})]
        while waiting:
            at, arriving, tested = waiting.pop()
            if lefts[at] == at:
                mean += arriving * float(nodes[at]["threshold"])
                inputs_on_a_path = max(inputs_on_a_path, len(tested))
                continue
            earlier[root + at] = before = tested.get(inputs[at], 0)
            for child in (lefts[at], lefts[at] + 1):
                reach[root + child] = max(reach[root + before] * shares[child], REACH_MIN)
                waiting.append((child, arriving * shares[child], tested | {inputs[at]: child}))
    points, weights = np.polynomial.legendre.leggauss(POINTS * math.ceil(inputs_on_a_path / (2 * POINTS)))
    rule = (points.reshape(-1, POINTS) + 1) / 2, weights.reshape(-1, POINTS) / 2
    return Paths(np.array(bounds, np.uint64), earlier, reach, mean, int(np.diff(bounds).max()), *rule)


def _read_shares(archive: Archive, file: str, lefts: list[int]) -> list[float]:
    """Each node's share of its parent's training rows.

    Only the leaves' weights are believed. Where a tree was grown on a sample, H2O counts all rows just below the root
    but only the sample further down, so its shares there do not add up to 1.
    """
    splits = [at for at, left in enumerate(lefts) if left != at]
    weights, shares = [1.0] * len(lefts), [1.0] * len(lefts)
    if not splits:
        return shares
    if file not in archive.files:
        raise Refused("the MOJO does not say how many training rows reached each node")
    try:
        records = {record[0]: record[1:] for record in read_splits(archive.blob(file))}
        ids = {0: next(iter(records))}
        for at in splits:
            left = lefts[at]
            weights[left], weights[left + 1], ids[left], ids[left + 1] = records[ids[at]]
    except (struct.error, KeyError, StopIteration):
        raise Damaged(f"{file} does not describe its tree") from None
    for at in reversed(splits):
        left, right = lefts[at], lefts[at] + 1
        if not (0 <= weights[left] < math.inf and 0 <= weights[right] < math.inf):
            raise Damaged(f"{file} has a weight that is negative or not finite")
        weights[at] = total = weights[left] + weights[right]
        shares[left], shares[right] = (weights[left] / total, weights[right] / total) if total else (0.5, 0.5)
    return shares
