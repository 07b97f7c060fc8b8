"""Training runs."""

import json
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import Router, Schema

from bpmn.feel import to_json
from orchestrator.learning import runs
from orchestrator.learning.models import TrainingRun
from webapp.api.batches import REFUSALS, Refusal, actor_of

router = Router(tags=["training"])
LISTED_MAX = 50


class NewRun(Schema):
    model: str
    settings: dict[str, Any] = {}


class Run(Schema):
    id: int
    model: str
    state: Literal["waiting", "running", "finished", "failed", "cancelled"]
    stage: str
    progress: float
    started_by: str
    started_at: datetime
    ended_at: datetime | None
    error: str
    version: int | None
    report: dict[str, Any] | None


def shown(run: TrainingRun) -> dict[str, Any]:
    return {name: getattr(run, name) for name in Run.model_fields}


@router.post("/training-runs", response={202: Run, 409: Refusal} | REFUSALS)
def start_training(request: HttpRequest, body: NewRun) -> HttpResponse:
    """Train a new version of a model, which is not made live. `settings` are as under `training` in a rule file."""
    settings = json.loads(to_json(body.settings))  # H2O takes floats
    return JsonResponse(shown(runs.start_run(body.model, settings, actor_of(request))), status=202)


@router.get("/training-runs", response={200: list[Run]} | REFUSALS)
def list_training_runs(request: HttpRequest, model: str) -> HttpResponse:
    """A model's latest 50, the newest first."""
    return JsonResponse([shown(run) for run in runs.runs_of(model)[:LISTED_MAX]], safe=False)


@router.get("/training-runs/{id}", response={200: Run} | REFUSALS)
def training_run(request: HttpRequest, id: int) -> HttpResponse:
    return JsonResponse(shown(runs.find_run(id)))


@router.post("/training-runs/{id}/cancel", response={200: Run, 409: Refusal} | REFUSALS)
def cancel_training(request: HttpRequest, id: int) -> HttpResponse:
    return JsonResponse(shown(runs.cancel_run(id, actor_of(request))))
