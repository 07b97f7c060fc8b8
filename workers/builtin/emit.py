"""`casewright.emit`: append events to the log."""

from typing import Any

from bpmn.errors import Rejection
from orchestrator.events import log_events
from orchestrator.processes.leases import Job
from workers.builtin.inputs import input_of


def emit(job: Job) -> None:
    log_all(events_of(job), job)


def events_of(job: Job) -> list[dict[str, Any]]:
    """The default id and time come from the job, so another attempt adds nothing."""
    events = input_of(job, "events", list[dict[str, Any]])
    return [{"id": f"{job.key}-{n}", "time": job.created_at} | event for n, event in enumerate(events, 1)]


def log_all(events: list[dict[str, Any]], job: Job) -> None:
    for number, result in enumerate(log_events(events, emitter=job.instance), 1):
        if isinstance(result, Rejection):
            raise Rejection(f"event {number} was refused: {result}")
