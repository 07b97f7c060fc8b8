"""What the lists of tasks, jobs, incidents and subscriptions have in common: their place in an instance."""

from typing import Any, TypeVar

from django.db.models import F, Q, QuerySet

from orchestrator.processes.instances import owned_by
from orchestrator.processes.models import Instance, Wait
from webapp.engine_rest import ids
from webapp.engine_rest.filters import UNTENANTED, Filter, Filters, keyed, named, text, version_id
from webapp.engine_rest.routes import Json

W = TypeVar("W", bound=Wait)


def placed(waits: QuerySet[W]) -> QuerySet[W]:
    """With what `place` needs, and without the instance's snapshot."""
    annotated: QuerySet[W] = waits.annotate(
        key=F("instance__version__key"),
        number=F("instance__version__number"),
        version=F("instance__version"),
        business_key=F("instance__business_key"),
    )
    return annotated


def place(wait: Any) -> Json:
    return {
        "processInstanceId": str(wait.instance_id),
        "executionId": ids.execution(wait.instance_id, wait.token),
        "processDefinitionId": ids.definition(wait.key, wait.number, wait.version),
        "processDefinitionKey": wait.key,
        "tenantId": None,
    }


def activity_instance_of(wait: Any) -> str:
    return ids.activity_instance(wait.element, wait.instance_id, wait.token)


def of_instances(filters: Filters) -> Filters:
    """Filters on instances, as filters on their waits."""

    def lifted(filter: Filter) -> Filter:
        return lambda value: owned_by(Instance.objects.filter(filter(value)))

    return {name: lifted(filter) for name, filter in filters.items()}


def in_execution(value: object) -> Q:
    instance, token = ids.instance_and_token(text(value))
    whole = owned_by(Instance.objects.filter(id=instance))
    return whole if token is None else whole & Q(token=token)


FILTERS: Filters = {
    **of_instances(keyed("processInstanceId", "id") | named("processInstanceBusinessKey", "business_key")),
    **keyed("processDefinitionId", "instance__version", version_id),
    **named("processDefinitionKey", "instance__process"),
    **named("processDefinitionName", "instance__version__name"),
    **UNTENANTED,
    "executionId": in_execution,
}
AT_ACTIVITY = named("activityId", "element")
SORTS = {
    "processInstanceId": "instance_id",
    "instanceId": "instance_id",
    "executionId": "instance_id",
    "processDefinitionId": "instance__version_id",
    "processDefinitionKey": "instance__process",
}
