"""Incidents, open and past. Each names, as its `configuration`, the job or external task whose retries resolve it."""

from typing import Any

from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Cast, Concat

from orchestrator.people.actors import Actor
from orchestrator.processes.models import Incident, Job, Timer
from webapp.engine_rest import times, waits
from webapp.engine_rest.filters import NOTHING, Filters, flags, keyed, named, period, text, where
from webapp.engine_rest.listing import Stored, nulls
from webapp.engine_rest.routes import Json, route

# A token that has stopped is shown as a failed job, since that is what Camunda's callers know how to retry.
STOPPED = "incident-"
OF_EXTERNAL_TASK = Q(source=Incident.Source.JOB)
TYPES = {"failedExternalTask": OF_EXTERNAL_TASK, "failedJob": ~OF_EXTERNAL_TASK}

ABOUT_INCIDENTS: Filters = {
    **keyed("incidentId", "id"),
    **named("incidentMessage", "cause"),
    "incidentType": lambda value: TYPES.get(text(value), NOTHING),
}


def id_of(failed: QuerySet[Any]) -> Cast:
    return Cast(Subquery(failed.filter(root=OuterRef("root"), token=OuterRef("token")).values("id")[:1]), TextField())


ALL = waits.placed(Incident.objects.defer("unsent")).annotate(
    configuration=Case(
        When(OF_EXTERNAL_TASK, then=id_of(Job.objects.all())),
        When(source=Incident.Source.TIMER, then=id_of(Timer.objects.all())),
        default=Concat(Value(STOPPED), Cast(F("id"), TextField()), output_field=TextField()),
    )
)
FILTERS: Filters = {
    **waits.FILTERS,
    **waits.AT_ACTIVITY,
    **ABOUT_INCIDENTS,
    **keyed("causeIncidentId", "id"),
    **keyed("rootCauseIncidentId", "id"),
    "failedActivityId": where("element"),
    "configuration": where("configuration"),
}
SORTS = waits.SORTS | {"incidentId": "id", "incidentMessage": "cause", "activityId": "element"}


def basics(incident: Any) -> Json:
    return {
        **dict.fromkeys(("id", "causeIncidentId", "rootCauseIncidentId"), str(incident.id)),
        **dict.fromkeys(("activityId", "failedActivityId"), incident.element),
        **nulls("jobDefinitionId annotation"),
        **waits.place(incident),
        "incidentType": "failedExternalTask" if incident.source == Incident.Source.JOB else "failedJob",
        "incidentMessage": incident.cause,
        "configuration": incident.configuration,
    }


def shape(incident: Any) -> Json:
    return basics(incident) | {"incidentTimestamp": times.written(incident.created_at)}


def past_shape(incident: Any) -> Json:
    return {
        **basics(incident),
        **nulls("removalTime historyConfiguration"),
        "rootProcessInstanceId": str(incident.root_id),
        "createTime": times.written(incident.created_at),
        "endTime": times.written(incident.resolved_at),
        "open": incident.resolved_at is None,
        "resolved": incident.resolved_at is not None,
        "deleted": False,
    }


OPEN = Stored(
    rows=lambda actor, given: ALL.filter(resolved_at=None),
    shape=shape,
    filters=FILTERS | period("incidentTimestamp", "created_at"),
    sorts=SORTS | {"incidentTimestamp": "created_at"},
)
OPEN.serve("incident", methods="GET")

Stored(
    rows=lambda actor, given: ALL.all(),
    shape=past_shape,
    filters={
        **FILTERS,
        **period("createTime", "created_at"),
        **period("endTime", "resolved_at"),
        **flags("open", "resolved", Q(resolved_at=None)),
    },
    sorts=SORTS | {"createTime": "created_at", "endTime": "resolved_at"},
).serve("history/incident", methods="GET")


@route("GET incident/<id>")
def get(actor: Actor, id: int) -> Json:
    return shape(OPEN.one(actor, id, "incident"))
