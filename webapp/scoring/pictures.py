"""A version's figures, as charts and as the stops of the threshold slider."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypedDict

from orchestrator.rollout.drift import Drift
from orchestrator.rollout.figures import Figures, Threshold
from webapp.charts.axes import Axis, percentage, plain
from webapp.charts.lines import Lines, Series
from webapp.pages.formats import NOTHING
from webapp.scoring.templatetags.scoring_words import percent

RECALL = Axis("Recall: share of known fraud caught", 0, 1, percentage)
PRECISION = Axis("Precision", 0, 1, percentage)


class Stop(TypedDict):
    """One position of the slider. Its texts are written here, so that the script only swaps them."""

    threshold: str
    sides: list[list[str]]
    places: list[float]
    """Of the markers on the two charts."""


@dataclass(frozen=True)
class Curves:
    """The version's own figures, and then the live one's if they are compared."""

    sides: Sequence[tuple[str, Figures]]
    chosen: float

    @property
    def thresholds(self) -> list[Threshold]:
        return self.sides[0][1].thresholds

    @property
    def shown(self) -> range:
        """All of a share. Of any other number, only the stretch in which there are scores."""
        if self.thresholds[0].threshold == 0:
            return range(len(self.thresholds))
        used = [at for at, each in enumerate(self.thresholds) if each.scores] or [0]
        return range(used[0], min(used[-1] + 2, len(self.thresholds)))

    @property
    def stop(self) -> int:
        """The slider's, counted from its left end."""
        return min(self.shown, key=lambda at: abs(self.thresholds[at].threshold - self.chosen)) - self.shown.start

    @property
    def stops(self) -> list[Stop]:
        across = self.distribution.across
        return [
            {
                "threshold": f"{self.thresholds[at].threshold:.12g}",
                "sides": [reading(figures, figures.thresholds[at]) for _, figures in self.sides],
                "places": [100 * (self.thresholds[at].recall or 0), across.place(self.thresholds[at].threshold)],
            }
            for at in self.shown
        ]

    @property
    def precision_recall(self) -> Lines:
        def series(name: str, figures: Figures) -> Series:
            # At one recall, the highest threshold is the most precise.
            best = {each.recall: each.precision for each in figures.thresholds if each.recall and each.precision}
            return Series(name, sorted(best.items()))

        marker = self.thresholds[self.shown[self.stop]].recall or 0
        return Lines("Precision by recall", [series(*side) for side in self.sides], RECALL, PRECISION, [(marker, "")])

    @property
    def distribution(self) -> Lines:
        def series(name: str, figures: Figures) -> Series:
            # The thin bins at both ends of a share would look like dips.
            counts: dict[float, float] = {}
            for each in (figures.thresholds[at] for at in self.shown):
                edge = round(each.threshold * 1000) // 20 / 50 if is_share else each.threshold
                counts[edge] = counts.get(edge, 0) + each.scores
            return Series(name, [*counts.items(), *([(1, counts[0.98])] if is_share else [])], steps=True)

        is_share, marker = self.thresholds[0].threshold == 0, self.thresholds[self.shown[self.stop]].threshold
        lines = [series(*side) for side in self.sides]
        up = Axis("Scores, on a logarithmic scale", low=0.5, logarithmic=True, written=whole)
        return Lines("How the scores are spread", lines, Axis("Score"), up, [(marker, "")])


def whole(count: float) -> str:
    return f"{count:,.0f}"


def reading(figures: Figures, at: Threshold) -> list[str]:
    """Cases a day, precision, recall and amount caught."""
    amount = f"{at.amount_caught:,.0f} of {figures.fraud_amount:,.0f}" if figures.fraud_amount else NOTHING
    return [
        f"{at.cases_a_day:,.{0 if at.cases_a_day >= 100 else 1}f}",
        percent(at.precision),
        percent(at.recall),
        amount,
    ]


def validation_curve(curve: Sequence[dict[str, float]]) -> Lines:
    points = [(point["recall"], point["precision"]) for point in curve]
    return Lines("Precision by recall, on the validation period", [Series("Precision", points)], RECALL, PRECISION)


def bins_of(drift: Drift) -> list[tuple[str, float | None, float | None]]:
    """Each in words, with its share then and now. Those that are empty both times are left out."""
    if drift.bins is None:
        return []
    edges = [plain(float(f"{edge:.4g}")) for edge in drift.bins.edges]
    if drift.bins.levels:
        names = [*drift.bins.levels, "Others"]
    elif edges:
        # A value that fills a bin by itself has a second edge just above it.
        starts = [f"over {edge}" if before == edge else edge for before, edge in pairwise(["", *edges])]
        between = (
            low if low == high else f"{start} to {high}"
            for start, (low, high) in zip(starts, pairwise(edges), strict=False)
        )
        names = [f"under {edges[0]}", *between, starts[-1] if starts[-1] != edges[-1] else f"{edges[-1]} or more"]
    else:
        names = ["Any value"]

    def share(counts: list[int], at: int) -> float | None:
        total = sum(counts)
        return counts[at] / total if at < len(counts) and total else None

    rows = [(name, share(drift.expected, at), share(drift.found, at)) for at, name in enumerate([*names, "Missing"])]
    return [row for row in rows if row[1] or row[2]]
