"""Telling the log where something went wrong. What went wrong can quote a variable, and stays in the incident."""

import logging
from functools import partial

from django.db import transaction

from orchestrator.processes.commands import Command, OnJob, StartProcess
from orchestrator.processes.models import Job

logger = logging.getLogger(__name__)


def log_incident(instance: int, element: str, source: str, job: Job | None = None) -> None:
    place = {"instance": instance, "element": element, "source": source}
    log_once_committed("an incident was raised", place | (facts_of(job) if job else {}))


def log_failure(job: Job) -> None:
    log_once_committed("a job failed", facts_of(job) | {"attempts_left": job.attempts_left})


def log_crash(command: Command, instance: int | None, bug: Exception) -> None:
    facts: dict[str, object] = {"instance": instance}
    if isinstance(command, StartProcess):
        facts["process_key"] = command.process
    elif isinstance(command, OnJob) and (job := Job.objects.filter(id=command.id).first()):
        facts = facts_of(job)
    logger.error("%s crashed", type(command).__name__, exc_info=bug, extra=facts)


def facts_of(job: Job) -> dict[str, object]:
    place = {"instance": job.instance_id, "element": job.element}
    return place | {"job": job.id, "topic": job.topic, "attempt": job.attempt}


def log_once_committed(message: str, facts: dict[str, object]) -> None:
    """A transaction may be undone, or run again."""
    transaction.on_commit(partial(logger.warning, message, extra=facts))
