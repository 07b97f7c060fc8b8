"""How a job ends: done, in a BPMN error, or in a failure that is tried again until it becomes an incident."""

from collections.abc import Callable
from datetime import UTC, timedelta

from django.db import transaction

from bpmn.engine import commands as orders
from bpmn.errors import Conflict, NotFound
from orchestrator.database import look_up
from orchestrator.people.actors import Role
from orchestrator.processes import pulse, trouble
from orchestrator.processes.commands import CompleteJob, FailJob, OnJob, SetJobAttempts, ThrowJobError
from orchestrator.processes.models import Incident, Job
from orchestrator.processes.suspending import postpone
from orchestrator.processes.wave import Place, Wave
from orchestrator.processes.writes import storable

ATTEMPTS = 3
RETRY_DELAY_S_MAX = 300


def desk(wave: Wave, commands: list[OnJob | SetJobAttempts]) -> Callable[[OnJob | SetJobAttempts], object]:
    """The answer to a completion is what its step did."""
    ids = [command.id for command in commands]
    wave.lock_owners(Job, ids)
    # The rows are locked too, as a claim does not lock the instance.
    sql = "SELECT id, root_id, token, worker, attempt, topic, claimed_at FROM orchestrator_job WHERE id = ANY(%s)"
    claims = {row[0]: row for row in look_up(f"{sql} ORDER BY id FOR UPDATE", ids)}
    reports: list[tuple[str, bool, float]] = []
    transaction.on_commit(lambda: pulse.note_reports(reports), robust=True)

    def carry_out(command: OnJob | SetJobAttempts) -> object:
        command.actor.require(Role.SERVICE)
        if command.id not in claims:
            raise NotFound(f"the job {command.id} does not exist, or has ended")
        _, root, token, worker, attempt, topic, claimed_at = claims[command.id]
        if isinstance(command, SetJobAttempts):
            set_attempts(wave, Job.objects.get(id=command.id), command.attempts_left)
            wave.note(root, command, job=command.id, attempts_left=command.attempts_left)
            return None
        if is_stale(command, worker, attempt):
            raise Conflict(f"the job {command.id} is not held by {command.worker!r}; it was last claimed by {worker!r}")
        done = None
        if root in wave.suspended:
            report_while_suspended(wave, command)
        elif isinstance(command, CompleteJob):
            done = wave.step(root, orders.Complete(token, command.variables, command.local_variables), command)
        elif isinstance(command, ThrowJobError):
            wave.step(root, orders.ThrowError(token, command.code, command.message, command.variables), command)
        elif isinstance(command, FailJob):
            fail(wave, Job.objects.get(id=command.id), command)
        if claimed_at:
            took = wave.now - (claimed_at if claimed_at.tzinfo else claimed_at.replace(tzinfo=UTC))
            reports.append((topic, isinstance(command, FailJob), took.total_seconds()))
        return done

    return carry_out


def report_while_suspended(wave: Wave, report: OnJob) -> None:
    """The work is done, and would be done again if its result were refused."""
    job = Job.objects.get(id=report.id)
    if job.postponed:
        raise Conflict(f"the job {job.id} has been reported as done, and ends when its instance is resumed")
    if isinstance(report, FailJob):
        fail(wave, job, report)
    else:
        postpone(wave, report)
        # Or its topic would count it again, with the suspension as its time.
        Job.objects.filter(id=job.id).update(claimed_at=None)


def is_stale(command: OnJob, last_worker: str | None, last_attempt: int) -> bool:
    return command.worker != last_worker or command.attempt not in (None, last_attempt)


def fail(wave: Wave, job: Job, failure: FailJob) -> None:
    job.error, job.error_details = storable(failure.error), failure.details and storable(failure.details)
    back_off = timedelta(seconds=min(2 ** min(job.attempt, 16), RETRY_DELAY_S_MAX))
    one_fewer = (ATTEMPTS if job.attempts_left is None else job.attempts_left) - 1
    attempts_left = one_fewer if failure.attempts_left is None else failure.attempts_left
    job.available_at = wave.now + (back_off if failure.delay is None else failure.delay)
    set_attempts(wave, job, attempts_left)
    trouble.log_failure(job)
    wave.note(job.root_id, failure, element=job.element, error=job.error, attempts_left=job.attempts_left)


def set_attempts(wave: Wave, job: Job, attempts_left: int) -> None:
    """A job has an open incident exactly while it has no attempt left."""
    incident = Incident.objects.filter(root=job.root_id, token=job.token, source=Incident.Source.JOB, resolved_at=None)
    job.attempts_left, job.unreported = max(attempts_left, 0), 0
    if job.attempts_left:
        job.available_at = job.available_at or job.on_resume or wave.now
        incident.update(resolved_at=wave.now)
        wave.ready_topics.add(job.topic)
    else:
        job.available_at = job.on_resume = None
        if not incident.exists():
            place = Place(job.root_id, job.instance_id, job.token, job.element)
            wave.raise_incident(place, Incident.Source.JOB, job.error or "no attempts are left", job=job)
    job.save()
