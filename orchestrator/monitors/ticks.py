"""Wall time, which moves a monitor's clock only through a record in the log, and only when no event does."""

from datetime import timedelta

from django.db.models import Min

from bpmn.feel import dumps
from orchestrator import clock
from orchestrator.events import log, rules_of
from orchestrator.monitors.models import Monitor, PendingTimer
from orchestrator.monitors.takeovers import reign
from orchestrator.rules import Event, EventType
from orchestrator.rules.batches import CLOCK
from orchestrator.rules.times import BEGINNING_US, END_US, to_us

# The clock stays this far behind, for events that are on their way.
GRACE = timedelta(seconds=5)


def is_idle(monitor: Monitor) -> bool:
    return monitor.fed_at <= clock.now() - GRACE


def tick(monitor: Monitor) -> bool:
    """Log the time, if anything is due by then."""
    time_us = to_us(clock.now() - GRACE)
    if next_due_us(monitor) >= time_us:
        return False
    event = Event(CLOCK, f"{monitor.id} {monitor.position} {time_us}", time_us, {"rules": monitor.key})
    log.append([log.Checked(EventType(CLOCK, {}), event, dumps(event.fields), None)], {}, {})
    return True


def next_due_us(monitor: Monitor) -> int:
    version, _ = reign(monitor)
    rules = rules_of(version).rule_set if version else None
    if rules is None:
        return END_US
    if monitor.clock_us == BEGINNING_US:
        # The first event sets the clock, as it may be history. A file with only schedules will get none.
        return END_US if rules.inputs else BEGINNING_US
    due = [known.schedule.next_us(monitor.clock_us) for known in rules.types.values() if known.schedule]
    first = PendingTimer.objects.filter(monitor=monitor).aggregate(first=Min("due_us"))["first"]
    return min([*due, END_US if first is None else first])
