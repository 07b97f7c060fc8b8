"""Why a model gave a score: its strongest inputs, in words and figures that a case handler can read."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Context, Decimal
from functools import lru_cache
from math import isfinite
from typing import TYPE_CHECKING

from bpmn.feel import Value, Variables
from orchestrator import catalog, clock, events
from orchestrator.catalog.lookup import Catalog
from orchestrator.catalog.models import Kind
from orchestrator.processes.instances import variables_of
from orchestrator.processes.models import Instance

if TYPE_CHECKING:
    from orchestrator.mojo.model import Model

REASONS_MAX = 5
# What is usual is read from the features of a process's latest instances, without the outer twentieth at each end.
SAMPLE_SIZE, SAMPLE_SIZE_MIN, TAIL = 400, 30, 0.05
SAMPLE_KEPT_FOR = timedelta(minutes=15)
# Reasons are copied into cases and their history, so they keep no more digits than a person reads.
rounded = Context(prec=10).create_decimal

Ranges = Mapping[str, list[Value]]


def strongest(model: "Model", rows: Sequence[Variables], labels: Mapping[str, str], usual: Ranges) -> list[list[Value]]:
    """For each row its reasons, whether they raised the score or lowered it."""

    def reasons(row: Variables, contributions: list[float]) -> list[Value]:
        moved = [(name, by) for name, by in zip(model.inputs, contributions, strict=False) if by and isfinite(by)]
        return [
            {
                "feature": name,
                "label": labels.get(name, name),
                "value": _short(row.get(name)),
                "contribution": Decimal(f"{by:.4g}"),
                "usual": None if name in model.levels else usual.get(name),
            }
            for name, by in sorted(moved, key=lambda pair: -abs(pair[1]))[:REASONS_MAX]
        ]

    return list(map(reasons, rows, model.contributions(model.encode(rows)).tolist()))


def labels_for(features: Variables, revision: int) -> dict[str, str]:
    """From the feature set that was live then and has most of these names."""
    rule_files = map(events.rules_of, catalog.in_deployment(revision, Kind.RULES))
    labels = (feature_set.labels for rules in rule_files for feature_set in rules.feature_sets.values())
    return max(labels, key=lambda names: len(names.keys() & features.keys()), default={})


def usual_ranges(deployed: Catalog, process: str) -> Ranges:
    """For each numeric feature that the process has lately seen often enough, its low and high end."""
    known, now = _known_in(deployed), clock.now()
    if process in known and now - known[process][0] < SAMPLE_KEPT_FOR:
        return known[process][1]
    latest = Instance.objects.filter(process=process, root=None).order_by("-id")[:SAMPLE_SIZE]
    sample = [found for instance in latest if isinstance(found := variables_of(instance).get("features"), dict)]
    ranges = {}
    for name in {name for features in sample for name in features}:
        values = sorted(features[name] for features in sample if type(features.get(name)) in (int, Decimal))
        if len(values) >= SAMPLE_SIZE_MIN:
            outer = int(len(values) * TAIL)
            ranges[name] = [_short(values[outer]), _short(values[-1 - outer])]
    # A small sample is cheap to read again, and will soon be outdated.
    if len(sample) >= SAMPLE_SIZE / 2:
        known[process] = now, ranges
    return ranges


@lru_cache(maxsize=2)
def _known_in(deployed: Catalog) -> dict[str, tuple[datetime, Ranges]]:
    """A deployment may change what a feature means, so each revision starts afresh."""
    return {}


def _short(value: Value) -> Value:
    return rounded(value) if isinstance(value, Decimal) else value
