"""The numbers on a diagram, and throughput."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from django.db.models import Count, F, Min, Sum

from bpmn.errors import NotFound
from orchestrator import clock
from orchestrator.catalog.models import Kind, Version
from orchestrator.processes.causes import open_incidents
from orchestrator.reports.models import Measure, Stay, Tally
from orchestrator.reports.periods import ALWAYS, MINUTE_MS, SPANS, Period, from_ms, to_ms
from orchestrator.reports.tallies import VOLUMES, Total, totals

BARS_MAX = 100


def versions_of(process: str | None = None, number: int | None = None) -> list[int]:
    """The ids of one version of a process, of all its versions, or of those of all processes. The oldest is first."""
    wanted = {"key": process, "number": number}
    versions = Version.objects.filter(kind=Kind.PROCESS, **{name: value for name, value in wanted.items() if value})
    ids = list(versions.order_by("id").values_list("id", flat=True))
    if process and not ids:
        raise NotFound(f"no {f'version {number} of the ' if number else ''}process {process!r} is deployed")
    return ids


def live_counts(versions: Collection[int]) -> dict[str, int]:
    """By element, the tokens that are there now."""
    return dict(Stay.objects.filter(version__in=versions).values_list("element").annotate(tokens=Count("*")).order_by())


def incident_counts(versions: Collection[int]) -> dict[str, int]:
    """By element, those that are open."""
    return dict(open_incidents().filter(instance__version__in=versions).values_list("element").annotate(Count("id")))


@dataclass(frozen=True)
class Heat:
    """By element or flow. A stay counts towards the period in which it ended."""

    entered: dict[str, int]
    flows: dict[str, int]
    completed: dict[str, Total]
    interrupted: dict[str, Total]

    @property
    def stays(self) -> dict[str, Total]:
        """How long tokens stayed, however they left: a task that timed out has been waited for too."""
        return {
            element: self.completed.get(element, Total()) + self.interrupted.get(element, Total())
            for element in self.completed | self.interrupted
        }


def heat(versions: Collection[int], period: Period = ALWAYS) -> Heat:
    def counts(measure: Measure) -> dict[str, int]:
        return {key: total.count for key, total in totals(measure, versions, period).items()}

    stays = totals(Measure.LEFT, versions, period), totals(Measure.INTERRUPTED, versions, period)
    return Heat(counts(Measure.ENTERED), counts(Measure.TAKEN), *stays)


@dataclass(frozen=True)
class Volume:
    since: datetime
    until: datetime
    started: int = 0
    completed: int = 0
    cancelled: int = 0


def throughput(versions: Collection[int], minutes: int = 60) -> list[Volume]:
    """Minute by minute, up to the one that is under way."""
    end = to_ms(clock.now()) // MINUTE_MS + 1
    return _volumes(versions, range(end - minutes, end), span=1)


def volumes(versions: Collection[int], period: Period = ALWAYS) -> list[Volume]:
    """In at most BARS_MAX stretches of whole hours or days, from the period's start or else the first instance."""
    hour, day = SPANS[:2]
    start, stop = period.minutes.start, min(period.minutes.stop, (to_ms(clock.now()) // MINUTE_MS // hour + 1) * hour)
    if not period.since:
        counted = Tally.objects.filter(measure__in=VOLUMES, version__in=versions, span_min=hour)
        if (first := counted.aggregate(first=Min("slot"))["first"]) is None:
            return []
        start = first * hour
    if start >= stop:
        return []
    unit = hour if stop - start <= BARS_MAX * hour else day
    width = unit * -(-(stop - start // unit * unit) // (unit * BARS_MAX))
    return _volumes(versions, range(start, stop), hour, width, origin=start // unit * unit)


def _volumes(
    versions: Collection[int], minutes: range, span: int, width: int = 1, origin: int | None = None
) -> list[Volume]:
    """Stretches of `width` minutes from `origin`, cut to `minutes`."""
    origin = minutes.start if origin is None else origin
    counted = Tally.objects.filter(measure__in=VOLUMES, version__in=versions, span_min=span)
    counted = counted.filter(slot__gte=minutes.start // span, slot__lt=minutes.stop // span)
    stretch = (F("slot") * span - origin) / width
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for number, measure, count in counted.values_list(stretch, "measure").annotate(Sum("count")):
        counts[number][measure] = count
    edges = [minutes.start, *range(origin + width, minutes.stop, width), minutes.stop]
    return [
        Volume(from_ms(since * MINUTE_MS), from_ms(until * MINUTE_MS), **counts[number])
        for number, (since, until) in enumerate(pairwise(edges))
    ]
