"""How long people take over each kind of task, from the latest that they have done."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from statistics import median
from typing import NamedTuple

from orchestrator.processes.models import State, Task
from orchestrator.rules.times import MICROSECOND

SAMPLE = 20_000
# Someone who takes a task only as they submit it has left no handling time.
HANDLING_MIN = timedelta(seconds=1)


class Times(NamedTuple):
    """Medians, as a task that was kept overnight says little of the work."""

    open_us: int
    """From its creation."""
    handling_s: float | None
    """From when a handler took it."""
    sample: int


def recorded_times(processes: Collection[str]) -> dict[str, Times]:
    """By process and element."""
    done = Task.objects.filter(state=State.COMPLETED, ended_at__isnull=False, process__in=processes).order_by(
        "-ended_at"
    )
    open_for, handled_in = defaultdict(list), defaultdict(list)
    columns = "process", "element", "created_at", "moved_at", "ended_at", "assigned_by"
    for process, element, created_at, moved_at, ended_at, assigned_by in done.values_list(*columns)[:SAMPLE]:
        assert ended_at
        open_for[place := f"{process} {element}"].append((ended_at - created_at) // MICROSECOND)
        if assigned_by and moved_at and ended_at - moved_at >= HANDLING_MIN:
            handled_in[place].append((ended_at - moved_at).total_seconds())
    return {
        place: Times(int(median(times)), median(handled) if (handled := handled_in[place]) else None, len(handled))
        for place, times in open_for.items()
    }
