"""Which part of the history is replayed.

A period is asked for by the events' own times, and is played by the clock at which they were logged: that is the one
on which timers ran and people answered. The two lie years apart where a file was loaded.
"""

from datetime import datetime

from django.db.models import BigIntegerField, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from msgspec import Struct

from bpmn.errors import NotFound, Rejection
from orchestrator import clock, monitors
from orchestrator.events.models import Event, Quiet
from orchestrator.monitors.models import Monitor
from orchestrator.processes.models import Instance
from orchestrator.replay.sides import Side
from orchestrator.rules.times import BEGINNING_US, DEFAULT_ZONE, END_US, from_us, to_us


class Period(Struct, frozen=True):
    from_us: int
    to_us: int
    """As they were asked for; the second is not part of it."""
    first: int
    last: int
    """The stretch of the log, which is empty if `last` is less."""
    earliest_us: int
    latest_us: int
    """The own times of the first and the last thing in it."""
    began_us: int
    ended_us: int
    """By the clock."""
    now_us: int
    is_recorded: bool
    """Whether the live side is read from the history. Otherwise it is replayed too."""
    is_history: bool
    """All of its events were loaded as history, so their own times stand in for the clock."""

    def holds(self, time_us: int) -> bool:
        return self.from_us <= time_us < self.to_us


def moment(time_us: int) -> datetime:
    return from_us(time_us, DEFAULT_ZONE)


def period_of(live: Side, draft: Side, start: datetime | None, end: datetime | None, replays_live: bool) -> Period:
    asked = to_us(start) if start else BEGINNING_US, to_us(end) if end else END_US
    if asked[0] >= asked[1]:
        raise Rejection("the period must end after it begins")
    triggers = live.messaging | live.watched | draft.messaging | draft.watched
    stored = Event.objects.filter(type__in=triggers, time_us__isnull=False)
    events = stored.filter(time_us__gte=asked[0], time_us__lt=asked[1])
    starts = Instance.objects.filter(process__in=live.processes, root=None, event=None)
    starts_within = starts.filter(**({"started_at__gte": start} if start else {}))
    starts_within = starts_within.filter(**({"started_at__lt": end} if end else {}))

    span = span_of(events.exclude(as_history()) if Quiet.objects.exists() else events)
    is_history = span is None and events.exists()
    if is_history or replays_live:
        span = span_of(events)
    now_us = to_us(clock.now())
    if span is None:
        times = starts_within.aggregate(first=Min("started_at"), last=Max("started_at"))
        if times["first"] is None:
            raise NotFound(nothing_in(stored, starts))
        first_us, last_us, log_end = to_us(times["first"]), to_us(times["last"]), monitors.log_end()
        # Starts need no events, but their windows and what they emit do.
        logged = Event.objects.filter(type__in=draft.inputs, logged_us__gte=first_us, logged_us__lt=asked[1])
        first, last, *_ = span_of(logged) or (log_end + 1, log_end)
        return Period(*asked, first, last, first_us, last_us, first_us, asked[1], now_us, not replays_live, False)

    first, last, earliest_us, latest_us = span
    taken = Monitor.objects.filter(key__in=live.rules).aggregate(position=Min("position"))["position"]
    is_decided = Instance.objects.filter(process__in=live.processes, event__range=(first, last)).exists()
    is_decided |= taken is not None and taken >= first
    is_recorded = not (is_history or replays_live) and (is_decided or not (live.messaging or live.watched))
    if is_recorded and taken is not None and first <= taken < last:
        last = taken
    elif end is None:
        last = monitors.log_end()
    by_position = Event.objects.order_by("position").values_list("logged_us", flat=True)
    began_us = earliest_us if is_history else by_position.get(position=first)
    ended_us = by_position.filter(position__gt=last, type__in=triggers).first() or now_us
    return Period(*asked, first, last, earliest_us, latest_us, began_us, ended_us, now_us, is_recorded, is_history)


def as_history() -> Q:
    """Of events: those that were loaded as history."""
    load = Quiet.objects.filter(last__gte=OuterRef("position")).order_by("last").values("first")[:1]
    return Q(position__gte=Coalesce(Subquery(load), END_US, output_field=BigIntegerField()))


def span_of(events: QuerySet[Event]) -> tuple[int, int, int, int] | None:
    found = events.aggregate(a=Min("position"), b=Max("position"), c=Min("time_us"), d=Max("time_us"))
    return None if found["a"] is None else (found["a"], found["b"], found["c"], found["d"])


def nothing_in(events: QuerySet[Event], starts: QuerySet[Instance]) -> str:
    if span := span_of(events):
        what, times = "events", [moment(span[2]), moment(span[3])]
    else:
        what, times = "starts", list(starts.aggregate(first=Min("started_at"), last=Max("started_at")).values())
    if times[0] is None:
        return (
            "there is nothing to replay: no stored event sets this solution off, and none of its processes has been "
            "started; deploy it and load events with `casewright ingest --history`"
        )
    first, last = (f"{time:%Y-%m-%d %H:%M}" for time in times)
    return f"there is nothing to replay in this period; the stored {what} run from {first} to {last} UTC"
