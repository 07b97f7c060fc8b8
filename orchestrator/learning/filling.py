"""When a log is long enough for a feature. Until then its values tell the log's age, and are no measure for drift."""

from functools import cache

from orchestrator.events.models import Event
from orchestrator.rules import FeatureSet
from orchestrator.rules.times import BEGINNING_US

# So many of the earliest events may bear a wrong date.
STRAYS = 20


def full_from_us(features: FeatureSet) -> dict[str, int]:
    """By feature, the time from which none of its windows reaches back to before the log."""

    @cache
    def start_us(types: tuple[str, ...], skipped: int = 0) -> int:
        times = Event.objects.filter(time_us__isnull=False).order_by("time_us").values_list("time_us", flat=True)
        firsts = (time_us for name in types for time_us in times.filter(type=name)[skipped : skipped + 1])
        return min(filter(None, firsts), default=BEGINNING_US)

    # Labels begin later than what they label, and are too few to skip any.
    began_us = start_us((features.of,), STRAYS)
    return {
        name: max((max(began_us, start_us(each.of)) + each.reach_us for each in windows), default=BEGINNING_US)
        for name, windows in features.windows.items()
    }
