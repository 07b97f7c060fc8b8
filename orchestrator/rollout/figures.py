"""How a version scores, read from the roll-ups. Days are those of the events, in UTC."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
from django.db.models import Q, QuerySet

from bpmn.errors import Rejection
from orchestrator import catalog
from orchestrator.catalog.models import ModelVersion
from orchestrator.learning.labels import newest_label_us
from orchestrator.mojo.archive import Floats
from orchestrator.rollout import histograms, labels
from orchestrator.rollout.histograms import Cell
from orchestrator.rollout.models import ScoreTally, Watch
from orchestrator.rules.times import DAY_US, MICROSECOND
from orchestrator.rules.training import MATURITY
from orchestrator.scoring.cards import card_of
from orchestrator.scoring.models import Score
from orchestrator.scoring.records import features_of

EPOCH = date(1970, 1, 1)
# The rows behind a figure are looked for among this many of the newest scores.
SCORES_SEARCHED = 200_000


@dataclass(frozen=True)
class Days:
    """Both ends are included, and either may be open."""

    first: date | None = None
    last: date | None = None


ALWAYS = Days()


@dataclass(frozen=True)
class Threshold:
    """One bin of the histogram, and what flagging every score from its beginning would do."""

    threshold: float
    scores: int
    """In this bin alone."""
    cases: int
    cases_a_day: float
    precision: float | None
    recall: float | None
    amount_caught: float


@dataclass(frozen=True)
class Figures:
    version: ModelVersion
    scored: int
    decided: int
    """Of those. The others were scored in the shadow."""
    period: Days
    days: float
    """The time that they span, and at least 1."""
    labelled: int
    positives: int
    fraud_amount: float
    average_precision: float | None
    thresholds: list[Threshold]
    """The lowest first: the histogram, the precision-recall curve and the slider's table."""


@dataclass(frozen=True)
class Failures:
    """Of a version as a shadow."""

    failed: int
    skipped: int
    error: str
    at: datetime | None


@dataclass(frozen=True)
class Comparison:
    """Over the events that both scored."""

    live: Figures
    candidate: Figures
    mean_difference: float | None
    flagged_by_both: list[int]
    """For each threshold; empty if their scores are on different scales."""
    failures: Failures


def figures_of(version: ModelVersion, days: Days = ALWAYS) -> Figures:
    return _figures(version, list(tallies_of(version, days).defer("counts", "missing")))


def compare(live: ModelVersion, candidate: ModelVersion, days: Days = ALWAYS) -> Comparison:
    ours, theirs = (
        list(tallies_of(one, days).filter(rival=other.id).defer("counts", "missing"))
        for one, other in ((live, candidate), (candidate, live))
    )
    edges, rows = _edges(live), sum(tally.rows for tally in ours)
    both = _from_each_up(_cells(ours, edges)[:, Cell.SHARED].sum(0)) if edges is _edges(candidate) else ()
    return Comparison(
        live=_figures(live, ours),
        candidate=_figures(candidate, theirs),
        mean_difference=sum(tally.difference for tally in ours) / rows if rows else None,
        flagged_by_both=[int(count) for count in both],
        failures=failures_of(candidate, days),
    )


def failures_of(version: ModelVersion, days: Days = ALWAYS) -> Failures:
    counts = list(tallies_of(version, days).values_list("failed", "skipped"))
    watch = Watch.objects.filter(version=version).defer("bins").first() or Watch()
    return Failures(sum(row[0] for row in counts), sum(row[1] for row in counts), watch.error, watch.failed_at)


def importances_of(version: ModelVersion) -> dict[str, float]:
    """Shares, the largest first. Where the card has none: the mean size of the contributions to recent scores."""
    shares = card_of(version).importances or _measured_importances(version)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def latest_scores(version: ModelVersion, least: float | None = None, limit: int = 100) -> list[Score]:
    """The rows behind a figure, the newest first. Where it was the shadow, its own score is `shadow_score`."""
    ids = Score.objects.order_by("-id").values_list("id", flat=True)
    oldest = next(iter(ids[SCORES_SEARCHED : SCORES_SEARCHED + 1]), 0)
    sides = []
    for role, column in (("version", "score"), ("shadow", "shadow_score")):
        wanted = {role: version, f"{column}__isnull": False, f"{column}__gte": least}
        sides.append(Q(**{lookup: value for lookup, value in wanted.items() if value is not None}))
    return list(Score.objects.filter(sides[0] | sides[1], id__gt=oldest).order_by("-id")[:limit])


