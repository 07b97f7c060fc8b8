"""Running process instances."""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from bpmn.errors import NotFound
from orchestrator.database import look_up, transactional
from orchestrator.people.actors import Actor
from orchestrator.processes import CancelInstance, StartProcess, apply_one
from orchestrator.processes.commands import Started
from orchestrator.processes.declared import types_in
from orchestrator.processes.instances import last_variables
from orchestrator.processes.models import Incident, Instance, Job, Subscription, Task, Timer
from webapp.engine_rest import ids, values
from webapp.engine_rest.filters import (
    EVERYTHING,
    UNTENANTED,
    Filter,
    Filters,
    OnVariables,
    among,
    flag,
    flags,
    keyed,
    named,
    row_id,
    version_id,
    where,
)
from webapp.engine_rest.incidents import ABOUT_INCIDENTS
from webapp.engine_rest.listing import Stored
from webapp.engine_rest.reading import Given, Text
from webapp.engine_rest.routes import Json, route

OWN = Q(root=Coalesce(OuterRef("root"), OuterRef("id")), instance=OuterRef("id"))
OPEN_INCIDENTS = Incident.objects.filter(OWN, resolved_at=None)
WAITS: list[QuerySet[Any]] = [
    Job.objects.filter(OWN),
    Task.objects.filter(OWN, ended_at=None),
    Timer.objects.filter(OWN),
    Subscription.objects.filter(OWN),
    OPEN_INCIDENTS,
]
CALLED = Instance.objects.filter(root=Coalesce(OuterRef("root"), OuterRef("id")), caller=OuterRef("id"))

BY_VARIABLES = {
    "variables": OnVariables(
        Coalesce(F("root__snapshot"), F("snapshot")), lambda row: last_variables(row.tree_snapshot, row.tree, row.call)
    )
}


def waiting_at(value: object) -> Q:
    return Q(*(Exists(waits.filter(among("element")(value))) for waits in WAITS), _connector=Q.OR)


def having(related: QuerySet[Any], filter: Filter) -> Filter:
    return lambda value: Q(Exists(related.filter(filter(value))))


def with_incidents(incidents: QuerySet[Incident]) -> Filters:
    return {name: having(incidents, filter) for name, filter in ABOUT_INCIDENTS.items()}


def caller_of(value: object) -> Q:
    return Q(id__in=Instance.objects.filter(id=row_id(value)).values("caller"))


FILTERS: Filters = {
    **keyed("processInstanceId", "id"),
    **keyed("processDefinitionId", "version", version_id),
    **named("processDefinitionKey", "process"),
    **UNTENANTED,
    "rootProcessInstances": flag(Q(root=None)),
}
SORTS = {"instanceId": "id", "definitionKey": "process", "definitionId": "version_id", "businessKey": "business_key"}


def shape_of(id: int, business_key: str, ended: bool, key: str, number: int, version: int, suspended: bool) -> Json:
    return {
        "id": str(id),
        "definitionId": ids.definition(key, number, version),
        "definitionKey": key,
        "businessKey": business_key or None,
        "ended": bool(ended),
        "suspended": bool(suspended),
        "caseInstanceId": None,
        "tenantId": None,
        "links": [],
    }


def shape(row: Any) -> Json:
    return shape_of(row.id, row.business_key, row.ended_at, row.process, row.number, row.version_id, row.suspended)


def described(id: int) -> Json:
    """It follows many starts and messages, so it does without the ORM."""
    sql = """SELECT instance.id, business_key, ended_at IS NOT NULL, process, number, version_id, suspended
             FROM orchestrator_instance instance JOIN orchestrator_version version ON version.id = version_id
             WHERE instance.id = %s"""
    for row in look_up(sql, id):
        return shape_of(*row)
    raise NotFound(f"the instance {id} has been deleted")


def typed_variables(id: int) -> Json:
    """Of the process itself, also when it has ended."""
    instance = Instance.objects.select_related("root").get(id=id)
    variables = last_variables((instance.root or instance).snapshot or "", instance.tree, instance.call)
    return values.all_typed(variables, types_in([instance.tree])[instance.tree], deserialize=True)


def started(command: StartProcess) -> Json:
    match apply_one(command):
        case Started(instance=int(id)) as it:
            return shape_of(id, command.business_key, it.has_ended, it.process, it.number, it.version, suspended=False)
        case placed:
            return described(placed.instance)


@transactional
def started_with_variables(command: StartProcess) -> Json:
    id = apply_one(command).instance
    return described(id) | {"variables": typed_variables(id)}


ALL = Instance.objects.defer("snapshot").annotate(number=F("version__number"))
RUNNING = Stored(
    rows=lambda actor, given: ALL.filter(ended_at=None),
    shape=shape,
    filters={
        **FILTERS,
        **flags("suspended", "active", Q(suspended=True)),
        **named("businessKey", "business_key"),
        **keyed("deploymentId", "version__deployment"),
        **with_incidents(OPEN_INCIDENTS),
        "withIncident": flag(Q(Exists(OPEN_INCIDENTS))),
        "superProcessInstance": where("caller", row_id),
        "subProcessInstance": caller_of,
        "leafProcessInstances": flag(~Q(Exists(CALLED.filter(ended_at=None)))),
        "activityIdIn": waiting_at,
        "processDefinitionWithoutTenantId": flag(EVERYTHING),
    },
    variables=BY_VARIABLES,
    sorts=SORTS,
)
RUNNING.serve("process-instance")


@route("GET process-instance/<id>")
def get(actor: Actor, id: int) -> Json:
    return shape(RUNNING.one(actor, id, "instance"))


class Deletion(Given, frozen=True):
    fail_if_not_exists: bool = True
    delete_reason: Text = ""
    # Neither listeners nor mappings ever run on a cancellation.
    skip_custom_listeners: bool = False
    skip_io_mappings: bool = False


@route("DELETE process-instance/<id>")
def delete(actor: Actor, id: str, given: Deletion) -> None:
    try:
        apply_one(CancelInstance(ids.existing(id), reason=given.delete_reason, actor=actor))
    except NotFound:
        if given.fail_if_not_exists:
            raise
