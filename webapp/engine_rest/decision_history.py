"""Decision instances: each evaluation in a process, and each decision that it required."""

from collections.abc import Iterator

from django.db.models import Q

from bpmn.dmn import Decision, Evaluation
from bpmn.dmn.records import outputs_of
from bpmn.engine.effects import DecisionEvaluated
from bpmn.errors import NotFound
from bpmn.feel import Value
from bpmn.feel.values import NUMBERS
from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.processes.decisions import evaluations_of
from webapp.engine_rest import ids, instances, times, values
from webapp.engine_rest.filters import among, flag, keyed, named, period, text, where
from webapp.engine_rest.listing import Derived, nulls, option
from webapp.engine_rest.pasts import Past, mentioning, of_instance, pasts
from webapp.engine_rest.routes import Json, route

UNUSED = nulls(
    "caseDefinitionId caseDefinitionKey caseInstanceId userId"
    " decisionRequirementsDefinitionId decisionRequirementsDefinitionKey"
)


def rows(wanted: Q, given: Json) -> Iterator[Json]:
    for past in pasts(wanted):
        for step in past.tree.steps:
            for fact in step.facts:
                if isinstance(fact, DecisionEvaluated) and fact.call == past.instance.call:
                    yield from rows_of(past, fact, times.written(step.at), given)


def rows_of(past: Past, fact: DecisionEvaluated, time: str | None, given: Json) -> Iterator[Json]:
    deployed, execution = catalog.current(), ids.execution(past.instance.id, fact.token)
    evaluations = [pair for pair in reversed(evaluations_of(fact)) if pair[0].kind != "knowledge"]
    for number, (decision, evaluation) in enumerate(evaluations):
        asked = deployed.version(evaluations[0][0].version or 0)
        version = deployed.newest(Kind.DECISION, decision.key, asked.deployment_id) or asked
        is_aggregate = decision.table and decision.table.aggregation and type(evaluation.result) in NUMBERS
        row = {
            **past.place,
            **UNUSED,
            "id": f"{number}:{execution}",
            "rootDecisionInstanceId": f"0:{execution}" if number else None,
            "decisionDefinitionId": ids.of_version(version),
            "decisionDefinitionKey": decision.key,
            "decisionDefinitionName": decision.name,
            "evaluationTime": time,
            "activityId": fact.element,
            "activityInstanceId": past.activity_instance(fact.token),
            "collectResultValue": evaluation.result if is_aggregate else None,
        }
        yield row | {
            "inputs": inputs(row, decision, evaluation) if option(given, "includeInputs") else None,
            "outputs": outputs(row, decision, evaluation) if option(given, "includeOutputs") else None,
        }


def clause(row: Json, place: str, id: str | None, name: str | None, value: Value) -> Json:
    return {
        **values.typed(value, None, deserialize=True),
        **nulls("errorMessage removalTime"),
        "id": f"{place}:{row['id']}",
        "decisionInstanceId": row["id"],
        "clauseId": id or None,
        "clauseName": name or None,
        "createTime": row["evaluationTime"],
        "rootProcessInstanceId": row["rootProcessInstanceId"],
    }


def inputs(row: Json, decision: Decision, evaluation: Evaluation) -> list[Json]:
    if isinstance(evaluation.inputs, dict):
        return [clause(row, f"in{n}", None, *pair) for n, pair in enumerate(evaluation.inputs.items())]
    columns = zip(decision.table.inputs if decision.table else (), evaluation.inputs, strict=True)
    return [clause(row, f"in{n}", column.id, column.label, value) for n, (column, value) in enumerate(columns)]


def outputs(row: Json, decision: Decision, evaluation: Evaluation) -> list[Json]:
    if decision.table is None:
        named_result = {"variableName": decision.variable, **nulls("ruleId ruleOrder")}
        return [clause(row, "out0", None, None, evaluation.result) | named_result]
    return [
        clause(row, f"out{n}", column.id, column.label, value)
        | {"variableName": column.name, "ruleId": rule, "ruleOrder": evaluation.rules.index(rule) + 1}
        for n, (rule, column, value) in enumerate(outputs_of(decision.table, evaluation))
    ]


Derived(
    rows=rows,
    filters=instances.FILTERS
    | dict.fromkeys(("decisionInstanceId", "rootDecisionInstanceId"), lambda id: of_instance(text(id)))
    # A required decision from another file is recorded as `file#key`.
    | {"decisionDefinitionKey": lambda key: mentioning(text(key), as_ending=True)},
    field_filters={
        **keyed("decisionInstanceId", "id", text),
        **keyed("decisionDefinitionId", "decisionDefinitionId", text),
        **named("decisionDefinitionKey", "decisionDefinitionKey"),
        **named("decisionDefinitionName", "decisionDefinitionName"),
        **period("evaluated", "evaluationTime", inclusive=True),
        "activityIdIn": among("activityId"),
        "activityInstanceIdIn": among("activityInstanceId"),
        "rootDecisionInstanceId": lambda id: where("rootDecisionInstanceId")(id) | where("id")(id),
        "rootDecisionInstancesOnly": flag(Q(rootDecisionInstanceId=None)),
    },
    sorts={"evaluationTime": "evaluationTime"},
    options=("includeInputs", "includeOutputs", "disableBinaryFetching", "disableCustomObjectDeserialization"),
).serve("history/decision-instance", methods="GET")


@route("GET history/decision-instance/<id>")
def get(id: str, given: Json) -> Json:
    for row in rows(of_instance(id), given):
        if row["id"] == id:
            return row
    raise NotFound(f"there is no decision instance {id[:255]!r}")
