"""Variable instances, past and present: each variable of each scope, with its last value."""

from base64 import urlsafe_b64encode
from collections.abc import Iterator

from django.db.models import Q
from django.http import HttpResponse

from bpmn.errors import NotFound
from orchestrator.processes.history import PastVariable
from orchestrator.processes.models import Task
from webapp.engine_rest import filters, ids, instances, times, values
from webapp.engine_rest.filters import Filters, among, named, row_id, text
from webapp.engine_rest.listing import Derived, nulls, option
from webapp.engine_rest.pasts import Past, mentioning, of_instance, pasts
from webapp.engine_rest.reading import listed
from webapp.engine_rest.routes import Json, route
from webapp.engine_rest.variables import Reading, data_of

NOT_KEPT = nulls("caseDefinitionKey caseDefinitionId caseInstanceId caseExecutionId batchId errorMessage")


def execution_of(past: Past, variable: PastVariable) -> str:
    return ids.execution(past.instance.id, None if variable.scope == variable.call else variable.scope)


def id_of(past: Past, variable: PastVariable) -> str:
    """A name may hold what a path cannot."""
    return f"{urlsafe_b64encode(variable.name.encode()).decode().rstrip('=')}:{execution_of(past, variable)}"


def shape(past: Past, variable: PastVariable, deserialize: bool) -> Json:
    return {
        **values.typed(variable.value, past.tree.types.get(variable.name), deserialize),
        **past.place,
        **NOT_KEPT,
        "id": id_of(past, variable),
        "name": variable.name,
        "executionId": execution_of(past, variable),
        "activityInstanceId": past.activity_instance(variable.scope),
        "taskId": past.task_id(variable.scope),
        "createTime": times.written(variable.created_at),
        "state": "DELETED" if variable.removed else "CREATED",
    }


def variables_among(wanted: Q, given: Json) -> Iterator[tuple[Past, PastVariable]]:
    name = filters.text(given["variableName"]) if "variableName" in given else None
    for past in pasts(wanted & mentioning(name)):
        variables = past.tree.variables.get(past.instance.call, ())
        yield from ((past, each) for each in variables if name in (None, each.name))


def past_rows(wanted: Q, given: Json) -> Iterator[Json]:
    deserialize, with_removed = option(given, "deserializeValues", True), option(given, "includeDeleted")
    for past, variable in variables_among(wanted & mentioning(given.get("variableValue")), given):
        has_value = "variableValue" not in given or filters.OPERATORS["eq"](variable.value, given["variableValue"])
        if has_value and (with_removed or not variable.removed):
            yield shape(past, variable, deserialize)


def present_rows(wanted: Q, given: Json) -> Iterator[Json]:
    deserialize, tests = option(given, "deserializeValues", True), filters.comparisons(given.get("variableValues", []))
    wanted &= mentioning(*(test.value if test.operator == "eq" else test.name for test in tests))
    for past, variable in variables_among(wanted & Q(ended_at=None), given):
        scope = past.visits.get(variable.scope)
        is_gone = variable.removed or (scope and scope.left_at)
        if not is_gone and all(test.holds_in({variable.name: variable.value}) for test in tests):
            yield shape(past, variable, deserialize)


def of_instances(value: object) -> Q:
    return Q(*(of_instance(text(id)) for id in listed(value, "the value")), _connector=Q.OR)


FILTERS: Filters = {
    **instances.FILTERS,
    **dict.fromkeys(("executionIdIn", "activityInstanceIdIn"), of_instances),
    "taskIdIn": lambda value: Q(id__in=Task.objects.filter(among("id", row_id)(value)).values("instance")),
}
FIELD_FILTERS: Filters = {
    **named("variableName", "name"),
    **{f"{field}In": among(field) for field in ("executionId", "activityInstanceId", "taskId")},
    "variableTypeIn": among("type", lambda value: text(value).capitalize()),
}
SORTS = {
    "instanceId": "processInstanceId",
    "variableName": "name",
    "variableType": "type",
    "activityInstanceId": "activityInstanceId",
}

Derived(
    rows=past_rows,
    filters=FILTERS,
    field_filters=FIELD_FILTERS,
    options=("deserializeValues", "includeDeleted", "variableValue"),
    sorts=SORTS,
).serve("history/variable-instance")
Derived(
    rows=present_rows,
    filters=FILTERS,
    field_filters=FIELD_FILTERS,
    options=("deserializeValues", "variableValues"),
    sorts=SORTS,
).serve("variable-instance")


def variable_named(id: str) -> tuple[Past, PastVariable]:
    for found in list(variables_among(of_instance(id), {})):
        if id_of(*found) == id:
            return found
    raise NotFound(f"there is no variable instance {id[:400]!r}")


@route("GET history/variable-instance/<id>", "GET variable-instance/<id>")
def get(id: str, given: Reading) -> Json:
    return shape(*variable_named(id), given.deserialize_value)


@route("GET history/variable-instance/<id>/data", "GET variable-instance/<id>/data")
def get_data(id: str) -> HttpResponse:
    _, variable = variable_named(id)
    return data_of(variable.name, variable.value)
