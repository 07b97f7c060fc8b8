"""Shapley values, against their definition."""

import math
import random
import struct
from itertools import combinations, count

import numpy as np
import pytest

from orchestrator.mojo import Unexplained, read_model
from tests.support.mojos import MISSING_LEFT, MISSING_RIGHT, linear_files, mojo_files, payments_files, split, zipped

LEVELS = ["a", "b", "c", "d"]


def random_tree(rng, inputs, depth):
    """A leaf is (value, weight), and a split (input, test, missing, left, right). Input 0 is a category."""
    if depth == 0 or (depth < 4 and rng.random() < 0.3):
        return rng.randrange(-64, 64) / 8, rng.choice([0, 1, 5, 40, 1000])
    column = rng.randrange(inputs)
    test = set(rng.sample(range(4), 2)) if column == 0 else rng.randrange(1, 8) / 8
    children = [random_tree(rng, inputs, depth - 1), random_tree(rng, inputs, min(depth - 1, 2))]
    return column, test, rng.choice([MISSING_LEFT, MISSING_RIGHT]), *rng.sample(children, 2)


def compressed(node):
    return node[0] if len(node) == 2 else split(*node[:2], compressed(node[3]), compressed(node[4]), node[2])


def weights_file(node, ids, id=0):
    """Splits get a wrong weight, as they sometimes do from H2O."""
    if len(node) == 2:
        return b""
    left, right, weights = next(ids), next(ids), [child[1] if len(child) == 2 else 7 for child in node[3:]]
    record = struct.pack("<i4xff16xii", id, *weights, left, right)
    return record + weights_file(node[3], ids, left) + weights_file(node[4], ids, right)


def forest_files(trees, inputs):
    columns = {"x0": LEVELS} | {f"x{at}": None for at in range(1, inputs)}
    weights = {f"trees/t00_{at:03}_aux.bin": weights_file(tree, count(1)) for at, tree in enumerate(trees)}
    return mojo_files(columns, [compressed(tree) for tree in trees]) | weights


def weight(node):
    return node[1] if len(node) == 2 else weight(node[3]) + weight(node[4])


def expected(node, row, known):
    """The tree's mean answer, knowing only some inputs."""
    if len(node) == 2:
        return node[0]
    column, test, missing, left, right = node
    if column in known:
        value = row[column]
        if math.isnan(value) or (column == 0 and not min(test) <= value <= max(test)):
            return expected(right if missing == MISSING_RIGHT else left, row, known)
        return expected(right if (value in test if column == 0 else value >= test) else left, row, known)
    share = weight(left) / weight(node) if weight(node) else 0.5
    return share * expected(left, row, known) + (1 - share) * expected(right, row, known)


def by_definition(trees, row):
    inputs = len(row)
    subsets = [frozenset(some) for size in range(inputs + 1) for some in combinations(range(inputs), size)]
    worth = {known: sum(expected(tree, row, known) for tree in trees) for known in subsets}

    def value(column):
        without = [known for known in subsets if column not in known]
        return sum((worth[k | {column}] - worth[k]) / (inputs * math.comb(inputs - 1, len(k))) for k in without)

    return [*map(value, range(inputs)), worth[frozenset()]]


@pytest.mark.parametrize(("seed", "inputs", "depth"), [*((seed, 4, 5) for seed in range(8)), (8, 10, 24)])
def test_contributions_of_trees_equal_the_sum_over_all_subsets(seed, inputs, depth):
    rng = random.Random(seed)
    trees = [random_tree(rng, inputs, depth) for _ in range(2)]
    numbers = [math.nan, math.inf, *(eighths / 8 for eighths in range(8))]
    rows = [[rng.choice([0, 1, 2, 3, math.nan]), *rng.choices(numbers, k=inputs - 1)] for _ in range(20 // inputs)]

    found = read_model("model.zip", zipped(forest_files(trees, inputs))).contributions(np.array(rows))

    assert found == pytest.approx(np.array([by_definition(trees, row) for row in rows]), abs=1e-12)


def test_a_linear_model_is_explained_against_its_usual_row():
    model = read_model("model.zip", zipped(linear_files()))

    found = model.contributions(model.encode([{"channel": "web", "amount": 8}, {"channel": "atm"}]))

    assert found.tolist() == [[2, 6, 21], [-1, 0, 21]]


def test_a_contribution_above_zero_raises_the_score_even_through_a_falling_link():
    model = read_model("model.zip", zipped(linear_files(family="gamma", link="inverse")))

    assert model.contributions(model.encode([{"amount": 8}]))[0, 1] == -6


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (payments_files(), "how many training rows"),
        (payments_files() | {"trees/t00_000_aux.bin": b"short"}, "does not describe its tree"),
        (payments_files() | {"trees/t00_000_aux.bin": struct.pack("<i4xff16xii", 0, -1, 1, 1, 2)}, "negative"),
        (linear_files(mean_imputation="false"), "means of its inputs"),
    ],
)
def test_a_model_that_cannot_be_explained_says_why_and_still_scores(files, why):
    model = read_model("model.zip", zipped(files))
    rows = [{"amount": 5, "channel": "web"}]

    with pytest.raises(Unexplained, match=why):
        model.contributions(model.encode(rows))
    assert model.predict(rows)["predict"] != [None]
