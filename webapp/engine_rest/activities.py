"""Activity instances: those of the past as a list, and the present ones as a tree."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q

from bpmn.diagram.model import Element, Raised
from bpmn.errors import NotFound
from orchestrator.processes.history import Visit
from orchestrator.processes.models import Incident
from webapp.engine_rest import ids, instances, times
from webapp.engine_rest.filters import flag, flags, named, period, text, timed, where
from webapp.engine_rest.instructions import BODY
from webapp.engine_rest.listing import Derived
from webapp.engine_rest.pasts import Past, activity_of, mentioning, of_instance, pasts
from webapp.engine_rest.routes import Json, route

# Camunda's names for events: a pattern for each position, and those that break it.
EVENT_TYPES = {
    "startEvent": "{event}StartEvent",
    "endEvent": "{event}EndEvent",
    "boundaryEvent": "boundary{Event}",
    "intermediateCatchEvent": "intermediate{Event}Catch",
    "intermediateThrowEvent": "intermediate{Event}ThrowEvent",
}
IRREGULAR = {
    "noneStartEvent": "startEvent",
    "timerStartEvent": "startTimerEvent",
    "boundaryCancel": "cancelBoundaryCatch",
    "boundaryCompensation": "compensationBoundaryCatch",
    "intermediateTimerCatch": "intermediateTimer",
    "intermediateConditionalCatch": "intermediateConditional",
    "intermediateSignalThrowEvent": "intermediateSignalThrow",
}


def type_of(element: Element) -> str:
    if element.kind not in EVENT_TYPES:
        return element.kind
    first = next(iter(element.catches + element.throws), None)
    if first is None:
        event = "message" if element.work else "none"
    else:
        event = first.kind if isinstance(first, Raised) else type(first).__name__.lower()
    name = EVENT_TYPES[element.kind].format(event=event, Event=event.capitalize())
    return IRREGULAR.get(name, name)


def basics(past: Past, visit: Visit) -> Json:
    element = past.element(visit.element)
    return {
        "id": past.activity_instance(visit.token),
        "parentActivityInstanceId": past.activity_instance(visit.scope),
        "activityId": activity_of(visit),
        "activityName": element.name or None,
        "activityType": "multiInstanceBody" if visit.body else type_of(element),
    }


def rows(wanted: Q, given: Json) -> Iterator[Json]:
    for past in pasts(wanted):
        for visit in past.visits.values():
            task, called = past.tree.tasks.get(visit.token), past.tree.called.get(visit.token)
            element = past.element(visit.element)
            yield {
                **basics(past, visit),
                **past.place,
                "executionId": ids.execution(past.instance.id, visit.token),
                "taskId": past.task_id(visit.token),
                "assignee": task and task.assignee,
                "calledProcessInstanceId": called and str(called),
                "calledCaseInstanceId": None,
                "startTime": times.written(visit.entered_at),
                "endTime": times.written(visit.left_at),
                "durationInMillis": times.milliseconds_between(visit.entered_at, visit.left_at),
                "canceled": visit.cancelled,
                "completeScope": bool(visit.left_at) and not (visit.cancelled or element.outgoing),
            }


def not_ended_before(time: object) -> Q:
    return Q(ended_at=None) | timed("ended_at", "gte")(time)


def in_execution(value: object) -> Q:
    """An instance's own id stands for all its executions."""
    return Q(executionId=text(value)) | Q(processInstanceId=text(value))


Derived(
    rows=rows,
    filters={
        **instances.FILTERS,
        **dict.fromkeys(("activityInstanceId", "executionId"), lambda id: of_instance(text(id))),
        "activityId": lambda id: mentioning(text(id).removesuffix(BODY)),
        "unfinished": flag(Q(ended_at=None)),
        "startedAfter": not_ended_before,
        "finishedAfter": not_ended_before,
    },
    field_filters={
        **named("activityId", "activityId"),
        **named("activityName", "activityName"),
        **period("started", "startTime", inclusive=True),
        **period("finished", "endTime", inclusive=True),
        **flags("unfinished", "finished", Q(endTime=None)),
        "activityInstanceId": where("id"),
        "executionId": in_execution,
        "activityType": where("activityType"),
        "taskAssignee": where("assignee"),
        "canceled": flag(Q(canceled=True)),
        "completeScope": flag(Q(completeScope=True)),
    },
    sorts={
        **{
            name: name for name in ("executionId", "activityId", "activityName", "activityType", "startTime", "endTime")
        },
        "activityInstanceId": "id",
        "instanceId": "processInstanceId",
        "definitionId": "processDefinitionId",
        "duration": "durationInMillis",
        # Sorting is stable, and the rows come in the order of their occurrence.
        "occurrence": "startTime",
    },
).serve("history/activity-instance")


@route("GET history/activity-instance/<id>")
def get(id: str) -> Json:
    for row in rows(of_instance(id), {}):
        if row["id"] == id:
            return row
    raise NotFound(f"there is no activity instance {id[:255]!r}")


@route("GET process-instance/<id>/activity-instances")
def tree(id: int) -> Json:
    past = next(pasts(Q(id=id, ended_at=None)), None)
    if past is None:
        raise NotFound(f"the instance {id} does not exist, or has ended")
    version, inside, incidents = past.instance.version, defaultdict(list), defaultdict(list)
    active = {token: visit for token, visit in past.visits.items() if not visit.left_at}
    for visit in active.values():
        inside[visit.scope if visit.scope in active else 0].append(visit)
    for incident in Incident.objects.filter(root=past.tree.root, instance=id, resolved_at=None).order_by("id"):
        described = {"id": str(incident.id), "activityId": incident.element}
        incidents[incident.token if incident.token in active else 0].append(described)

    def node(token: int, basic: Json) -> Json:
        return {
            **basic,
            "name": basic["activityName"],
            "processInstanceId": str(id),
            "processDefinitionId": ids.of_version(version),
            "executionIds": [ids.execution(id, token)],
            "childActivityInstances": [node(visit.token, basics(past, visit)) for visit in inside[token]],
            "childTransitionInstances": [],
            "incidents": incidents[token],
            "incidentIds": [incident["id"] for incident in incidents[token]],
        }

    names = {"activityId": ids.of_version(version), "activityName": version.name, "activityType": "processDefinition"}
    return node(0, {"id": str(id), "parentActivityInstanceId": None, **names})
