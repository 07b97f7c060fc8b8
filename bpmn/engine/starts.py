"""Start events that wait for a time or a condition, and so have no instance yet."""

from datetime import datetime

from bpmn.diagram import StartTrigger
from bpmn.diagram.model import Conditional, Timer
from bpmn.diagram.schedules import parse_schedule
from bpmn.engine.readings import is_met
from bpmn.feel import NOW, Variables, to_text


def next_start(trigger: StartTrigger, since: datetime, fired: int, now: datetime) -> datetime | None:
    """When a timer start is due next. `since` is the time of deployment, or else when it was last due."""
    timer = trigger.event
    if not isinstance(timer, Timer):
        return None
    return parse_schedule(timer.form, to_text(timer.when({NOW: since}))).due(since, fired, now)


def starts_on(trigger: StartTrigger, variables: Variables, now: datetime) -> bool:
    event = trigger.event
    if not isinstance(event, Conditional) or (event.variable and event.variable not in variables):
        return False
    return is_met(event.condition, variables | {NOW: now})
