"""Derived events, each with the events that caused it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from bpmn.errors import NotFound
from bpmn.feel import Variables
from orchestrator.catalog.models import Version
from orchestrator.database import query
from orchestrator.events import models, stored
from orchestrator.monitors.causes import alerts_for
from orchestrator.monitors.models import Derivation, RuleFailure
from orchestrator.rules import Event
from orchestrator.rules.document import unknown
from orchestrator.rules.series import Place
from orchestrator.rules.times import END_US
from orchestrator.situations.files import LiveFile

COUNT_MAX = 10_000
# How many derived events one request looks through for those that it wants.
SCANNED_MAX = 20_000


@dataclass(frozen=True)
class Firing:
    event: Variables
    version: int | None
    row: int
    because: str
    causes: list[Variables]
    """The nearest events from outside, oldest first."""


@dataclass(frozen=True)
class Batch:
    firings: list[Firing]
    next: int
    has_more: bool


@dataclass(frozen=True)
class SetAside:
    id: int
    rule: str
    reason: str
    failed_at: datetime
    is_retried: bool
    event: Variables | None
    """None if it has been erased."""


def firings_at(file: LiveFile, positions: list[int]) -> list[Firing]:
    """In the order given."""
    derivations = Derivation.objects.filter(position__in=positions, monitor=file.monitor)
    rows = {position: rest for position, *rest in derivations.values_list("position", "version", "row")}
    numbers = dict(Version.objects.filter(id__in={id for id, _ in rows.values()}).values_list("id", "number"))
    alerts = alerts_for(rows.keys(), file.zone) if rows else {}
    return [
        Firing(alerts[at]["event"], numbers.get(rows[at][0]), rows[at][1], alerts[at]["because"], alerts[at]["causes"])
        for at in positions
        if at in alerts
    ]


def latest_places(event_type: str, limit: int, before: Place = (END_US, 0)) -> list[Place]:
    sql = """SELECT time_us, position FROM orchestrator_event
        WHERE type = %s AND time_us <= %s AND (time_us, position) < (%s, %s)
        ORDER BY time_us DESC, position DESC LIMIT %s"""
    return [(time_us, position) for time_us, position in query(sql, event_type, before[0], *before, limit)]


def count_of(event_type: str) -> int:
    """It stops past `COUNT_MAX`."""
    return models.Event.objects.filter(type=event_type, time_us__isnull=False)[: COUNT_MAX + 1].count()


def last_time(file: LiveFile, event_type: str) -> datetime | None:
    return next((file.time(time_us) for time_us, _ in latest_places(event_type, 1)), None)


def derived_after(file: LiveFile, after: int, limit: int, types: Collection[str] = ()) -> Batch:
    """In log order. Positions commit in order, so going on from `next` misses none and repeats none."""
    derived = [name for name, known in file.rules.event_types.items() if known.is_derived]
    if strangers := [name for name in types if name not in derived]:
        raise NotFound(unknown("derived event", strangers[0], derived))
    sql = """SELECT d.position, d.monitor_id, (SELECT e.type FROM orchestrator_event e WHERE e.position = d.position)
        FROM orchestrator_derivation d WHERE d.position > %s ORDER BY d.position LIMIT %s"""
    positions: list[int] = []
    scanned, has_more = 0, file.monitor is not None
    while file.monitor and has_more and len(positions) < limit and scanned < SCANNED_MAX:
        rows = query(sql, after, size := max(2 * limit, scanned))
        wanted = [at for at, monitor, name in rows if monitor == file.monitor.id and (not types or name in types)]
        positions += wanted
        scanned, has_more, after = scanned + size, len(rows) == size, rows[-1][0] if rows else after
    if len(positions) > limit:
        after, has_more = positions[limit - 1], True
    return Batch(firings_at(file, positions[:limit]), after, has_more)


def set_aside(file: LiveFile, limit: int, rule: str = "", before: int | None = None) -> list[SetAside]:
    """The newest first. `before` is an id."""
    failures = list(failures_of(file, rule).filter(id__lt=before or END_US).order_by("-id")[:limit])
    events = {event.position: event for event in stored.at_positions({failure.position for failure in failures})}
    return [
        SetAside(f.id, f.rule, f.reason, f.failed_at, f.is_retried, variables(file, events.get(f.position)))
        for f in failures
    ]


def set_aside_count(file: LiveFile, rule: str = "") -> int:
    return failures_of(file, rule)[: COUNT_MAX + 1].count()


def failures_of(file: LiveFile, rule: str) -> QuerySet[RuleFailure]:
    """A post or a call that failed belongs to no monitor."""
    failures = RuleFailure.objects.filter(Q(monitor__key=file.name) | Q(monitor=None, rule__in=file.rules.routes))
    return failures.filter(rule=rule) if rule else failures


def variables(file: LiveFile, event: Event | None) -> Variables | None:
    return event.as_variables(file.zone) if event else None
