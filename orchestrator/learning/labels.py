"""What logged events turned out to be, as far as was known at a cut-off.

In real use most events never get a label: a fraud is charged back, and nobody reports an honest payment. So an event
that has none when it is mature is honest. Among younger events the labelled ones are mostly frauds. They count only on
a day when their labels, with the weights of spot checks, stand for the day's events.
"""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Max, Min
from numpy.typing import NDArray

from bpmn.errors import Rejection
from bpmn.feel import Variables, loads
from bpmn.feel.values import NUMBERS
from orchestrator import clock
from orchestrator.database import query
from orchestrator.events.models import Event
from orchestrator.learning.columns import Floats, Rows
from orchestrator.rules import EventType
from orchestrator.rules.times import BEGINNING_US, DAY_US, END_US, MICROSECOND, to_us
from orchestrator.rules.training import MATURITY

Integers = NDArray[np.int64]
# A stage in words, and the share of it that is done.
Progress = Callable[[str, float], None]

# A label's field that says how many events like it a spot check stands for.
WEIGHT, WEIGHT_MAX = "sampling_weight", 10**9
# Spot checks are few, so their weights add up to a day's events only roughly.
COVERED_SHARE = 0.5
# A label may bear only a date, or come from a clock that is behind.
EARLY_US = 2 * DAY_US
CHUNK = 20_000
NEVER = BEGINNING_US


