"""What the rule files hold and have derived, and their parameters."""

from dataclasses import asdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router

from bpmn.feel import to_json, type_name
from orchestrator.situations import entities, firings
from orchestrator.situations.explaining import Answer
from orchestrator.situations.files import LiveFile, find_file, live_files
from orchestrator.situations.looking import Lookout
from orchestrator.situations.rewriting import as_typed
from orchestrator.situations.windows import windows_now
from orchestrator.solutions.tuning import set_parameter
from webapp.api import rule_schemas as schemas
from webapp.api.batches import REFUSALS, Refusal, actor_of
from workers.rule_functions import functions_for

router = Router(tags=["rules"])


def giving(schema: Any) -> dict[int, Any]:
    return {200: schema, 409: Refusal, 413: Refusal} | REFUSALS


def exactly(answer: object) -> HttpResponse:
    """Not through the schema, which would turn exact numbers into floats."""
    return HttpResponse(to_json(answer), content_type="application/json")


def standing(file: LiveFile) -> dict[str, object]:
    return {
        "version": file.version.number,
        "as_of": file.now,
        "position": file.monitor.position if file.monitor else file.log_end,
    }


@router.get("/rules", response=giving(list[schemas.RuleFile]), summary="List the live rule files")
def get_files(request: HttpRequest) -> HttpResponse:
    return exactly(
        [
            {
                "name": file.name,
                "version": file.version.number,
                "situations": list(file.situations),
                "entities": list(file.entity_kinds),
                "windows": list(file.rules.windows),
                "monitor": asdict(progress) if (progress := file.progress) else None,
            }
            for file in live_files()
        ]
    )


@router.get("/rules/{name}/entity", response=giving(schemas.Entity), summary="Read an entity")
def get_entity(request: HttpRequest, name: str, key: str, by: str = "") -> HttpResponse:
    """`by` is one of the file's `entities`, by default the first."""
    file = find_file(name)
    entity = entities.look_up(file, by, key, functions_for(file.version))
    timers = [
        {
            "rule": timer.table.rule,
            "due": timer.due,
            "trigger": timer.trigger.envelope(file.zone),
            "would_fire": bool(timer.row),
        }
        for timer in entity.timers
    ]
    return exactly(
        standing(file)
        | {
            "by": entity.by,
            "key": entity.key,
            "state": {window.name: next(iter(window.latest), None) for window in entity.windows if window.is_state},
            "windows": {window.name: asdict(window) for window in entity.windows},
            "timers": timers,
            "situations": {answer.situation: explained(answer) for answer in entity.answers},
        }
    )


def explained(answer: Answer) -> dict[str, object]:
    rows = [
        {
            "row": row.number,
            "state": row.state.value,
            "why": str(row.why),
            "conditions": [
                {"words": c.words, "holds": c.holds, "found": c.found and str(c.found)} for c in row.conditions
            ],
        }
        for row in answer.rows
    ]
    nearest = answer.nearest
    return {"state": nearest.state.value, "why": str(nearest.why), "last_fired_at": answer.last_fired_at, "rows": rows}


@router.get("/rules/{name}/aggregates", response=giving(schemas.Aggregates), summary="Read the global windows")
def get_aggregates(request: HttpRequest, name: str) -> HttpResponse:
    file = find_file(name)
    return exactly(
        standing(file) | {"windows": {window.name: asdict(window) for window in windows_now(Lookout(file, {}))}}
    )


@router.get("/rules/{name}/events", response=giving(schemas.Derived), summary="Follow the derived events")
def get_derived(request: HttpRequest, name: str, asked: Query[schemas.Cursor]) -> HttpResponse:
    """In log order, each with its causes. Pass `next` as `after` to go on, now or at any later time."""
    batch = firings.derived_after(find_file(name), asked.after, asked.limit, asked.type)
    return exactly({"events": list(map(asdict, batch.firings)), "next": batch.next, "has_more": batch.has_more})


@router.get("/rules/{name}/parameters", response=giving(schemas.Parameters), summary="Read the parameters")
def get_parameters(request: HttpRequest, name: str) -> HttpResponse:
    return parameters_of(find_file(name))


@router.put("/rules/{name}/parameters/{parameter}", response=giving(schemas.Parameters), summary="Change a parameter")
def put_parameter(request: HttpRequest, name: str, parameter: str, body: schemas.Change) -> HttpResponse:
    """It deploys the file with that one value changed, if the solution's scenario sheets pass."""
    version = set_parameter(name, parameter, as_typed(body.value), body.version, actor_of(request), body.reason)
    return parameters_of(LiveFile(version))


def parameters_of(file: LiveFile) -> HttpResponse:
    parameters = {
        name: {
            "value": known.value,
            "kind": type_name(known.value),
            "label": known.label,
            "description": known.description,
        }
        for name, known in file.rules.parameters.items()
    }
    return exactly({"version": file.version.number, "parameters": parameters})
