"""Batches, and the requests that start them."""

from typing import Any

from django.db.models import Q

from orchestrator.people.actors import Actor
from orchestrator.processes import SetJobAttempts, apply_together
from orchestrator.processes.models import Incident
from orchestrator.repair import batches
from orchestrator.repair.models import Batch
from orchestrator.repair.working import ITEMS_PER_TRANSACTION
from webapp.engine_rest import external_tasks, ids, jobs, selections, times
from webapp.engine_rest.filters import UNTENANTED, Filters, flags, period, row_id, text, where
from webapp.engine_rest.listing import Stored, nulls
from webapp.engine_rest.reading import Count, Given, Invalid, Text, converted
from webapp.engine_rest.repairs import Suspension
from webapp.engine_rest.routes import Json, route
from webapp.engine_rest.selections import Ids, OfInstances

TYPES: dict[str, str] = {
    Batch.Kind.RETRY: "set-job-retries",
    Batch.Kind.ATTEMPTS: "set-external-task-retries",
    Batch.Kind.CANCEL: "instance-deletion",
    Batch.Kind.SUSPEND: "instance-update-suspension-state",
    Batch.Kind.RESUME: "instance-update-suspension-state",
    Batch.Kind.MIGRATE: "instance-migration",
}


def basics(batch: Batch) -> Json:
    return {
        "id": str(batch.id),
        "type": TYPES[batch.kind],
        "totalJobs": batch.total,
        "batchJobsPerSeed": ITEMS_PER_TRANSACTION,
        "invocationsPerBatchJob": 1,
        "createUserId": batch.actor,
        "startTime": times.written(batch.created_at),
        "executionStartTime": times.written(batch.begun_at),
        **nulls("seedJobDefinitionId monitorJobDefinitionId batchJobDefinitionId tenantId"),
    }


def shape(batch: Batch) -> Json:
    return basics(batch) | {"jobsCreated": batch.total, "suspended": batch.state == Batch.State.PAUSED}


def statistics(batch: Batch) -> Json:
    counts = {"remainingJobs": batch.total - batch.done, "completedJobs": batch.done, "failedJobs": batch.failed}
    return shape(batch) | counts


def past(batch: Batch) -> Json:
    return basics(batch) | {"endTime": times.written(batch.ended_at), "removalTime": None}


def whether(condition: Q) -> Any:
    return lambda value: condition if converted(value, bool, "the value") else ~condition


FILTERS: Filters = {
    "batchId": where("id", row_id),
    "type": lambda value: Q(kind__in=[kind for kind, name in TYPES.items() if name == text(value)]),
    **UNTENANTED,
}
OF_RUNNING: Filters = {
    **FILTERS,
    **period("started", "created_at"),
    **flags("withFailures", "withoutFailures", Q(failed__gt=0)),
    "suspended": whether(Q(state=Batch.State.PAUSED)),
    "createdBy": where("actor"),
}
SORTS = {"batchId": "id", "startTime": "created_at"}
# As in Camunda, one with failures stays in the list until it is deleted.
OPEN = Q(ended_at=None) | Q(state=Batch.State.FINISHED, failed__gt=0)

RUNNING = Stored(rows=lambda actor, given: Batch.objects.filter(OPEN), shape=shape, filters=OF_RUNNING, sorts=SORTS)
RUNNING.serve("batch", methods="GET")
Stored(rows=RUNNING.rows, shape=statistics, filters=OF_RUNNING, sorts=SORTS).serve("batch/statistics", methods="GET")
Stored(
    rows=lambda actor, given: Batch.objects.all(),
    shape=past,
    filters=FILTERS | {"completed": whether(~Q(ended_at=None))},
    sorts=SORTS | {"endTime": "ended_at"},
).serve("history/batch", methods="GET")


@route("GET batch/<id>")
def get(actor: Actor, id: int) -> Json:
    return shape(RUNNING.one(actor, id, "batch"))


@route("GET history/batch/<id>")
def get_past(id: int) -> Json:
    return past(batches.find(id))


@route("DELETE batch/<id>")
def delete(actor: Actor, id: int) -> None:
    batches.stop(RUNNING.one(actor, id, "batch").id, actor)


@route("PUT batch/<id>/suspended")
def suspend(actor: Actor, id: int, given: Suspension) -> None:
    (batches.pause if given.suspended else batches.resume)(id, actor)


def started(kind: str, selection: batches.Selection, actor: Actor, **options: Any) -> Json:
    return shape(batches.start(kind, selection, actor, described="through /engine-rest", **options))


class Deletions(OfInstances, frozen=True):
    delete_reason: Text = ""
    # Neither listeners nor mappings ever run on a cancellation.
    skip_custom_listeners: bool = False
    skip_io_mappings: bool = False


@route("POST process-instance/delete")
def delete_instances(actor: Actor, given: Deletions) -> Json:
    return started("cancel", selections.chosen(actor, given), actor, reason=given.delete_reason)


class Suspensions(OfInstances, frozen=True):
    suspended: bool


@route("POST process-instance/suspended-async")
def suspend_instances(actor: Actor, given: Suspensions) -> Json:
    return started("suspend" if given.suspended else "resume", selections.chosen(actor, given), actor)


class TaskRetries(OfInstances, frozen=True):
    retries: Count
    external_task_ids: Ids = []
    external_task_query: Json | None = None

    def chosen(self, actor: Actor) -> list[int]:
        named = self.external_task_ids + selections.matches(
            external_tasks.EXTERNAL_TASKS, actor, self.external_task_query
        )
        of_instances = batches.targets("attempts", selections.as_query(selections.chosen(actor, self)))
        return sorted({*map(ids.existing, named), *of_instances.values_list("id", flat=True)})


@route("PUT external-task/retries")
def set_task_retries(actor: Actor, given: TaskRetries) -> None:
    if not (chosen := selections.at_once(given.chosen(actor))):
        raise Invalid("no external task is chosen")
    apply_together([SetJobAttempts(id, given.retries, actor=actor) for id in chosen])


@route("POST external-task/retries-async")
def set_task_retries_later(actor: Actor, given: TaskRetries) -> Json:
    return started("attempts", given.chosen(actor), actor, attempts_left=given.retries)


class JobRetries(Given, frozen=True):
    retries: Count
    job_ids: Ids = []
    job_query: Json | None = None


@route("POST job/retries")
def set_job_retries(actor: Actor, given: JobRetries) -> Json:
    """Those that have not failed have retries already."""
    failed = selections.matches(
        jobs.JOBS, actor, None if given.job_query is None else given.job_query | {"noRetriesLeft": True}
    )
    return retrying(jobs.incidents_of(given.job_ids + failed), given.retries, actor)


class InstanceRetries(Given, frozen=True):
    retries: Count
    process_instances: Ids = []
    process_instance_query: Json | None = None


@route("POST process-instance/job-retries")
def set_instances_job_retries(actor: Actor, given: InstanceRetries) -> Json:
    of = OfInstances(process_instance_ids=given.process_instances, process_instance_query=given.process_instance_query)
    incidents = batches.targets("retry", selections.as_query(selections.chosen(actor, of)))
    return retrying(incidents.exclude(source=Incident.Source.JOB), given.retries, actor)


def retrying(incidents: batches.Selection, retries: int, actor: Actor) -> Json:
    if not retries:
        raise Invalid("a job cannot be stopped by its retries; suspend its instance instead")
    return started("retry", incidents, actor)