def silently(stage: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class Period:
    """Events from `since` and before `until`, with the labels whose own times are up to `known_by`."""

    since: datetime | None = None
    """By default from the day of the first event with a label. Before it, nobody was labelling."""
    until: datetime | None = None
    known_by: datetime | None = None
    """By default the newest label's time: no later one has been heard of, whatever today's date is."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """Events in log order, each with its outcome."""

    positions: Integers
    ids: NDArray[Any]
    times_us: Integers
    outcomes: NDArray[np.bool_]
    weights: Floats
    known_us: Integers
    """The label's time, or NEVER for an event that is honest for lack of one."""
    known_by_us: int
    left_out: dict[str, int]
    """Numbers of events, by the reason."""

    def __len__(self) -> int:
        return len(self.positions)

    def taken(self, rows: Rows | NDArray[np.bool_]) -> "Labelled":
        names = ("positions", "ids", "times_us", "outcomes", "weights", "known_us")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def as_in_traffic(self) -> Rows:
        """As many rows, each picked as often as its weight says, for those who cannot take weights."""
        totals = np.cumsum(self.weights)
        rows: Rows = np.searchsorted(totals, (np.arange(len(self)) + 0.5) * totals[-1] / len(self))
        return rows

    def without(self, unfit: NDArray[np.bool_], reason: str) -> "Labelled":
        if not unfit.any():
            return self
        return replace(self.taken(~unfit), left_out=self.left_out | {reason: int(unfit.sum())})


def labelled(
    of: str,
    types: Collection[EventType],
    period: Period,
    maturity: timedelta | None = MATURITY,
    progress: Progress = silently,
) -> Labelled:
    """The events of the type `of`, by those of `types` that label it. With no maturity, only the labelled ones."""
    label_types = [declared for declared in types if declared.labels == of]
    if not label_types:
        raise Rejection(f"nothing labels {of}; declare an event type with `labels: {of}` in the rule file")
    since_us = to_us(period.since) if period.since else BEGINNING_US
    until_us = to_us(period.until) if period.until else END_US
    newest_us = None if period.known_by else newest_label_us(declared.name for declared in label_types)
    known_by_us = newest_us or to_us(period.known_by or clock.now())
    found = read_labels(of, label_types, since_us, min(until_us, known_by_us + EARLY_US), known_by_us, progress)
    has_label = found.known_us != NEVER
    if maturity is None:
        return found.without(~has_label, "with no label")
    if period.since is None and has_label.any():
        first_day = found.times_us[has_label].min() // DAY_US
        found = found.without(found.times_us // DAY_US < first_day, "from before the first labelled one")
    mature_us = known_by_us - maturity // MICROSECOND
    found = found.without(~is_settled(found, mature_us), "too young to tell")
    # All mature events are there, so a spot check among them stands only for itself.
    return replace(found, weights=np.where(found.times_us <= mature_us, 1.0, found.weights))


def is_settled(found: Labelled, mature_us: int) -> NDArray[np.bool_]:
    is_young, has_label = found.times_us > mature_us, found.known_us != NEVER
    _, days = np.unique(found.times_us // DAY_US, return_inverse=True)
    stood_for, events = np.bincount(days, found.weights * (has_label & is_young)), np.bincount(days, is_young)
    return np.asarray(~is_young | (has_label & (stood_for >= COVERED_SHARE * events)[days]))


def newest_label_us(label_types: Iterable[str]) -> int | None:
    times = Event.objects.filter(time_us__lte=to_us(clock.now())).order_by("-time_us").values_list("time_us", flat=True)
    return max(filter(None, (times.filter(type=name).first() for name in label_types)), default=None)


def weight_in(label: Variables) -> float:
    weight = label.get(WEIGHT, 1)
    return float(weight) if type(weight) in NUMBERS and 0 < weight <= WEIGHT_MAX else 1


def read_labels(
    of: str, label_types: Sequence[EventType], since_us: int, until_us: int, known_by_us: int, progress: Progress
) -> Labelled:
    """Every event of the period. Of its labels the latest counts, and of two at one time the one logged later."""
    rows: dict[str, int] = {}
    positions, times_us = array("q"), array("q")
    for share, chunk in scan("position, time_us, event_id", [of], since_us, until_us):
        for position, time_us, id_ in chunk:
            rows[id_] = len(positions)
            positions.append(position)
            times_us.append(time_us)
        progress("Reading labels", share / 4)
    known_us, weights, outcomes = array("q", [NEVER]) * len(rows), array("d", [1]) * len(rows), bytearray(len(rows))
    roles = {label.name: label.labelling for label in label_types if label.labelling}
    earliest_us = min(times_us, default=END_US) - EARLY_US
    for share, chunk in scan("type, time_us, fields", list(roles), earliest_us, known_by_us + 1):
        for name, time_us, text in chunk:
            fields, role = loads(text), roles[name]
            row = rows.get(str(fields.get(role.id_field)))
            if row is not None and time_us >= known_us[row]:
                if (outcome := fields.get(role.outcome_field)) not in (0, 1):
                    raise Rejection(
                        f"to learn from {name}, its `{role.outcome_field}` must be true or false, or 1 or 0"
                    )
                known_us[row], outcomes[row], weights[row] = time_us, int(outcome), weight_in(fields)
        progress("Reading labels", (1 + 3 * share) / 4)
    ids = np.array(list(rows), dtype=np.dtypes.StringDType())
    facts = np.array(outcomes, dtype=bool), np.array(weights), np.array(known_us)
    return Labelled(np.array(positions), ids, np.array(times_us), *facts, known_by_us, {})


def scan(
    columns: str, types: Sequence[str], since_us: int, until_us: int, last: int = END_US
) -> Iterator[tuple[float, Sequence[Any]]]:
    """Rows in log order, some at a time, each with the share that is then read. No read holds the database for long."""
    wanted = Event.objects.filter(type__in=types, time_us__gte=since_us, time_us__lt=until_us)
    ends = wanted.aggregate(first=Min("position"), last=Max("position"))
    if ends["first"] is None:
        return
    first, last = ends["first"], min(ends["last"], last)
    # The type and the time are hidden from the planner, which might otherwise read all of their index for each chunk.
    where = "position >= %s AND position <= %s AND type || '' = ANY(%s) AND time_us + 0 >= %s AND time_us + 0 < %s"
    sql = f"SELECT {columns} FROM orchestrator_event e WHERE {where} ORDER BY position"
    for start in range(first, last + 1, CHUNK):
        end = min(start + CHUNK - 1, last)
        yield (end + 1 - first) / (last + 1 - first), query(sql, start, end, list(types), since_us, until_us)
