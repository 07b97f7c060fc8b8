"""A batch's derived events, timers, failures and messages, written with the monitor's position or not at all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from django.db import connection
from msgspec import json

from bpmn.errors import Conflict
from bpmn.feel import dumps
from orchestrator import clock
from orchestrator.database import delete_rows, execute, insert_rows, transactional
from orchestrator.events import log, stored
from orchestrator.monitors import publishing
from orchestrator.monitors.models import Derivation, Monitor, PendingTimer, RuleFailure
from orchestrator.monitors.past import MonitorPast, at_place
from orchestrator.processes.writes import storable
from orchestrator.rules import EventType
from orchestrator.rules.evaluator import Evaluator
from orchestrator.rules.firing import Derived

TIMER = ("monitor_id", "due_us", "place", "rule", "moment")
FROZEN_S = 30


class Replaced(Conflict):
    """Another has committed for this monitor meanwhile, or events that the batch read have been erased."""


@dataclass(frozen=True)
class Batch:
    """What an evaluator has made of a stretch of the log."""

    monitor: Monitor
    stamp: str
    """That of the log that it read."""
    version: int
    evaluator: Evaluator
    past: MonitorPast
    is_quiet: bool = False
    """The stretch was loaded as history."""


@transactional
def commit(batch: Batch, changes: dict[str, object]) -> None:
    monitor, evaluator = batch.monitor, batch.evaluator
    end_if_frozen()
    move_on(monitor, changes)
    new = append(evaluator.derived, evaluator.rules.types, batch.stamp)
    timers = [t for t in evaluator.timers if t.position > monitor.place or t.name in evaluator.recent.set_again]
    places = {timer.position for timer in timers} | {failure.trigger.position for failure in evaluator.failures}
    places.update(place for derived in evaluator.derived for place in derived.causes)
    positions = {
        derived.event.position: item.event.position for derived, item in zip(evaluator.derived, new, strict=True)
    }
    positions |= batch.past.positions_of(places - positions.keys())

    origins = [(derived, derived.event.position) for derived in evaluator.derived]
    insert_derivations(monitor, batch.version, origins, positions)
    delete_rows(PendingTimer, TIMER, [(monitor.id, *name) for name in evaluator.recent.fired])
    insert_rows(PendingTimer, (*TIMER, "trigger"), [(monitor.id, *t.name, positions[t.position]) for t in timers])

    failures = [(f.rule, positions.get(f.trigger.position, 0), f.reason) for f in evaluator.failures]
    rows = [(monitor.id, rule, position, storable(reason), clock.now()) for rule, position, reason in failures]
    insert_rows(RuleFailure, ("monitor_id", "rule", "position", "reason", "failed_at"), rows)
    publishing.publish(monitor, new, batch.is_quiet)


def end_if_frozen() -> None:
    """A process that froze in this transaction would keep the log locked, against its standbys and every sender."""
    if connection.vendor == "postgresql":
        execute(f"SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_S}s'")


def insert_derivations(
    monitor: Monitor, version: int, origins: Iterable[tuple[Derived, int]], positions: Mapping[int, int]
) -> None:
    """Each comes with its place for the monitor. `positions` says where the evaluator's events are in the log."""
    rows = [
        (
            positions[derived.event.position],
            monitor.id,
            place,
            version,
            derived.row.number if derived.row else 0,
            json.encode([positions[cause] for cause in derived.causes if cause in positions]).decode(),
            storable(derived.because),
        )
        for derived, place in origins
    ]
    insert_rows(Derivation, ("position", "monitor_id", "place", "version_id", "row", "causes", "because"), rows)


def move_on(monitor: Monitor, changes: dict[str, object]) -> None:
    unchanged = Monitor.objects.filter(id=monitor.id, commits=monitor.commits)
    if not unchanged.update(commits=monitor.commits + 1, **changes):
        raise Replaced(f"another monitor has taken over {monitor.key}")


def append(made: Sequence[Derived], types: Mapping[str, EventType], stamp: str) -> list[log.Checked]:
    if not made:
        return []
    head = stored.lock_log()
    if head.stamp != stamp:
        raise Replaced("events have been erased")
    new = []
    for position, derived in enumerate(made, head.position + 1):
        event, event_type = at_place(derived.event, position), types[derived.event.type]
        new.append(log.Checked(event_type, event, dumps(event.fields), event_type.document(event)))
    head.position += len(new)
    head.save(update_fields=["position"])
    log.insert(new)
    return new
