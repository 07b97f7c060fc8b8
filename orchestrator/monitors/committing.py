"""A batch's derived events, timers, failures and messages, written with the monitor's position or not at all."""

from msgspec import json

from bpmn.errors import Conflict
from bpmn.feel import dumps
from orchestrator import clock
from orchestrator.database import delete_rows, insert_rows, transactional
from orchestrator.events import log, stored
from orchestrator.monitors import publishing
from orchestrator.monitors.models import Derivation, Monitor, PendingTimer, RuleFailure
from orchestrator.monitors.past import MonitorPast, at_place
from orchestrator.processes.writes import storable
from orchestrator.rules.evaluator import Evaluator

TIMER = ("monitor_id", "due_us", "place", "rule", "moment")


class Replaced(Conflict):
    """Another has committed for this monitor meanwhile, or events that the batch read have been erased."""


@transactional
def commit(
    monitor: Monitor,
    changes: dict[str, object],
    stamp: str,
    version: int,
    evaluator: Evaluator,
    past: MonitorPast,
    quiet: bool,
) -> None:
    move_on(monitor, changes)
    new = append(evaluator, stamp)
    timers = [t for t in evaluator.timers if t.position > monitor.place or t.name in evaluator.recent.set_again]
    places = {timer.position for timer in timers} | {failure.trigger.position for failure in evaluator.failures}
    places.update(place for derived in evaluator.derived for place in derived.causes)
    positions = {
        derived.event.position: item.event.position for derived, item in zip(evaluator.derived, new, strict=True)
    }
    positions |= past.positions_of(places - positions.keys())

    derivations = [
        (
            positions[derived.event.position],
            monitor.id,
            derived.event.position,
            version,
            derived.row.number if derived.row else 0,
            json.encode([positions[place] for place in derived.causes if place in positions]).decode(),
            storable(derived.because),
        )
        for derived in evaluator.derived
    ]
    insert_rows(Derivation, ("position", "monitor_id", "place", "version_id", "row", "causes", "because"), derivations)
    delete_rows(PendingTimer, TIMER, [(monitor.id, *name) for name in evaluator.recent.fired])
    insert_rows(PendingTimer, (*TIMER, "trigger"), [(monitor.id, *t.name, positions[t.position]) for t in timers])

    failures = [(f.rule, positions.get(f.trigger.position, 0), f.reason) for f in evaluator.failures]
    rows = [(monitor.id, rule, position, storable(reason), clock.now()) for rule, position, reason in failures]
    insert_rows(RuleFailure, ("monitor_id", "rule", "position", "reason", "failed_at"), rows)
    publishing.publish(monitor, new, quiet)


def move_on(monitor: Monitor, changes: dict[str, object]) -> None:
    unchanged = Monitor.objects.filter(id=monitor.id, commits=monitor.commits)
    if not unchanged.update(commits=monitor.commits + 1, **changes):
        raise Replaced(f"another monitor has taken over {monitor.key}")


def append(evaluator: Evaluator, stamp: str) -> list[log.Checked]:
    if not evaluator.derived:
        return []
    head = stored.lock_log()
    if head.stamp != stamp:
        raise Replaced("events have been erased")
    new = []
    for position, derived in enumerate(evaluator.derived, head.position + 1):
        event, event_type = at_place(derived.event, position), evaluator.rules.types[derived.event.type]
        new.append(log.Checked(event_type, event, dumps(event.fields), event_type.document(event)))
    head.position += len(new)
    head.save(update_fields=["position"])
    log.insert(new)
    return new
