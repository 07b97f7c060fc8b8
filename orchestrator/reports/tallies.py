"""Adding to the stored counts, and adding them up."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from math import log

from django.db.models import Max, Q, Sum

from orchestrator.database import insert_rows
from orchestrator.reports.models import Measure, Tally
from orchestrator.reports.periods import MILLISECOND, SPANS, Period

VOLUMES = (Measure.STARTED, Measure.COMPLETED, Measure.CANCELLED)
BAND_WIDTH = log(1.02)
COLUMNS = ("measure", "version_id", "span_min", "slot", "key", "count", "total_ms", "longest_ms")
ADDING = """ON CONFLICT (measure, version_id, span_min, slot, key) DO UPDATE SET
    count = orchestrator_tally.count + excluded.count,
    total_ms = orchestrator_tally.total_ms + excluded.total_ms,
    longest_ms = CASE WHEN excluded.longest_ms > orchestrator_tally.longest_ms
                      THEN excluded.longest_ms ELSE orchestrator_tally.longest_ms END"""

Sheet = defaultdict[tuple[str, str], list[int]]
"""By measure and key, how long each occurrence took in milliseconds."""


def band_of(cycle_ms: int) -> int:
    """The times in one band are within 2% of each other."""
    return int(log(cycle_ms) / BAND_WIDTH) if cycle_ms else -1


class Additions:
    def __init__(self) -> None:
        self.sheets: dict[tuple[int, int], Sheet] = defaultdict(lambda: defaultdict(list))
        """By version and minute."""

    def write(self) -> None:
        merged: dict[tuple[str, int, int, int, str], list[int]] = defaultdict(list)
        for (version, minute), sheet in self.sheets.items():
            for (measure, key), times in sheet.items():
                for span in (1, *SPANS) if measure in VOLUMES else SPANS:
                    merged[measure, version, span, minute // span, key] += times
        rows = [(*place, len(times), sum(times), max(times)) for place, times in merged.items()]
        insert_rows(Tally, COLUMNS, rows, ADDING)


@dataclass(frozen=True)
class Total:
    count: int = 0
    total_ms: int = 0
    longest_ms: int = 0

    @property
    def mean(self) -> timedelta:
        return MILLISECOND * (self.total_ms / (self.count or 1))

    @property
    def longest(self) -> timedelta:
        return MILLISECOND * self.longest_ms

    def __add__(self, other: "Total") -> "Total":
        return Total(self.count + other.count, self.total_ms + other.total_ms, max(self.longest_ms, other.longest_ms))


def totals(measure: Measure, versions: Collection[int], period: Period, top: int | None = None) -> dict[str, Total]:
    """By key, the commonest first."""
    # Each alternative is whole, or SQLite would not use the index for it.
    ranges = [
        Q(measure=measure, version__in=versions, span_min=span, slot__gte=slots.start, slot__lt=slots.stop)
        for span, slots in period.slots()
        if slots
    ]
    rows = (
        Tally.objects.filter(Q(*ranges, _connector=Q.OR))
        .values_list("key")
        .annotate(times=Sum("count"), total=Sum("total_ms"), longest=Max("longest_ms"))
        .order_by("-times", "key")
    )
    return {key: Total(times, total, longest) for key, times, total, longest in rows[:top]}