def tallies_of(version: ModelVersion, days: Days) -> QuerySet[ScoreTally]:
    ends = {"day__gte": days.first, "day__lte": days.last}
    return ScoreTally.objects.filter(version=version, **{at: (end - EPOCH).days for at, end in ends.items() if end})


def date_of(day: int) -> date:
    return EPOCH + timedelta(day)


def _figures(version: ModelVersion, tallies: Sequence[ScoreTally]) -> Figures:
    tallies = [tally for tally in tallies if tally.rows]
    edges, day_of = _edges(version), np.array([tally.day for tally in tallies], int)
    cells = _cells(tallies, edges)
    # As in training: once a day's labels have had time to come, an event with none is honest, and none needs a weight.
    mature_us = (newest_label_us(labels.label_types()) or 0) - MATURITY // MICROSECOND
    labelled_days = day_of[cells[:, Cell.LABELLED].sum(1) > 0]
    is_mature = ((day_of + 1) * DAY_US <= mature_us) & np.isin(day_of, labelled_days)
    judged = cells[is_mature].sum(0)[[Cell.SCORES, Cell.POSITIVES, Cell.AMOUNT]]
    # Corrected labels leave rounding dust.
    judged = (judged + cells[~is_mature].sum(0)[Cell.WEIGHTED_LABELLED :]).round(6)
    flagged, caught, amount = map(_from_each_up, judged)
    total, days = cells.sum(0), _span_days(tallies)
    cases = _from_each_up(total[Cell.SCORES])
    precision = np.divide(caught, flagged, out=np.zeros(len(edges)), where=flagged > 0)
    return Figures(
        version=version,
        scored=sum(tally.rows for tally in tallies),
        decided=sum(tally.decided for tally in tallies),
        period=Days(date_of(int(day_of.min())), date_of(int(day_of.max()))) if tallies else ALWAYS,
        days=days,
        labelled=int(total[Cell.LABELLED].sum()),
        positives=int(total[Cell.POSITIVES].sum()),
        fraud_amount=float(amount[0]),
        average_precision=float(judged[1] @ precision / caught[0]) if caught[0] else None,
        thresholds=[
            Threshold(
                threshold=float(edge),
                scores=int(total[Cell.SCORES, at]),
                cases=int(cases[at]),
                cases_a_day=float(cases[at] / days),
                precision=float(precision[at]) if flagged[at] else None,
                recall=float(caught[at] / caught[0]) if caught[0] else None,
                amount_caught=float(amount[at]),
            )
            for at, edge in enumerate(edges)
        ],
    )


def _span_days(tallies: Sequence[ScoreTally]) -> float:
    """Days with no score are left out, and so are the hours before the first score and after the last."""
    if not tallies:
        return 1
    first_us, last_us = min(tally.first_us or 0 for tally in tallies), max(tally.last_us or 0 for tally in tallies)
    return max(1, len({tally.day for tally in tallies}) - 1 + (last_us % DAY_US - first_us % DAY_US) / DAY_US)


def _edges(version: ModelVersion) -> Floats:
    return histograms.edges_of(catalog.model_of(version))


def _cells(tallies: Sequence[ScoreTally], edges: Floats) -> Floats:
    cells = [histograms.cells_in(bytes(tally.cells), edges) for tally in tallies]
    return np.array(cells).reshape(len(tallies), len(Cell), len(edges))


def _from_each_up(by_bin: Floats) -> Floats:
    return np.cumsum(by_bin[::-1])[::-1]


def _measured_importances(version: ModelVersion) -> dict[str, float]:
    model, scores = catalog.model_of(version), latest_scores(version)
    try:
        sizes = np.nansum(np.abs(model.contributions(model.encode(features_of(scores))))[:, :-1], axis=0)
    except Rejection:
        return {}
    return dict(zip(model.inputs, (sizes / sizes.sum()).tolist(), strict=True)) if sizes.sum() else {}
