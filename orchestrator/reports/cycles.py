"""How long the instances that completed in a period took, and which ways they went."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from django.db.models import F, QuerySet

from orchestrator.processes.models import Instance
from orchestrator.reports.models import Measure, Path, Trace
from orchestrator.reports.periods import ALWAYS, MILLISECOND, Period
from orchestrator.reports.tallies import Total, totals

PERCENTS = (50, 75, 90, 95, 99)
# Up to this many instances are read one by one.
EXACT_MAX = 20_000


@dataclass(frozen=True)
class CycleTimes:
    total: Total
    percentiles: dict[int, timedelta]
    """By percent, the shortest time that so many stayed within."""
    is_exact: bool
    """Else each percentile is within 2%."""


def cycle_times(versions: Collection[int], period: Period = ALWAYS) -> CycleTimes:
    bands = [total for _, total in sorted(totals(Measure.CYCLE, versions, period).items(), key=lambda b: int(b[0]))]
    total = sum(bands, Total())
    ranks = {percent: -(-total.count * percent // 100) for percent in PERCENTS} if bands else {}
    if total.count <= EXACT_MAX:
        times = sorted(_completed_in(versions, period).values_list("cycle_ms", flat=True))  # type: ignore[type-var]
        # Some are missing once retention has deleted them.
        if len(times) == total.count:
            return CycleTimes(total, {p: MILLISECOND * (times[rank - 1] or 0) for p, rank in ranks.items()}, True)
    up_to = list(accumulate(band.count for band in bands))
    return CycleTimes(total, {percent: bands[bisect_left(up_to, rank)].mean for percent, rank in ranks.items()}, False)


def ended_in(versions: Collection[int], period: Period) -> QuerySet[Trace]:
    """It names every column of the index of ends."""
    return Trace.objects.filter(version__in=versions, is_called__in=(False, True), ended_ms__range=period.bounds_ms)


def _completed_in(versions: Collection[int], period: Period) -> QuerySet[Trace]:
    """The cycle time is hidden from the planner, which might walk that index instead."""
    return ended_in(versions, period).alias(lasted=F("cycle_ms") + 0).filter(lasted__isnull=False)


@dataclass(frozen=True)
class Way:
    path: int
    """For `finding.Search`."""
    elements: list[str]
    total: Total


def commonest_paths(versions: Collection[int], period: Period = ALWAYS, count: int = 10) -> list[Way]:
    found = {int(path): total for path, total in totals(Measure.PATH, versions, period, count).items()}
    paths = Path.objects.in_bulk(found)
    return [Way(path, paths[path].elements.split(), total) for path, total in found.items()]


@dataclass(frozen=True)
class Slow:
    instance: Instance
    lasted: timedelta
    elements: list[str]


def slowest(versions: Collection[int], period: Period = ALWAYS, count: int = 10) -> list[Slow]:
    found: list[int] = []
    for version in versions:
        completed = totals(Measure.COMPLETED, [version], period).get("", Total()).count
        if completed > EXACT_MAX:
            # So many lie in the period that a walk from the slowest of all time soon meets some.
            traces = Trace.objects.filter(version=version, cycle_ms__isnull=False).alias(ended=F("ended_ms") + 0)
            found += (
                traces.filter(ended__range=period.bounds_ms).order_by("-cycle_ms").values_list("pk", flat=True)[:count]
            )
        elif completed:
            found += _completed_in([version], period).order_by("-lasted", "pk").values_list("pk", flat=True)[:count]
    shown = Trace.objects.filter(pk__in=found).select_related("instance", "path").defer("instance__snapshot")
    return [
        Slow(trace.instance, MILLISECOND * (trace.cycle_ms or 0), trace.path.elements.split())
        for trace in shown.order_by("-cycle_ms", "pk")[:count]
    ]
