"""Publishing documents, drafting them, and reading them one by one or in lanes."""

from io import BytesIO
from itertools import islice
from typing import Annotated, Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from msgspec.structs import asdict
from ninja import Field, Query, Router, Schema

from bpmn.errors import Conflict, Rejection
from bpmn.feel import from_json, loads
from orchestrator.documents import drafts, lanes, publishing, rights, versions
from orchestrator.documents.differences import changes
from orchestrator.documents.lanes import CURSOR_MAX
from orchestrator.documents.models import DocumentDraft
from orchestrator.documents.xml_documents import XmlDocuments
from orchestrator.documents.xml_elements import looks_like_xml
from orchestrator.streams import backlog
from webapp.api import document_schemas as schemas
from webapp.api.batches import Answer, Refusal, actor_of, items_in, respond
from webapp.api.rules import exactly, giving
from webapp.documents import atom
from webapp.statuses import STATUSES

reading, writing = Router(tags=["documents"]), Router(tags=["documents"])

SENT = {"schema": {"type": ["object", "array"]}}
BODY = {"requestBody": {"required": True, "content": {"application/json": SENT, "application/xml": SENT}}}
FEED = {"responses": {200: {"description": "The feed", "content": {atom.MEDIA_TYPE: {"schema": {"type": "string"}}}}}}
ERRORS = {status: schema for status, schema in giving(None).items() if status != 200}
BUSY = {429: Refusal}
PUBLISHED = ERRORS | BUSY | dict.fromkeys((200, *STATUSES.values()), schemas.Publication | list[schemas.Publication])
DRAFT = giving(schemas.WholeDraft)


class Asked(Schema):
    type: str | None = None
    party: str | None = Field(None, description="Whom a document concerns, or who reported it.")
    after: Annotated[int | None, Field(ge=0, le=CURSOR_MAX, description="The cursor of an earlier page.")] = None
    limit: Annotated[int, Field(ge=1, le=lanes.PAGE_ENTRIES_MAX)] = lanes.PAGE_ENTRIES


class AskedOfFeed(Asked):
    before: Annotated[int | None, Field(ge=0, le=CURSOR_MAX)] = None


def sent_in(request: HttpRequest, type_name: str | None) -> Any:
    """One document or a list. `type_name` is for those that do not say their own."""
    writer = rights.writer(actor_of(request))
    if not ((request.content_type or "").endswith("xml") or looks_like_xml(request.body[:4096])):
        body = from_json(request.body)
        typed = [{"type": type_name} | each if type_name and type(each) is dict else each for each in listed(body)]
        return typed if type(body) is list else typed[0]
    types = writer.document_types
    if type_name:
        types = {type_name: publishing.document_type({"type": type_name}, writer)}
    found = XmlDocuments(lambda: BytesIO(request.body), types, (request.content_params or {}).get("charset"))
    documents = [fields for _, fields in islice(found, settings.LIMITS.request_items + 1)]
    return documents[0] if found.is_one and documents else documents


def listed(body: Any) -> list[Any]:
    return body if type(body) is list else [body]


@writing.post("/documents", response=PUBLISHED, summary="Publish documents", openapi_extra=BODY)
def post_documents(request: HttpRequest, type: str | None = None) -> HttpResponse:
    """Each is `{type, id?, time?, corrects?, ...fields}`, or the same in XML. Sending an id again adds nothing."""
    body = sent_in(request, type)
    results = publishing.publish(items_in(body), actor_of(request))
    return respond(body, [result if isinstance(result, Rejection) else asdict(result) for result in results])


@reading.get("/lanes", response=giving(schemas.LanePage), summary="Read a lane, from the oldest")
def get_lane(request: HttpRequest, asked: Query[Asked]) -> HttpResponse:
    """Keep `cursor`, and send it as `after` for what has come since."""
    reader = rights.reader(actor_of(request))
    page = lanes.newer(reader, lanes.lane_for(reader, asked.type, asked.party), asked.after or 0, asked.limit)
    return exactly({"entries": list(map(versions.as_json, page.entries)), "cursor": page.cursor, "more": page.has_more})


