"""Adding scores and labels to the roll-ups. Call these under the lock of `Counting`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np
from django.db.models import Q, Sum
from msgspec import convert, to_builtins
from numpy.typing import NDArray

from bpmn.errors import Rejection
from orchestrator import catalog, clock
from orchestrator.catalog.models import ModelVersion
from orchestrator.learning.filling import full_from_us
from orchestrator.learning.recipes import deployed_recipe
from orchestrator.mojo.archive import Floats
from orchestrator.processes.writes import storable
from orchestrator.rollout import histograms, shadows
from orchestrator.rollout.models import ScoreTally, Watch
from orchestrator.rules.times import BEGINNING_US, DAY_US
from orchestrator.scoring.cards import card_of
from orchestrator.scoring.models import Score
from orchestrator.scoring.profiles import Profile, counts_in, level_names, profile_of

# Among the inputs, as its drift is found in the same way.
SCORE = "(score)"
# A version with no training profile takes its bins from this many scores, once its windows are full.
ROWS_FOR_BINS = 500

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Batch:
    """Scores, by column. Null is NaN, and no shadow is 0."""

    id: NDArray[np.int64]
    time_us: NDArray[np.int64]
    version: NDArray[np.int64]
    shadow: NDArray[np.int64]
    score: Floats
    shadow_score: Floats
    amount: Floats
    label: Floats
    weight: Floats

    COLUMNS = "id, time_us, version_id, coalesce(shadow_id, 0), score, shadow_score, amount, label, weight"

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> Self:
        """From rows that begin with `COLUMNS`."""
        columns = list(zip(*rows, strict=True))[: len(fields(cls))]
        arrays: list[Any] = [np.array(column, np.int64 if at < 4 else float) for at, column in enumerate(columns)]
        return cls(*arrays)

    def sides(self) -> Iterator["Side"]:
        """The rows of each version that decided, and then of each shadow."""
        paired = ~np.isnan(self.score) & ~np.isnan(self.shadow_score)
        for versions, rivals, own, other, decides in (
            (self.version, self.shadow, self.score, self.shadow_score, True),
            (self.shadow, self.version, self.shadow_score, self.score, False),
        ):
            for version in ModelVersion.objects.filter(id__in=set(versions.tolist()) - {0}):
                at = np.flatnonzero(versions == version.id)
                yield Side(version, decides, at, (rivals * paired)[at], own, other)


@dataclass(frozen=True)
class Side:
    version: ModelVersion
    decides: bool
    at: Places
    rivals: NDArray[np.int64]
    """For each of `at`."""
    scores: Floats
    rival_scores: Floats
    """These two are whole columns of the batch."""

    def tallies(self, batch: Batch) -> Iterator[tuple[ScoreTally, Places]]:
        """Each with its places among `at`. It is saved when the next is taken."""
        days = batch.time_us[self.at] // DAY_US
        for day, rival in sorted(set(zip(days.tolist(), self.rivals.tolist(), strict=True))):
            tally = ScoreTally.objects.get_or_create(version=self.version, day=day, rival=rival)[0]
            yield tally, np.flatnonzero((days == day) & (self.rivals == rival))
            tally.save()


def add_scores(batch: Batch, side: Side, run: shadows.Run) -> None:
    watch = Watch.objects.get_or_create(version=side.version)[0]
    if run.error and not side.decides:
        watch.error, watch.failed_at = storable(run.error[:500]), clock.now()
        watch.save(update_fields=["error", "failed_at"])
    model = None if run.matrix is None else catalog.model_of(side.version)
    bins = bins_of(side.version, watch, batch.time_us[side.at]) if model else {}
    for tally, among in side.tallies(batch):
        done = among[run.done[among]]
        if not side.decides:
            tally.skipped += (skipped := int(run.skipped[among].sum()))
            tally.failed += len(among) - len(done) - skipped
        at = side.at[among if side.decides else done]
        if not len(at) or model is None or run.matrix is None:
            continue
        tally.rows, tally.decided = tally.rows + len(at), tally.decided + len(at) * side.decides
        times = [int(batch.time_us[at].min()), int(batch.time_us[at].max()), tally.first_us, tally.last_us]
        tally.first_us, tally.last_us = (end(time for time in times if time is not None) for end in (min, max))
        scores, edges = side.scores[at], histograms.edges_of(model)
        tally.difference += float(np.nansum(np.abs(scores - side.rival_scores[at])))
        _add(tally, edges, histograms.of_scores(edges, scores, side.rival_scores[at]) + _labels(batch, side, at, edges))
        for name, values in (*zip(model.inputs, run.matrix[done].T, strict=True), (SCORE, scores)):
            tally.missing[name] = tally.missing.get(name, 0) + (missing := int(np.isnan(values).sum()))
            if name in bins and batch.time_us[at].min() >= bins[name][1]:
                counts = np.append(counts_in(bins[name][0], values, level_names(model, name)), missing)
                tally.counts[name] = (counts + tally.counts.get(name, 0)).tolist()


def change_labels(before: Batch, after: Batch) -> None:
    """Of the same scores."""
    for side in after.sides():
        if np.isnan(side.scores[side.at]).all():
            continue
        edges = histograms.edges_of(catalog.model_of(side.version))
        for tally, among in side.tallies(after):
            at = side.at[among]
            _add(tally, edges, _labels(after, side, at, edges) - _labels(before, side, at, edges))


def _labels(batch: Batch, side: Side, at: Places, edges: Floats) -> Floats:
    return histograms.of_labels(edges, side.scores[at], batch.label[at], batch.weight[at], batch.amount[at])


def _add(tally: ScoreTally, edges: Floats, cells: Floats) -> None:
    tally.cells = histograms.stored(histograms.cells_in(bytes(tally.cells), edges) + cells)


def trained_on(version: ModelVersion) -> dict[str, Profile]:
    card = card_of(version)
    return card.inputs | ({SCORE: card.scores} if card.scores else {})


def bins_of(version: ModelVersion, watch: Watch, times_us: NDArray[np.int64]) -> dict[str, tuple[Profile, int]]:
    """Each with the time from which scores count in it. `times_us` are those of the scores that are being added."""
    before = convert(watch.bins, dict[str, Profile])
    # Only a registered card can have profiles.
    bins = before | (trained_on(version) if version.card else {})
    if any(bins[name] != profile for name, profile in before.items()):
        ScoreTally.objects.filter(version=version).update(counts={})
    lacking = [name for name in (*catalog.model_of(version).inputs, SCORE) if name not in bins]
    ready = _ready_for_bins(version, lacking, times_us) if lacking else {}
    if ready:
        bins |= _profiles_so_far(version, ready)
    if bins != before:
        watch.bins = to_builtins(bins)
        watch.save(update_fields=["bins"])
    return {name: (profile, ready.get(name, BEGINNING_US)) for name, profile in bins.items()}


def _ready_for_bins(version: ModelVersion, names: Sequence[str], times_us: NDArray[np.int64]) -> dict[str, int]:
    """Those with enough scores since their windows were full, each with that time."""
    try:
        full_us = full_from_us(deployed_recipe(version.key).features)
    except Rejection:
        full_us = {}
    full_us[SCORE] = max(full_us.get(name, BEGINNING_US) for name in catalog.model_of(version).inputs)
    starts = {name: full_us.get(name, BEGINNING_US) for name in names}

    @cache
    def rows_from(start_us: int) -> int:
        earlier = ScoreTally.objects.filter(version=version, first_us__gte=start_us).aggregate(rows=Sum("rows"))
        return int((times_us >= start_us).sum()) + (earlier["rows"] or 0)

    return {name: start_us for name, start_us in starts.items() if rows_from(start_us) >= ROWS_FOR_BINS}


def _profiles_so_far(version: ModelVersion, starts: dict[str, int]) -> dict[str, Profile]:
    latest = Score.objects.filter(Q(version=version) | Q(shadow=version), counted=True).order_by("-id")
    columns = "names", "features", "time_us", "version", "score", "shadow_score"
    found = list(latest.values_list(*columns)[: 2 * ROWS_FOR_BINS])
    run = shadows.run(version, shadows.rows_in([row[:2] for row in found]), scoring=False)
    if run.matrix is None:
        return {}
    model, times_us = catalog.model_of(version), np.array([row[2] for row in found])
    scores = np.array([score if decider == version.id else shadow for *_, decider, score, shadow in found], float)
    values = dict(zip(model.inputs, run.matrix.T, strict=True)) | {SCORE: scores}
    kept = {name: values[name][run.done & (times_us >= start_us)] for name, start_us in starts.items()}
    return {name: profile_of(each, level_names(model, name)) for name, each in kept.items() if len(each)}
