"""Every POST takes one item or a list, and answers in the same shape, optionally once the work has come to rest."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, TypeVar

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from ninja import Field, Schema

from bpmn.feel import to_json
from orchestrator.people.actors import Actor
from orchestrator.processes.outcomes import Outcome
from orchestrator.streams import backlog
from webapp.connections import give_back_connection
from webapp.statuses import STATUSES, status_of

T = TypeVar("T")
Answer = dict[str, Any]

POLL_S_MIN, POLL_S_MAX = 0.002, 0.1


class Waiting(Schema):
    wait: bool = Field(False, description="Answer when each instance has ended, has an incident, or has no job left.")
    timeout: Annotated[float, Field(ge=0, le=300, description="Seconds to wait, after which the status is 202.")] = 30


class Result(Schema):
    """For one item: `error`, or else the other fields that apply."""

    error: str | None = None
    id: str | None = None
    position: int | None = Field(None, description="An event's place in the log.")
    repeated: bool | None = Field(None, description="Its id was known already, so nothing was added.")
    instance: int | None = None
    started: bool | None = Field(None, description="The instance is a new one.")
    state: str | None = Field(None, description="running, waiting, incident, completed or cancelled")
    ended_at: str | None = Field(None, description="The end event's name.")
    incident: str | None = None
    variables: dict[str, Any] | None = None


class Refusal(Schema):
    error: str


REFUSALS: dict[int, Any] = dict.fromkeys((400, 401, 403, 404, 503), Refusal)
RESULTS = REFUSALS | {429: Refusal} | dict.fromkeys((200, 202, *STATUSES.values()), Result | list[Result])


def actor_of(request: HttpRequest) -> Actor:
    actor: Actor = request.auth  # type: ignore[attr-defined]
    return actor


def items_in(body: T | list[T]) -> list[T]:
    items = body if isinstance(body, list) else [body]
    settings.LIMITS.check("request_items", len(items), "the number of items in one request")
    backlog.check()
    return items


def awaited(
    read: Callable[[Collection[int]], dict[int, Outcome]], keys: set[int], waiting: Waiting
) -> dict[int, Answer]:
    outcomes: dict[int, Outcome] = {}
    started = time.monotonic()
    while waiting.wait and keys:
        outcomes |= read(keys)
        keys = {key for key in keys if key in outcomes and outcomes[key].state == "running"}
        waited_s = time.monotonic() - started
        if not keys or waited_s >= waiting.timeout:
            break
        give_back_connection()
        time.sleep(min(max(waited_s / 4, POLL_S_MIN), POLL_S_MAX))
    return {key: described(outcome) for key, outcome in outcomes.items()}


def described(outcome: Outcome) -> Answer:
    return {name: getattr(outcome, name) for name in ("instance", "state", "ended_at", "incident", "variables")}


def respond(body: object, answers: Sequence[Answer | Exception]) -> HttpResponse:
    """The status is that of the first refusal, so that none goes unnoticed. The other items have been accepted."""
    statuses = [status_of(answer) for answer in answers if isinstance(answer, Exception)]
    statuses += [202 for answer in answers if isinstance(answer, dict) and answer.get("state") == "running"]
    results = [{"error": str(answer)} if isinstance(answer, Exception) else answer for answer in answers]
    content = to_json(results if isinstance(body, list) else results[0])
    return HttpResponse(content, content_type="application/json", status=statuses[0] if statuses else 200)
