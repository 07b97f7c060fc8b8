from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from bpmn.errors import NotFound, Rejection
from orchestrator.receipts import receipt as receipts
from orchestrator.receipts.document import document_of
from orchestrator.receipts.recomputing import recompute
from webapp.api.batches import REFUSALS, actor_of

router = Router()


class Wanted(Schema):
    event: str = Field("", description="An event's id.")
    type: str = Field("", description="Its type, if events of several have that id.")
    instance: int | None = Field(None, ge=0, lt=2**63)
    recompute: bool = Field(False, description="Also derive the decision again from the log, and compare.")


@router.get("/receipts", response={200: dict[str, Any]} | REFUSALS, summary="Read a decision's receipt")
def get_receipt(request: HttpRequest, wanted: Query[Wanted]) -> dict[str, Any]:
    actor = actor_of(request)
    if bool(wanted.event) == (wanted.instance is not None):
        raise Rejection("give either `event`, an event's id, or `instance`")
    if wanted.instance is not None:
        receipt = receipts.of_instance(wanted.instance, actor)
    elif len(found := receipts.events_with_id(wanted.event, actor, wanted.type)) > 1:
        raise Rejection(f"several events have this id; give `type`: {', '.join(type for type, _ in found)}")
    elif found:
        receipt = receipts.of_event(found[0][1], actor)
    else:
        raise NotFound(f"no event has the id {wanted.event!r:.120}; it may have passed its retention period")
    return document_of(receipt, recompute(receipt) if wanted.recompute else None)
