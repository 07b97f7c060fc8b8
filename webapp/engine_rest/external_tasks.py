"""External tasks, which are our jobs."""

from typing import Annotated, Any

from django.db.models import Q
from django.http import HttpResponse
from msgspec import Meta

from orchestrator import clock
from orchestrator.people.actors import Actor
from orchestrator.processes import (
    CompleteJob,
    FailJob,
    SetJobAttempts,
    SetVariables,
    ThrowJobError,
    apply_all,
    apply_one,
    leases,
)
from orchestrator.processes.models import Job
from webapp.engine_rest import times, values, waits
from webapp.engine_rest.filters import (
    flag,
    flags,
    keyed,
    named,
    timed,
    where,
)
from webapp.engine_rest.listing import Stored
from webapp.engine_rest.reading import Count, Given, Milliseconds, Name
from webapp.engine_rest.routes import Json, route
from webapp.engine_rest.tasks import BpmnError

Duration = Annotated[int, Meta(gt=0, le=32 * 10**12)]
JOBS = waits.placed(Job.objects.all())


def is_locked() -> Q:
    return Q(worker__isnull=False, available_at__gt=clock.now())


def lock_ends(relation: str) -> Any:
    return lambda value: timed("available_at", relation)(value) & Q(worker__isnull=False)


def shape(job: Any) -> Json:
    return {
        "id": str(job.id),
        "topicName": job.topic,
        "workerId": job.worker,
        "lockExpirationTime": times.written(job.available_at or job.on_resume) if job.worker else None,
        "createTime": times.written(job.created_at),
        "retries": job.attempts_left,
        "errorMessage": job.error,
        "activityId": job.element,
        "activityInstanceId": waits.activity_instance_of(job),
        "businessKey": job.business_key or None,
        "processDefinitionVersionTag": None,
        "priority": 0,
        "suspended": job.suspended,
        **waits.place(job),
    }


EXTERNAL_TASKS = Stored(
    rows=lambda actor, given: JOBS.defer("error_details"),
    shape=shape,
    filters={
        **waits.FILTERS,
        **waits.AT_ACTIVITY,
        **flags("suspended", "active", Q(suspended=True)),
        **keyed("externalTaskId", "id"),
        **named("topicName", "topic"),
        **flags("noRetriesLeft", "withRetriesLeft", Q(attempts_left=0)),
        "workerId": where("worker"),
        "locked": flag(is_locked),
        "notLocked": flag(lambda: ~is_locked()),
        "lockExpirationBefore": lock_ends("lt"),
        "lockExpirationAfter": lock_ends("gt"),
    },
    sorts=waits.SORTS | {"id": "id", "lockExpirationTime": "available_at", "createTime": "created_at"},
)
EXTERNAL_TASKS.serve("external-task")


@route("GET external-task/<id>")
def get(actor: Actor, id: int) -> Json:
    return shape(EXTERNAL_TASKS.one(actor, id, "external task"))


@route("GET external-task/<id>/errorDetails")
def error_details(actor: Actor, id: int) -> HttpResponse | None:
    details = EXTERNAL_TASKS.one(actor, id, "external task").error_details
    return HttpResponse(details, content_type="text/plain; charset=utf-8") if details else None


class Worker(Given, frozen=True):
    worker_id: Name


class Completion(Worker, frozen=True):
    variables: Json = {}
    local_variables: Json = {}


@route("POST external-task/<id>/complete")
def complete(actor: Actor, id: int, given: Completion) -> None:
    (variables, types), local = values.written(given.variables), values.written(given.local_variables)
    results: Json = {"variables": variables, "local_variables": local.variables, "types": local.types | types}
    apply_one(CompleteJob(id, given.worker_id, actor=actor, **results))


class Failure(Completion, frozen=True):
    error_message: str = ""
    error_details: str | None = None
    retries: Count = 0
    retry_timeout: Milliseconds = 0


@route("POST external-task/<id>/failure")
def failure(actor: Actor, id: int, given: Failure) -> None:
    fail = FailJob(
        id,
        given.worker_id,
        error=given.error_message,
        details=given.error_details,
        attempts_left=given.retries,
        delay=given.retry_timeout * times.MILLISECOND,
        actor=actor,
    )
    writes = []
    for typed_values, local in ((given.local_variables, True), (given.variables, False)):
        if typed_values:
            job, (variables, types) = EXTERNAL_TASKS.one(actor, id, "external task"), values.written(typed_values)
            writes.append(SetVariables(job.instance_id, variables, (), job.token, local, actor=actor, types=types))
    apply_all(fail, *writes)


class WorkersError(BpmnError, frozen=True, kw_only=True):
    worker_id: Name


@route("POST external-task/<id>/bpmnError")
def bpmn_error(actor: Actor, id: int, given: WorkersError) -> None:
    variables, types = values.written(given.variables)
    error: Json = {"code": given.error_code, "message": given.error_message, "variables": variables}
    apply_one(ThrowJobError(id, given.worker_id, actor=actor, types=types, **error))


class Lock(Worker, frozen=True):
    lock_duration: Duration


@route("POST external-task/<id>/lock")
def lock(id: int, given: Lock) -> None:
    leases.take(id, given.worker_id, given.lock_duration * times.MILLISECOND)


class Extension(Worker, frozen=True):
    new_duration: Duration


@route("POST external-task/<id>/extendLock")
def extend_lock(id: int, given: Extension) -> None:
    leases.extend(id, given.worker_id, given.new_duration * times.MILLISECOND)


@route("POST external-task/<id>/unlock")
def unlock(id: int) -> None:
    leases.release(id)


class Retries(Given, frozen=True):
    retries: Count


@route("PUT external-task/<id>/retries")
def retries(actor: Actor, id: int, given: Retries) -> None:
    apply_one(SetJobAttempts(id, given.retries, actor=actor))
