"""The history of instances and tasks, which have rows of their own."""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q, Subquery

from bpmn.engine.effects import ElementEntered
from orchestrator import catalog
from orchestrator.people.actors import SYSTEM, Actor
from orchestrator.processes import access, history
from orchestrator.processes.models import Incident, State, Step
from webapp.engine_rest import ids, instances, tasks, times, waits
from webapp.engine_rest.filters import among, count, flag, flags, named, opposite, period, row_id, timed, where
from webapp.engine_rest.listing import Stored, nulls
from webapp.engine_rest.routes import TASK_WORKERS, Json, route

INCIDENTS = Incident.objects.filter(instances.OWN)
STARTER = Subquery(Step.objects.filter(root=OuterRef("id")).order_by("id").values("actor")[:1])


def state_of(instance: Any) -> str:
    if instance.state == State.CANCELLED:
        return "INTERNALLY_TERMINATED" if instance.call else "EXTERNALLY_TERMINATED"
    return "SUSPENDED" if instance.suspended else str(instance.state).upper()


def start_of(instance: Any) -> str | None:
    """Most processes have one start event, which saves reading the history."""
    starts = catalog.process_of(instance.version).starts
    if len(starts) == 1:
        return starts[0].element
    facts = (fact for step in history.steps_of(instance.tree) for fact in step.facts)
    return next((f.element for f in facts if isinstance(f, ElementEntered) and f.call == instance.call), None)


def reason_of(instance: Any) -> str | None:
    if state_of(instance) != "EXTERNALLY_TERMINATED":
        return None
    facts = (fact for step in history.steps_of(instance.id) if step.action == "CancelInstance" for fact in step.facts)
    return next((fact.details.get("reason") for fact in facts if isinstance(fact, history.Noted)), None)


def instance_shape(instance: Any) -> Json:
    return {
        "id": str(instance.id),
        "businessKey": instance.business_key or None,
        "processDefinitionId": ids.of_version(instance.version),
        "processDefinitionKey": instance.process,
        "processDefinitionName": instance.version.name,
        "processDefinitionVersion": instance.version.number,
        "startTime": times.written(instance.started_at),
        "endTime": times.written(instance.ended_at),
        "durationInMillis": times.milliseconds_between(instance.started_at, instance.ended_at),
        "startUserId": None if instance.started_by == SYSTEM.name else instance.started_by,
        "startActivityId": start_of(instance),
        "deleteReason": reason_of(instance),
        "rootProcessInstanceId": str(instance.tree),
        "superProcessInstanceId": instance.caller_id and str(instance.caller_id),
        "state": state_of(instance),
        **nulls("removalTime superCaseInstanceId caseInstanceId tenantId restartedProcessInstanceId"),
    }


INSTANCES = Stored(
    rows=lambda actor, given: instances.ALL.select_related("version").annotate(started_by=STARTER),
    shape=instance_shape,
    filters={
        **instances.FILTERS,
        **instances.with_incidents(INCIDENTS),
        **named("processInstanceBusinessKey", "business_key"),
        **named("processDefinitionName", "version__name"),
        **period("started", "started_at", inclusive=True),
        **period("finished", "ended_at", inclusive=True),
        **flags("unfinished", "finished", Q(ended_at=None)),
        "processInstanceIdNotIn": opposite(among("id", row_id)),
        "active": flag(Q(state=State.ACTIVE, suspended=False)),
        "suspended": flag(Q(suspended=True)),
        "completed": flag(Q(state=State.COMPLETED)),
        "externallyTerminated": flag(Q(state=State.CANCELLED, call=0)),
        "internallyTerminated": flag(Q(state=State.CANCELLED, call__gt=0)),
        "withIncidents": flag(Q(Exists(INCIDENTS))),
        "startedBy": where("started_by"),
        "superProcessInstanceId": where("caller", row_id),
        "subProcessInstanceId": instances.caller_of,
        "activeActivityIdIn": instances.waiting_at,
    },
    variables=instances.BY_VARIABLES,
    sorts={
        **instances.SORTS,
        "definitionName": "version__name",
        "definitionVersion": "version__number",
        "startTime": "started_at",
        "endTime": "ended_at",
        "duration": F("ended_at") - F("started_at"),
    },
)
INSTANCES.serve("history/process-instance")


@route("GET history/process-instance/<id>")
def get_instance(actor: Actor, id: int) -> Json:
    return instance_shape(INSTANCES.one(actor, id, "instance"))


TASK_STATES = {State.ACTIVE: "Created", State.COMPLETED: "Completed", State.CANCELLED: "Deleted"}
DELETE_REASONS = {State.COMPLETED: "completed", State.CANCELLED: "deleted"}


def task_shape(task: Any) -> Json:
    return {
        **tasks.basics(task),
        **nulls("caseDefinitionKey removalTime"),
        "activityInstanceId": waits.activity_instance_of(task),
        "rootProcessInstanceId": str(task.root_id),
        "startTime": times.written(task.created_at),
        "endTime": times.written(task.ended_at),
        "duration": times.milliseconds_between(task.created_at, task.ended_at),
        "deleteReason": DELETE_REASONS.get(task.state),
        "taskState": TASK_STATES[task.state],
    }


def ended_for(value: object) -> Q:
    return Q(state__in=[state for state, reason in DELETE_REASONS.items() if reason == value])


Stored(
    rows=lambda actor, given: tasks.placed(access.visible_to(actor)),
    shape=task_shape,
    filters={
        **tasks.FILTERS,
        **named("taskName", "name"),
        **named("taskAssignee", "assignee"),
        **period("started", "created_at", inclusive=True),
        **period("finished", "ended_at", inclusive=True),
        **period("taskDueDate", "due"),
        **flags("unfinished", "finished", Q(ended_at=None)),
        **flags("processUnfinished", "processFinished", Q(instance__ended_at=None)),
        **flags("withCandidateGroups", "withoutCandidateGroups", Q(Exists(tasks.GROUPS))),
        "rootProcessInstanceId": where("root", row_id),
        "taskDeleteReason": ended_for,
        "taskPriority": where("priority", count),
        "taskDueDate": timed("due", "exact"),
        "withoutTaskDueDate": flag(Q(due=None)),
        "taskInvolvedUser": tasks.involving,
        "taskInvolvedGroup": tasks.to_groups(where("name")),
        "taskHadCandidateUser": tasks.to_user,
        "taskHadCandidateGroup": tasks.to_groups(where("name")),
    },
    variables=tasks.BY_VARIABLES,
    telling=tasks.tells_of_the_case,
    sorts={
        **tasks.SORTS,
        "taskId": "id",
        "taskName": "name",
        "taskDefinitionKey": "element",
        "startTime": "created_at",
        "endTime": "ended_at",
        "duration": F("ended_at") - F("created_at"),
    },
).serve("history/task", TASK_WORKERS)
