"""Training a solution's model on the log's features and labels. Nothing here changes what is live."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace

from bpmn.errors import Rejection
from orchestrator import catalog
from orchestrator.catalog.models import ModelVersion
from orchestrator.learning.columns import Column
from orchestrator.learning.filling import full_from_us
from orchestrator.learning.labels import NEVER, Period, Progress, labelled, silently
from orchestrator.learning.leaks import leaks_in
from orchestrator.learning.metrics import curve, measure
from orchestrator.learning.recipes import Recipe
from orchestrator.learning.reports import Report, Stretch
from orchestrator.learning.sets import TrainingSet, with_features
from orchestrator.learning.splitting import check_sides, moment, split
from orchestrator.mojo.model import Model
from orchestrator.people.actors import Actor
from orchestrator.rules.training import Training
from orchestrator.scoring import versions
from orchestrator.scoring.cards import Card
from orchestrator.scoring.profiles import Profile, level_names, profile_of
from workers.training.algorithms import ALGORITHMS, make_estimator
from workers.training.choosing import (
    Choice,
    Fitted,
    choices_for,
    dataset_of,
    fit_choice,
    for_search,
    held_out_precision,
)
from workers.training.cluster import check_tools, cluster_at
from workers.training.dataset import uselessness

# Enough to tell deciles by.
PROFILE_ROWS_MIN = 500


@dataclass(frozen=True)
class Trained:
    mojo: bytes
    card: Card
    report: Report

    def register(self, model: str, by: Actor) -> ModelVersion:
        return versions.register(model, self.mojo, self.card, by, versions.Origin.TRAINED)


def train_on_log(
    recipe: Recipe,
    period: Period,
    *,
    served: bool = False,
    seed: int = 1,
    cluster: str | None = None,
    progress: Progress = silently,
) -> Trained:
    """`progress` is told the share of the whole. Whatever can be refused is, before H2O starts."""

    def between(low: float, high: float) -> Progress:
        return lambda stage, share: progress(stage, low + (high - low) * share)

    check_tools(cluster)
    events = labelled(recipe.features.of, recipe.types, period, recipe.maturity, between(0, 0.1))
    events, start_us = split(events, recipe.training, seed)
    examples = with_features(recipe, events, served=served, progress=between(0.1, 0.5))
    check_sides(examples.events, start_us)
    is_later = examples.events.times_us >= start_us
    earlier, later = examples.taken(np.flatnonzero(~is_later)), examples.taken(np.flatnonzero(is_later))
    notes = list(notes_on(examples))
    names = usable_inputs(earlier, recipe.training, notes)
    inputs = [column for column in examples.columns if column.name in names]
    dataset = dataset_of(examples, inputs, np.flatnonzero(~is_later), np.flatnonzero(is_later))
    choices = list(choices_for(recipe.training, inputs))
    for choice in choices:
        make_estimator(choice.algorithm, choice.parameters, dataset, seed)
    trial = for_search(examples, dataset) if len(choices) > 1 else None

    def reporting(stage: str, done: int) -> Callable[[float], None]:
        return lambda share: between(0.55, 0.95)(stage, (done + share) / (len(choices) + bool(trial)))

    progress("Starting H2O", 0.5)
    with cluster_at(cluster) as scratch:
        best, precisions = choices[0], []
        if trial:
            for done, choice in enumerate(choices):
                tried = fit_choice(choice, trial, seed, scratch, reporting(f"Trying {choice}", done))
                precisions.append(held_out_precision(tried.model, examples, trial))
                notes.append(f"Tried {choice}: average precision {precisions[-1]:.3f} late in the training period.")
            best = choices[int(np.argmax(precisions))]
        fitted = fit_choice(best, dataset, seed, scratch, reporting(f"Training {best.algorithm}", len(precisions)))
    progress("Validating", 0.95)
    settings = parameters_of(best, recipe.training) | {"seed": seed, "served_features": served}
    return judged(fitted, recipe, earlier, later, settings, notes)


def notes_on(examples: TrainingSet) -> Iterator[str]:
    events = examples.events
    if assumed := int((events.known_us == NEVER).sum()):
        yield f"Took {assumed:,} mature events with no label to be honest."
    for reason, count in events.left_out.items():
        yield f"Left out {count:,} events {reason}."


def usable_inputs(earlier: TrainingSet, training: Training, notes: list[str]) -> set[str]:
    columns: list[Column] = []
    for column in earlier.columns:
        if column.name in training.ignore:
            continue
        if reason := uselessness(column):
            notes.append(f"Left out the feature {column.name}, which {reason}.")
        else:
            columns.append(column)
    if not columns:
        raise Rejection("no feature is left to learn from: each is ignored, or never varies")
    doubted = (column for column in columns if column.name not in training.trust)
    if leaks := list(leaks_in(doubted, earlier.events.outcomes)):
        remedy = "Mend the feature or `ignore` it; `trust` it if it really is known before the outcome"
        raise Rejection(f"the feature {'; '.join(map(str, leaks))}. {remedy}")
    return {column.name for column in columns}


def parameters_of(choice: Choice, training: Training) -> dict[str, Any]:
    algorithm = ALGORITHMS[choice.algorithm]
    labels = {"features": training.features, "unlabelled": training.unlabelled, "maturity": training.maturity}
    parameters = {**algorithm.defaults, **algorithm.class_defaults, **choice.parameters}
    return {"algorithm": choice.algorithm, **parameters, **to_builtins(labels)}


def judged(
    fitted: Fitted,
    recipe: Recipe,
    earlier: TrainingSet,
    later: TrainingSet,
    parameters: dict[str, Any],
    notes: list[str],
) -> Trained:
    """By our own scorer, so the figures are those of the model as it will run."""
    model, truth, weights = fitted.model, later.events.outcomes, later.events.weights
    scores = later.scored_by(model)
    metrics = measure(truth, scores, weights)
    if live := versions.live_version(recipe.model):
        try:
            its_own = measure(truth, later.scored_by(catalog.model_of(live)), weights)
            metrics |= {f"live_{name}": value for name, value in its_own.items()}
        except Rejection as rejection:
            notes.append(f"The live version, {live.name}, cannot be compared: {rejection}.")
    report = Report(
        algorithm=model.algorithm,
        inputs=model.inputs,
        training=Stretch.of(earlier.events),
        validation=Stretch.of(later.events),
        labels_known_by=moment(later.events.known_by_us),
        metrics=metrics,
        live_version=live.name if live else None,
        curve=curve(truth, scores, weights),
        notes=notes,
    )
    compared = f" The live metrics are those of {live.name} on them." if live and "live_auc" in metrics else ""
    card = Card(
        data_from=report.training.first,
        data_until=report.training.last,
        rows=report.training.rows,
        parameters=parameters,
        metrics=metrics,
        importances=fitted.importances,
        inputs=settled_profiles(model, earlier, full_from_us(recipe.features)),
        scores=profile_of(scores[later.events.as_in_traffic()]),
        note=" ".join((f"Validated on {report.validation}.{compared}", *notes)),
    )
    return Trained(fitted.mojo, card, report)


def settled_profiles(model: Model, examples: TrainingSet, full_us: dict[str, int]) -> dict[str, Profile]:
    """Over the rows whose windows were full, where there are enough. A log's first weeks never come again."""
    rows, profiles = examples.events.as_in_traffic(), {}
    times_us = examples.events.times_us[rows]
    for name, column in zip(model.inputs, examples.matrix_for(model).T, strict=True):
        is_full = times_us >= full_us[name]
        profile = profile_of(
            column[rows[is_full] if is_full.sum() >= PROFILE_ROWS_MIN else rows], level_names(model, name)
        )
        # None missing would say that the model never learnt to do without it.
        profiles[name] = replace(profile, missing=profile.missing or int(np.isnan(column).any()))
    return profiles
