from datetime import timedelta
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from ninja import Body, Field, Path, Query, Router, Schema
from pydantic import ConfigDict

from bpmn.errors import NotFound
from orchestrator.processes import Command, Placed, SendMessage, StartProcess, apply_merged
from orchestrator.processes.commands import TIME_TO_LIVE
from orchestrator.processes.outcomes import outcomes_of_instances
from webapp.api.batches import (
    REFUSALS,
    RESULTS,
    Answer,
    Result,
    Waiting,
    actor_of,
    awaited,
    described,
    items_in,
    respond,
)
from webapp.operate.paths import path_image

router = Router()

IMAGE = {"responses": {200: {"description": "The image", "content": {"image/svg+xml": {"schema": {"type": "string"}}}}}}


class Item(Schema):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str | None = Field(None, description="Your own id for this request, which makes it safe to send again.")
    variables: dict[str, Any] = {}


class Start(Item):
    process: str
    business_key: str = ""


class Message(Item):
    name: str
    key: str = Field("", description="The correlation key.")
    time_to_live: timedelta = Field(TIME_TO_LIVE, ge=timedelta(), le=timedelta(days=36500))


@router.post("/instances", response=RESULTS, summary="Start instances")
def post_instances(request: HttpRequest, body: Body[Start | list[Start]], waiting: Query[Waiting]) -> HttpResponse:
    return place(body, [StartProcess(**dict(item), actor=actor_of(request)) for item in items_in(body)], waiting)


@router.post("/messages", response=RESULTS, summary="Send messages")
def post_messages(request: HttpRequest, body: Body[Message | list[Message]], waiting: Query[Waiting]) -> HttpResponse:
    """Each goes to the instance that waits for it, else starts one, else is held: its `instance` is then null."""
    return place(body, [SendMessage(**dict(item), actor=actor_of(request)) for item in items_in(body)], waiting)


@router.get("/instances/{id}", response={200: Result, 202: Result} | REFUSALS, summary="Read an instance")
def get_instance(
    request: HttpRequest, id: Path[Annotated[int, Field(ge=0, lt=2**63)]], waiting: Query[Waiting]
) -> HttpResponse:
    outcome = outcomes_of_instances([id]).get(id)
    if outcome is None:
        raise NotFound(f"there is no top-level instance {id}")
    return respond(None, [awaited(outcomes_of_instances, {id}, waiting).get(id) or described(outcome)])


@router.get("/instances/{id}/path.svg", response=REFUSALS, summary="Draw an instance's path", openapi_extra=IMAGE)
def get_path(request: HttpRequest, id: Path[Annotated[int, Field(ge=0, lt=2**63)]], leg: int = 0) -> HttpResponse:
    """An SVG image. Of an instance that was migrated, `leg` 1 is the first diagram; the default is the present one."""
    return path_image(id, leg)


def place(body: object, commands: list[Command], waiting: Waiting) -> HttpResponse:
    results = apply_merged(commands)
    roots = {result.instance for result in results if isinstance(result, Placed) and result.instance}
    outcomes = awaited(outcomes_of_instances, roots, waiting)

    def answer(placed: Placed) -> Answer:
        accepted = {"instance": placed.instance, "started": placed.started, "repeated": placed.repeated}
        return accepted | outcomes.get(placed.instance or 0, {})

    return respond(body, [answer(result) if isinstance(result, Placed) else result for result in results])
