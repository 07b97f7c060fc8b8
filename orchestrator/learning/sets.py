"""Training sets: labelled events, each with its features as they stood when it was logged."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bpmn.errors import Rejection
from orchestrator.events.stored import CHUNK
from orchestrator.learning.columns import Column, Floats, Gathering, Rows, cells_of
from orchestrator.learning.labels import Labelled, Period, Progress, labelled, silently
from orchestrator.learning.parts import parts_for, recompute_in_parts
from orchestrator.learning.recipes import Recipe
from orchestrator.learning.recomputing import Block
from orchestrator.scoring.records import served_features

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model


@dataclass(frozen=True, eq=False)
class TrainingSet:
    events: Labelled
    columns: list[Column]

    def taken(self, rows: Rows) -> "TrainingSet":
        return TrainingSet(self.events.taken(rows), [column.taken(rows) for column in self.columns])

    def matrix_for(self, model: "Model") -> Floats:
        columns = {column.name: column for column in self.columns}
        if absent := [name for name in model.inputs if name not in columns]:
            raise Rejection(f"the features do not supply these inputs of the model: {', '.join(absent)}")
        return np.column_stack([encoded(columns[name], model) for name in model.inputs])

    def scored_by(self, model: "Model") -> Floats:
        if model.score_column is None:
            raise Rejection("the model has more than two classes, and so no one score")
        return np.asarray(model.predict_matrix(self.matrix_for(model))[model.score_column], dtype=np.float64)


def encoded(column: Column, model: "Model") -> Floats:
    levels = model.levels.get(column.name)
    if levels is None and column.levels:
        raise Rejection(f"the model's input {column.name} takes a number, but the feature is text")
    if levels is None:
        return column.values
    return column.recoded(levels.encode(column.levels)) if column.levels else levels.encode(column.values.tolist())


def training_set(recipe: Recipe, period: Period, *, served: bool = False, progress: Progress = silently) -> TrainingSet:
    events = labelled(recipe.features.of, recipe.types, period, recipe.maturity, progress)
    return with_features(recipe, events, served=served, progress=progress)


def with_features(
    recipe: Recipe, events: Labelled, *, served: bool = False, progress: Progress = silently
) -> TrainingSet:
    """`served` takes the features that decisions were made on, and leaves out the events that had none."""
    if served:
        blocks = served_blocks(recipe, events)
    else:
        blocks = recompute_in_parts(recipe, events.positions, events.times_us, parts_for(len(events)))
    gathering, done, failure = Gathering(recipe.features.names, len(events)), 0, ""
    for block in blocks:
        gathering.put(block.rows, block.columns)
        done += len(block.rows) + len(block.failures)
        failure = failure or next(iter(block.failures), "")
        progress("Reading features" if served else "Computing features", done / len(events))
    reason = "with no features served" if served else f"whose features failed ({failure})" if failure else "erased"
    return TrainingSet(events.without(~gathering.is_filled, reason), gathering.columns())


def served_blocks(recipe: Recipe, events: Labelled) -> Iterator[Block]:
    """A feature that was added since is missing."""
    for start in range(0, len(events), CHUNK):
        positions = events.positions[start : start + CHUNK].tolist()
        served = served_features(recipe.model, positions)
        found = {row: served[position] for row, position in enumerate(positions, start) if position in served}
        yield Block(np.fromiter(found, np.intp), cells_of(recipe.features.names, list(found.values())), [])
