"""A model's versions, their figures, and changing which of them scores."""

from datetime import date, datetime
from typing import Annotated, Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from msgspec import json
from ninja import Field, Router, Schema

from bpmn.errors import Conflict
from orchestrator.catalog.models import ModelVersion
from orchestrator.rollout import changes, drift, figures, following, overview
from orchestrator.rollout.figures import ALWAYS, Days
from orchestrator.scoring import versions
from orchestrator.scoring.cards import card_of
from webapp.api.batches import actor_of
from webapp.api.rules import giving

router = Router(tags=["models"])

ROUNDS_FOR_A_READER = 2
MOJO = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}
DOCUMENT = giving(dict[str, Any])


class Reasoned(Schema):
    reason: str = Field("", max_length=2000, description="For the audit log.")


class Choice(Reasoned):
    version: int


class Trial(Choice):
    percent: Annotated[float, Field(ge=0, le=100, description="Of the traffic that it decides; 0 is in shadow.")] = 0


class Rollback(Reasoned):
    live: int | None = Field(None, description="Refuse unless this version is live, so that a repeat changes nothing.")


class Version(Schema):
    name: str
    number: int
    sha256: str
    origin: str
    registered_at: datetime
    registered_by: str


class Standing(Schema):
    name: str
    live: int | None
    trial: int | None
    percent: float | None
    rolls_back_to: int | None
    drifting_since: datetime | None
    scores_waiting: int = Field(description="Of all models: those that are not in the figures yet.")
    versions: list[Version]


def as_json(answer: object) -> HttpResponse:
    def described(version: ModelVersion) -> dict[str, object]:
        return {name: getattr(version, name) for name in Version.model_fields}

    return HttpResponse(json.encode(answer, enc_hook=described), content_type="application/json")


def standing_of(name: str) -> dict[str, object]:
    found = overview.standing_of(name)
    return {
        "name": name,
        "live": found.live and found.live.number,
        "trial": found.trial and found.trial.version.number,
        "percent": found.trial and round(found.trial.share * 100, 10),
        "rolls_back_to": found.rolls_back_to and found.rolls_back_to.number,
        "drifting_since": found.drifting_since,
        "scores_waiting": following.scores_waiting(),
        "versions": found.versions,
    }


def freshly_counted(name: str, number: int) -> ModelVersion:
    version = versions.find_version(name, number)
    following.catch_up(ROUNDS_FOR_A_READER)
    return version


@router.get("/models", response=giving(list[Standing]), summary="List the models")
def get_models(request: HttpRequest) -> HttpResponse:
    return as_json([standing_of(name) for name in versions.model_names()])


@router.get("/models/{name}", response=giving(Standing), summary="Read which versions a model has, and their roles")
def get_model(request: HttpRequest, name: str) -> HttpResponse:
    return as_json(standing_of(name))


@router.post("/models/{name}/versions", response=giving(Version), summary="Register a MOJO", openapi_extra=MOJO)
def post_version(request: HttpRequest, name: str) -> HttpResponse:
    """The body is the file. Nothing that is live changes."""
    content = request.read(settings.LIMITS.model_bytes + 1)
    return as_json(versions.register(name, content, by=actor_of(request)))


@router.get("/models/{name}/versions/{number}", response=DOCUMENT, summary="Read a version's card")
def get_version(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = versions.find_version(name, number)
    return as_json({"version": version, "card": card_of(version), "importances": figures.importances_of(version)})


@router.get("/models/{name}/versions/{number}/figures", response=DOCUMENT, summary="Read how a version scores")
def get_figures(
    request: HttpRequest, name: str, number: int, first: date | None = None, last: date | None = None
) -> HttpResponse:
    """For each threshold: the scores in its bin, cases a day, precision, recall and the fraud amount caught."""
    return as_json(figures.figures_of(freshly_counted(name, number), Days(first, last)))


@router.get("/models/{name}/versions/{number}/comparison", response=DOCUMENT, summary="Compare with the live version")
def get_comparison(
    request: HttpRequest, name: str, number: int, first: date | None = None, last: date | None = None
) -> HttpResponse:
    """Over the events that both have scored."""
    version, live = freshly_counted(name, number), versions.live_version(name)
    if live is None or live == version:
        raise Conflict(f"{version.name} has no other live version to be compared with")
    return as_json(figures.compare(live, version, Days(first, last)))


@router.get("/models/{name}/versions/{number}/drift", response=DOCUMENT, summary="Read drift and missing inputs")
def get_drift(
    request: HttpRequest,
    name: str,
    number: int,
    first: date | None = None,
    last: date | None = None,
    reference_first: date | None = None,
    reference_last: date | None = None,
) -> HttpResponse:
    """By default the last week, against the training data."""
    version, reference = freshly_counted(name, number), Days(reference_first, reference_last)
    return as_json(drift.drift_of(version, Days(first, last), None if reference == ALWAYS else reference))


@router.put("/models/{name}/trial", response=giving(Standing), summary="Run a version in shadow or on a share")
def put_trial(request: HttpRequest, name: str, body: Trial) -> HttpResponse:
    version = versions.find_version(name, body.version)
    if body.percent:
        changes.share(version, body.percent, actor_of(request), body.reason)
    else:
        changes.shadow(version, actor_of(request), body.reason)
    return as_json(standing_of(name))


@router.delete("/models/{name}/trial", response=giving(Standing), summary="End the shadow or share")
def delete_trial(request: HttpRequest, name: str, reason: str = "") -> HttpResponse:
    changes.stop(name, actor_of(request), reason)
    return as_json(standing_of(name))


@router.post("/models/{name}/promote", response=giving(Standing), summary="Make a version live")
def post_promotion(request: HttpRequest, name: str, body: Choice) -> HttpResponse:
    changes.promote(versions.find_version(name, body.version), actor_of(request), body.reason)
    return as_json(standing_of(name))


@router.post("/models/{name}/rollback", response=giving(Standing), summary="Go back to the version before")
def post_rollback(request: HttpRequest, name: str, body: Rollback) -> HttpResponse:
    changes.roll_back(name, actor_of(request), body.reason, body.live)
    return as_json(standing_of(name))
