"""H2O's compressed trees, unpacked into flat arrays that the kernel can walk without checking anything."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from orchestrator.mojo.archive import Archive, Damaged, Floats

# The kernel takes this many rows at a time, and lays them out slot by slot.
BLOCK_ROWS = 256

# A row goes to `left + (its value in the slot >= threshold)`. Each input has two slots: in the first a missing value
# stays NaN, and so goes left; in the second it is +inf, and goes right. A leaf is its own `left`, reads a last slot
# that is always NaN, and keeps its value in `threshold`. A split on levels points to its record in `level_sets`.
NODE = np.dtype([("threshold", "<f4"), ("slot_start", "<u4"), ("left", "<u4"), ("level_set", "<u4")])
pack_node = struct.Struct("<fIII").pack
# A level set is 32-bit words: its first level, how many it covers, then a bit for each and one for all the others.
pack_level_set = struct.Struct("<II").pack
# The record at 0 is empty, and sends nothing right.
NO_LEVEL_SET_WORDS = 3

# H2O's own format.
TREE_FILE = re.compile(r"trees/t([0-9]{2,9})_([0-9]{3,9})\.bin")
read_header = struct.Struct("<BHB").unpack_from
read_float = struct.Struct("<f").unpack_from
read_level_range = struct.Struct("<HI").unpack_from
ONLY_A_LEAF, INPUTS_MAX = b"\xff\xff", 0xFFFF
LEFT_SIZE_WIDTH, SPLIT_KIND, LEFT_IS_LEAF, RIGHT_IS_LEAF = 0x03, 0x0C, 0x30, 0xC0
NUMBER_SPLIT, SMALL_SET_SPLIT, LARGE_SET_SPLIT = 0, 8, 12
MISSING_AGAINST_REST, MISSING_GOES_LEFT, MISSING_WAYS = 1, (2, 4), 6
MISSING_WAS_SEEN = (1, 2, 3)


@dataclass(frozen=True, eq=False)
class Forest:
    nodes: NDArray[np.void]
    level_sets: NDArray[np.uint32]
    trees: NDArray[np.uint32]  # a row for each: its root, its depth, and the output that it adds to
    outputs: int
    rounds: int
    files: tuple[str, ...]  # of the trees, in their order
    saw_missing: dict[int, bool]  # for each input that a split reads, whether one did in training

    def sums(self, matrix: Floats) -> Floats:
        """For each row, the sum of the leaves that it reaches: one column for each output."""
        from orchestrator.mojo.kernel import add_leaves  # numba takes a while to import

        sums = np.zeros((len(matrix), self.outputs))
        slots = np.empty((2 * matrix.shape[1] + 1) * BLOCK_ROWS)
        add_leaves(self.nodes, self.level_sets, self.trees, matrix, slots, np.empty(BLOCK_ROWS, np.uint32), sums)
        return sums

    def sum_of_row(self, row: bytes) -> float:
        return self._walk_row(row)

    @cached_property
    def _walk_row(self) -> Callable[[bytes], float]:
        from orchestrator.mojo.kernel import bound, sum_of_leaves

        return bound(sum_of_leaves, self.nodes, self.level_sets, self.trees)


def read_forest(archive: Archive, inputs: int, outputs: int) -> Forest:
    rounds = archive.count("n_trees", least=1)
    if archive.count("n_trees_per_class") != outputs:
        raise Damaged(f"n_trees_per_class should be {outputs}")
    if inputs > INPUTS_MAX:
        raise Damaged(f"it has {inputs:,} inputs, more than a tree can name")
    files = {(int(match[1]), int(match[2])): match[0] for match in map(TREE_FILE.fullmatch, archive.files) if match}
    # H2O grows no trees for a class that it never saw, but every other class has one for each round.
    grown = {output for output, _ in files}
    if not files or len(files) != len(grown) * rounds or any(at >= outputs or n >= rounds for at, n in files):
        raise Damaged(f"it has {len(files)} trees, where model.ini promises {rounds * outputs}")
    unpacker, trees = _Unpacker(inputs), []
    for (output, _), name in sorted(files.items()):
        try:
            trees.append((*unpacker.add_tree(archive.blob(name)), output))
        except (struct.error, ValueError):
            raise Damaged(f"{name} is not a valid tree") from None
    nodes, level_sets = np.frombuffer(unpacker.nodes, NODE), np.frombuffer(unpacker.level_sets, np.uint32)
    names = tuple(name for _, name in sorted(files.items()))
    return Forest(nodes, level_sets, np.array(trees, np.uint32), outputs, rounds, names, unpacker.saw_missing)


class _Unpacker:
    """Every subtree must exactly fill the bytes that its parent gives it, so none can overlap another or loop."""

    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.nodes = bytearray()
        self.saw_missing: dict[int, bool] = {}
        self.level_sets = bytearray(4 * NO_LEVEL_SET_WORDS)

    def add_tree(self, tree: bytes) -> tuple[int, int]:
        """Append the nodes level by level, which makes children adjacent. Gives the root's index and the depth."""
        root = next_free = len(self.nodes) // NODE.itemsize
        level = [(3, len(tree), True) if tree[1:3] == ONLY_A_LEAF else (0, len(tree), False)]
        depth = -1
        while level:
            next_free += len(level)
            below: list[tuple[int, int, bool]] = []
            for start, end, is_leaf in level:
                if is_leaf:
                    self._add_leaf(tree, start, end)
                else:
                    below += self._add_split(tree, start, end, left=next_free + len(below))
            level, depth = below, depth + 1
        return root, depth

    def _add_leaf(self, tree: bytes, start: int, end: int) -> None:
        (value,) = read_float(tree, start)
        if end - start != 4 or not math.isfinite(value):
            raise ValueError("not a leaf")
        self.nodes += pack_node(value, 2 * self.inputs * BLOCK_ROWS, len(self.nodes) // NODE.itemsize, 0)

    def _add_split(self, tree: bytes, start: int, end: int, left: int) -> list[tuple[int, int, bool]]:
        flags, column, missing = read_header(tree, start)
        if column >= self.inputs or missing >= MISSING_WAYS:
            raise ValueError("not a split")
        self.saw_missing[column] = self.saw_missing.get(column, False) or missing in MISSING_WAS_SEEN
        at, missing_goes_right = start + 4, missing not in MISSING_GOES_LEFT
        threshold, level_set = math.inf, 0
        if missing == MISSING_AGAINST_REST:
            pass  # only a missing value reaches +inf
        elif flags & SPLIT_KIND == NUMBER_SPLIT:
            (threshold,), at = read_float(tree, at), at + 4
        else:
            threshold, level_set = math.nan, len(self.level_sets) // 4
            at = self._add_level_set(tree, at, flags & SPLIT_KIND, missing_goes_right)
        self.nodes += pack_node(threshold, (2 * column + missing_goes_right) * BLOCK_ROWS, left, level_set)

        left_size = 4
        if not flags & LEFT_IS_LEAF:
            width = (flags & LEFT_SIZE_WIDTH) + 1
            left_size, at = int.from_bytes(tree[at : at + width], "little"), at + width
        middle = at + left_size
        if middle >= end:
            raise ValueError("no room for the right subtree")
        return [(at, middle, bool(flags & LEFT_IS_LEAF)), (middle, end, bool(flags & RIGHT_IS_LEAF))]

    def _add_level_set(self, tree: bytes, at: int, kind: int, missing_goes_right: bool) -> int:
        first, count = 0, 32
        if kind == LARGE_SET_SPLIT:
            (first, count), at = read_level_range(tree, at), at + 6
        elif kind != SMALL_SET_SPLIT:
            raise ValueError("unknown kind of split")
        size = (count + 7) // 8
        if at + size > len(tree):
            raise ValueError("no room for its levels")
        bits = int.from_bytes(tree[at : at + size], "little") & ((1 << count) - 1) | missing_goes_right << count
        self.level_sets += pack_level_set(first, count) + bits.to_bytes(4 * (count // 32 + 1), "little")
        return at + size