@reading.get("/lanes.atom", response=ERRORS, openapi_extra=FEED, summary="Read a lane as an Atom feed, from the newest")
def get_feed(request: HttpRequest, asked: Query[AskedOfFeed]) -> HttpResponse:
    """The link `next` leads to older entries, and `previous` to newer ones."""
    if asked.after is not None and asked.before is not None:
        raise Rejection("give either `after` or `before`")
    reader = rights.reader(actor_of(request))
    lane = lanes.lane_for(reader, asked.type, asked.party)
    if asked.after is None:
        page = lanes.older(reader, lane, asked.before, asked.limit)
        newest = page.end if asked.before is None else max(min(asked.before - 1, page.end), 0)
        entries, before = page.entries, page.cursor
    else:
        page = lanes.newer(reader, lane, asked.after, asked.limit)
        entries, newest, before = page.entries[::-1], page.cursor, asked.after and asked.after + 1

    def address(**place: int) -> str:
        given = {"type": asked.type, "party": asked.party, "limit": asked.limit} | place
        return f"{request.path}?{urlencode({name: value for name, value in given.items() if value is not None})}"

    links = {"self": request.get_full_path(), "first": address(), "previous": address(after=newest)}
    links |= {"next": address(before=before)} if before else {}
    content = atom.feed(lane, entries, links, request.build_absolute_uri)
    return HttpResponse(content, content_type=f"{atom.MEDIA_TYPE}; charset=utf-8")


@reading.get(
    "/documents/{type}/{path:id}", response=giving(schemas.ComparedVersion), summary="Read a published version"
)
def get_version(request: HttpRequest, type: str, id: str, against: str | None = None) -> HttpResponse:
    """With its document's `versions`, and its `changes` from the one before it, or from the one named in `against`."""
    reader = rights.reader(actor_of(request))
    shown = versions.Compared.of(reader, versions.find(reader, type, id), against)
    compared = {
        "current": shown.is_current,
        "versions": [{"id": each.id, "version": each.number, "time": each.time} for each in shown.history],
        "against": shown.other and shown.other.about.id,
        "changes": [each._asdict() for each in changes(shown.other.body, shown.version.body)] if shown.other else [],
    }
    return exactly(versions.as_json(shown.version) | compared)


@reading.api_operation(["PUT", "PATCH", "DELETE"], "/documents/{type}/{path:id}", include_in_schema=False)
def change_version(request: HttpRequest, type: str, id: str) -> Answer:
    versions.find(rights.reader(actor_of(request)), type, id)
    raise Conflict(f'a published version never changes; publish a new one with `corrects: "{id}"`')


def summary(draft: DocumentDraft) -> Answer:
    return {"id": draft.id, "type": draft.type, "revision": draft.revision, "saved_at": draft.saved_at}


def described(request: HttpRequest, draft: DocumentDraft) -> HttpResponse:
    problem = drafts.problem(draft, actor_of(request))
    return exactly(summary(draft) | {"fields": loads(draft.fields), "problem": problem and str(problem)})


@writing.post("/drafts", response=DRAFT, summary="Start a private draft", openapi_extra=BODY)
def post_draft(request: HttpRequest, type: str | None = None) -> HttpResponse:
    """With `corrects`, it begins as a copy of that version. `problem` says why it could not be published yet."""
    return described(request, drafts.start(sent_in(request, type), actor_of(request)))


@writing.get("/drafts", response=giving(list[schemas.ListedDraft]), summary="List your drafts")
def get_drafts(request: HttpRequest) -> HttpResponse:
    return exactly(list(map(summary, drafts.of_owner(actor_of(request)))))


@writing.get("/drafts/{id}", response=DRAFT, summary="Read your draft")
def get_draft(request: HttpRequest, id: str) -> HttpResponse:
    return described(request, drafts.find(id, actor_of(request)))


@writing.patch("/drafts/{id}", response=DRAFT, summary="Change your draft", openapi_extra=BODY)
def patch_draft(request: HttpRequest, id: str, revision: int | None = None) -> HttpResponse:
    """Send the fields that change; null removes one. With `revision`, a draft that was saved since is refused."""
    sent = sent_in(request, drafts.find(id, actor_of(request)).type)
    return described(request, drafts.change(id, sent, actor_of(request), revision))


@writing.delete("/drafts/{id}", response=ERRORS | {204: None}, summary="Discard your draft")
def delete_draft(request: HttpRequest, id: str) -> HttpResponse:
    drafts.discard(id, actor_of(request))
    return HttpResponse(status=204)


@writing.post("/drafts/{id}/publish", response=giving(schemas.Publication) | BUSY, summary="Publish your draft")
def publish_draft(request: HttpRequest, id: str, revision: int | None = None) -> HttpResponse:
    """One that is refused is kept."""
    backlog.check()
    return exactly(asdict(drafts.publish(id, actor_of(request), revision)))
