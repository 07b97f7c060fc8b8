"""Scores and Shapley values beside genmodel's: same models and rows, one thread each, the fastest of several passes."""

import time
import timeit
from collections import deque
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks import verdict
from benchmarks.genmodel import score_with_genmodel
from orchestrator.learning.columns import Column
from orchestrator.mojo import read_model
from workers.training.algorithms import make_estimator
from workers.training.cluster import running_cluster
from workers.training.dataset import Dataset
from workers.training.fitting import fit

ROWS, INPUTS, PASSES = 40_000, 15, 7
SPEEDUPS_MIN, DIFFERENCE_MAX = {"gbm": 5, "drf": 3, "isolation-forest": 2}, 1e-9
EXPLAINING_SPEEDUP_MIN = 5
# How many rows to explain. genmodel has no contributions for an isolation forest.
EXPLAINED_ROWS = {"gbm": 500, "drf": 20}
# The algorithm, its parameters, and how many of the inputs are categories.
MODELS: dict[str, tuple[str, dict[str, object], int]] = {
    "GBM 100x6": ("gbm", {"ntrees": 100, "max_depth": 6}, 0),
    "GBM 100x6, categories": ("gbm", {"ntrees": 100, "max_depth": 6}, 3),
    "DRF 50x20": ("drf", {"ntrees": 50, "max_depth": 20}, 0),
    "isolation forest 100x8": ("isolation-forest", {"ntrees": 100}, 0),
}


def simulated(seed: int, categories: int, labelled: bool) -> Dataset:
    """Skewed numbers with a few gaps, and a rare class that depends on some of them."""
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=(INPUTS, ROWS))
    values[:categories] = rng.integers(60, size=(categories, ROWS))
    risk = np.sin(values[0]) + np.log(values[4] * values[5]) + (values[6] > values[7]) + rng.normal(size=ROWS)
    values[rng.random(values.shape) < 0.01] = np.nan
    levels = tuple(f"level {number}" for number in range(60))
    inputs = [Column(f"x{at}", column, levels if at < categories else None) for at, column in enumerate(values)]
    target = Column("fraud", (risk > np.quantile(risk, 0.97)).astype(np.float64), ("0", "1"))
    rows = np.arange(ROWS)
    return Dataset(inputs, target if labelled else None, rows[ROWS // 5 :], rows[: ROWS // 5], {}, 0)


def fastest_s(run: Callable[[], object]) -> float:
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=PASSES))


def compare(name: str, mojo: bytes, categories: int) -> None:
    model = read_model(name, mojo)
    matrix = np.column_stack([column.values for column in simulated(2, categories, labelled=False).inputs])
    theirs, theirs_s = score_with_genmodel(mojo, matrix, PASSES)
    ours, ours_s = model.predict_matrix(matrix), fastest_s(lambda: model.predict_matrix(matrix))
    difference = np.abs(ours[model.columns[-1]] - theirs[:, -1]).max()
    target = SPEEDUPS_MIN[model.algorithm]
    met = theirs_s / ours_s >= target and difference <= DIFFERENCE_MAX
    print(
        f"{name}: {ours_s / ROWS * 1e6:.2f} µs a row, genmodel {theirs_s / ROWS * 1e6:.2f}; "
        f"{theirs_s / ours_s:.1f} times as fast (target {target}), "
        f"largest difference {difference:.0e} (target {DIFFERENCE_MAX:.0e}): {verdict(met)}"
    )
    compare_single_rows(name, mojo, matrix)
    if model.algorithm in EXPLAINED_ROWS:
        compare_contributions(name, mojo, matrix[: EXPLAINED_ROWS[model.algorithm]])


def compare_single_rows(name: str, mojo: bytes, matrix: NDArray[np.float64]) -> None:
    """Both sides get a ready mapping from names to floats and levels."""
    model = read_model(name, mojo)

    def named(values: list[float]) -> dict[str, object]:
        given = [(key, value) for key, value in zip(model.inputs, values, strict=True) if value == value]
        return {key: model.levels[key].names[int(value)] if key in model.levels else value for key, value in given}

    rows = list(map(named, matrix.tolist()))
    theirs, theirs_s = score_with_genmodel(mojo, matrix, PASSES, way="easy")
    ours_s = fastest_s(lambda: deque((model.predict([row]) for row in rows), maxlen=0))
    difference = np.abs([model.predict([row])[model.columns[-1]][0] for row in rows] - theirs[:, -1]).max()
    met = ours_s <= theirs_s and difference <= DIFFERENCE_MAX
    print(
        f"{name}, one row: {ours_s / ROWS * 1e6:.2f} µs, EasyPredictModelWrapper {theirs_s / ROWS * 1e6:.2f}; "
        f"{theirs_s / ours_s:.2f} times as fast (target 1): {verdict(met)}"
    )


def compare_contributions(name: str, mojo: bytes, matrix: NDArray[np.float64]) -> None:
    """One row at a time on both sides, as flagged rows are rare and seldom come together."""
    model, rows = read_model(name, mojo), len(matrix)
    _, theirs_s = score_with_genmodel(mojo, matrix, PASSES, way="explain")
    ours_s = fastest_s(lambda: [model.contributions(row) for row in matrix[:, None]])
    sums = model.contributions(matrix).sum(axis=1)
    scores = sums if model.algorithm == "drf" else 1 / (1 + np.exp(-sums))
    difference = np.abs(scores - model.predict_matrix(matrix)["p1"]).max()
    met = theirs_s / ours_s >= EXPLAINING_SPEEDUP_MIN and difference <= DIFFERENCE_MAX
    print(
        f"{name}, Shapley values: {ours_s / rows * 1e6:,.0f} µs a row, genmodel {theirs_s / rows * 1e6:,.0f}; "
        f"{theirs_s / ours_s:.1f} times as fast (target {EXPLAINING_SPEEDUP_MIN}), "
        f"their sum within {difference:.0e} of the score (target {DIFFERENCE_MAX:.0e}): {verdict(met)}"
    )


def main() -> None:
    mojos = {}
    with running_cluster(), TemporaryDirectory() as folder:
        for name, (algorithm, parameters, categories) in MODELS.items():
            dataset = simulated(1, categories, labelled=algorithm != "isolation-forest")
            fit(estimator := make_estimator(algorithm, parameters, dataset, seed=1), dataset)
            # Whole, as genmodel explains a forest only with the training details that `fit` leaves out.
            mojos[name] = Path(estimator.download_mojo(folder)).read_bytes()
    for name, (_, _, categories) in MODELS.items():
        compare(name, mojos[name], categories)


if __name__ == "__main__":
    main()
