from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Body, Query, Router

from bpmn.feel import to_text
from orchestrator.events import Logged
from orchestrator.events.log import log_with_others
from orchestrator.measures.feeds import Feed
from orchestrator.processes.outcomes import outcomes_of_events
from webapp.api.batches import RESULTS, Answer, Waiting, awaited, items_in, respond
from webapp.connections import give_back_connection

router = Router()


@router.post("/events", response=RESULTS, summary="Log events")
def post_events(request: HttpRequest, body: Body[dict[str, Any] | list[Any]], waiting: Query[Waiting]) -> HttpResponse:
    """Each is `{id, type, time, ...fields}`. Sending one again adds nothing, and answers as the first time."""
    events: list[Any] = items_in(body)
    # Only one of those who share a transaction needs a connection, and a burst would use up the pool.
    give_back_connection()
    results = log_with_others(events)
    outcomes = awaited(
        outcomes_of_events, {result.position for result in results if isinstance(result, Logged)}, waiting
    )

    def answer(event: dict[str, Any], logged: Logged) -> Answer:
        accepted = {"id": to_text(event["id"]), "position": logged.position, "repeated": logged.repeated}
        return accepted | outcomes.get(logged.position, {})

    pairs = zip(events, results, strict=True)
    return respond(body, [answer(event, result) if isinstance(result, Logged) else result for event, result in pairs])


@router.post("/feeds/{reader}", response=RESULTS, summary="Log what a feed reader makes of raw records")
def post_records(request: HttpRequest, reader: str, body: Body[dict[str, Any] | list[Any]]) -> HttpResponse:
    """Each record is answered with its events. Sending one again adds nothing."""

    def answer(events: list[Logged]) -> Answer:
        return {"events": [{"position": event.position, "repeated": event.repeated} for event in events]}

    results = Feed(reader).log(items_in(body))
    return respond(body, [result if isinstance(result, Exception) else answer(result) for result in results])
