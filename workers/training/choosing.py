"""Fitting a training set with one algorithm, or with the best of several."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from orchestrator.learning.columns import Column, Rows
from orchestrator.learning.metrics import average_precision
from orchestrator.learning.sets import TrainingSet
from orchestrator.learning.splitting import VALIDATION_ROWS_MIN, check_classes
from orchestrator.mojo import read_model
from orchestrator.mojo.model import Model
from orchestrator.rules.training import Training
from workers.training.algorithms import CANDIDATES, make_estimator
from workers.training.dataset import Dataset
from workers.training.fitting import fit, importances

# No feature can have this name.
TARGET = "(label)"
SEARCH_SHARE = 0.25


@dataclass(frozen=True)
class Choice:
    algorithm: str
    parameters: dict[str, object]

    def __str__(self) -> str:
        said = (f"{name}={value}" for name, value in self.parameters.items() if not isinstance(value, dict))
        return " ".join((self.algorithm, *said))


@dataclass(frozen=True)
class Fitted:
    mojo: bytes
    model: Model
    importances: dict[str, float]


def dataset_of(examples: TrainingSet, inputs: list[Column], earlier: Rows, later: Rows) -> Dataset:
    events = examples.events
    target = Column(TARGET, events.outcomes.astype(np.float64), ("0", "1"))
    return Dataset(inputs, target, earlier, later, {}, weights=None if (events.weights == 1).all() else events.weights)


def choices_for(training: Training, inputs: list[Column]) -> Iterator[Choice]:
    """In a search, the solution's parameters make one more GBM."""
    directions = dict.fromkeys(training.rising, 1) | dict.fromkeys(training.falling, -1)
    monotone = {column.name: directions[column.name] for column in inputs if column.name in directions}
    candidates = [(str(training.algorithm), training.parameters)]
    if training.algorithm == "search":
        candidates = [("gbm", training.parameters), *CANDIDATES] if training.parameters else [*CANDIDATES]
    for algorithm, parameters in candidates:
        constraints = {"monotone_constraints": monotone} if monotone and algorithm == "gbm" else {}
        yield Choice(algorithm, constraints | parameters)


def fit_choice(choice: Choice, dataset: Dataset, seed: int, scratch: Path, progress: Callable[[float], None]) -> Fitted:
    estimator = make_estimator(choice.algorithm, choice.parameters, dataset, seed)
    mojo, _ = fit(estimator, dataset, scratch, progress)
    return Fitted(mojo, read_model("the new model", mojo), importances(estimator))


def for_search(examples: TrainingSet, dataset: Dataset) -> Dataset:
    """The winner is picked on the end of the training period. Picked on the validation rows, it would be flattered."""
    rows = dataset.training_rows
    times_us = examples.events.times_us[rows]
    is_later = times_us >= np.quantile(times_us, 1 - SEARCH_SHARE)
    for side, place in ((~is_later, "the first three quarters"), (is_later, "the last quarter")):
        place = f"a search splits the training period, and {place} of it"
        check_classes(examples.events.taken(rows[side]), VALIDATION_ROWS_MIN, place, " Choose one algorithm.")
    return replace(dataset, training_rows=rows[~is_later], held_out_rows=rows[is_later])


def held_out_precision(model: Model, examples: TrainingSet, dataset: Dataset) -> float:
    later = examples.taken(dataset.held_out_rows)
    return average_precision(later.events.outcomes, later.scored_by(model), later.events.weights)
