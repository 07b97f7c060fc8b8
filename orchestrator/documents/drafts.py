"""Private drafts. Only its owner sees one, and it may be incomplete or wrong until it is published."""

import secrets
from typing import Any

from django.conf import settings

from bpmn.errors import Conflict, NotFound, Rejection, TooLarge
from bpmn.feel import Variables, dumps, loads, to_text
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.documents import publishing, rights, versions
from orchestrator.documents.models import DocumentDraft
from orchestrator.documents.publishing import Receipt
from orchestrator.documents.rights import Reader
from orchestrator.documents.versions import Version
from orchestrator.events import log
from orchestrator.events.corrections import Overtaken, current_versions, objection
from orchestrator.people.actors import Actor
from orchestrator.rules import EventType, InvalidEvent
from orchestrator.rules.event_types import READABLE_ENVELOPE, extra_value
from orchestrator.rules.marks import PATH

DRAFTS_MAX = 1000


@transactional
def start(sent: Any, by: Actor) -> DocumentDraft:
    """With `corrects`, it begins as a copy of that version, and what else is sent changes the copy."""
    writer = rights.writer(by)
    known = publishing.document_type(sent, writer)
    if known.is_derived:
        raise InvalidEvent("type", f"{known.name} is made by a rule, and cannot be drafted")
    if DocumentDraft.objects.filter(owner=by.name).count() >= DRAFTS_MAX:
        raise TooLarge(f"{by.name} has {DRAFTS_MAX:,} drafts, which is the limit; publish or discard some")
    copy: Variables = {}
    if sent.get("corrects") is not None:
        copy = copy_of(versions.find(writer, *publishing.name_in(sent, "corrects")))
    if writer.party and known.heading and (reporter := known.heading.reporter_field) in known.fields:
        copy[reporter] = writer.party
    draft = DocumentDraft(id=secrets.token_hex(12), owner=by.name, type=known.name, revision=0)
    return saved(draft, merged(copy, sent, known), known, writer)


def copy_of(version: Version) -> Variables:
    """Its anomalies, trail and phase stay with it."""
    sources = {
        path: [{"type": s.type, "id": s.id} | ({"field": s.field} if s.field else {}) for s in of]
        for path, of in version.sources.items()
        if all(source.version for source in of)
    }
    return version.body | ({"sources": sources} if sources else {})


@transactional
def change(draft_id: str, changes: Any, by: Actor, revision: int | None = None) -> DocumentDraft:
    """Null removes a field. With `revision`, it is refused if the draft has been saved since."""
    writer, draft = rights.writer(by), locked(draft_id, by, revision)
    if type(changes) is not dict or changes.get("type", draft.type) != draft.type:
        raise Rejection(f"send an object with the fields to change; the draft stays a {draft.type}")
    known = publishing.document_type({"type": draft.type}, writer)
    return saved(draft, merged(loads(draft.fields), changes, known), known, writer)


def merged(fields: Variables, changes: Variables, known: EventType) -> Variables:
    """A field that gets another value is no longer a copy of its source."""
    assert known.heading
    given = {name: value for name, value in extra_value("the draft", changes).items() if name not in READABLE_ENVELOPE}
    result = fields | given
    if "sources" in known.heading.marks and "sources" not in given and type(fields.get("sources")) is dict:
        changed = {name for name, value in given.items() if to_text(value) != to_text(fields.get(name))}
        roots = {path: found[1] if (found := PATH.fullmatch(path)) else path for path in fields["sources"]}
        result["sources"] = {path: of for path, of in fields["sources"].items() if roots[path] not in changed} or None
    return {name: value for name, value in result.items() if value is not None}


def saved(draft: DocumentDraft, fields: Variables, known: EventType, writer: Reader) -> DocumentDraft:
    if writer.party:
        rights.check_party_writes(writer.party, known, fields, is_draft=True)
    draft.fields, draft.saved_at, draft.revision = dumps(fields), clock.now(), draft.revision + 1
    settings.LIMITS.check("event_bytes", len(draft.fields.encode()), "the draft's size in bytes")
    draft.save()
    return draft


def of_owner(by: Actor) -> list[DocumentDraft]:
    """The last saved first, and without their fields."""
    return list(DocumentDraft.objects.filter(owner=by.name).defer("fields").order_by("-saved_at", "id"))


def find(draft_id: str, by: Actor, lock: bool = False) -> DocumentDraft:
    """Another's draft is not there, not for an admin either."""
    drafts = DocumentDraft.objects.select_for_update() if lock else DocumentDraft.objects.all()
    if not draft_id.isalnum() or not (draft := drafts.filter(id=draft_id, owner=by.name).first()):
        raise NotFound("you have no such draft; it may have been published or discarded")
    return draft


def locked(draft_id: str, by: Actor, revision: int | None) -> DocumentDraft:
    draft = find(draft_id, by, lock=True)
    if revision is not None and revision != draft.revision:
        raise Conflict(
            f"the draft has been saved again since revision {revision}; read revision {draft.revision} first"
        )
    return draft


@transactional
def discard(draft_id: str, by: Actor) -> None:
    find(draft_id, by, lock=True).delete()


def as_sent(draft: DocumentDraft) -> Variables:
    fields: Variables = loads(draft.fields)
    return fields | {"id": draft.id, "type": draft.type}


def problem(draft: DocumentDraft, by: Actor) -> Rejection | None:
    """Why it would be refused now."""
    [item] = publishing.check_all([as_sent(draft)], by)
    if not isinstance(item, log.Checked):
        return item
    current = current_versions([item.document] if item.document else [])
    return objection(item.type, item.event, current.get(item.document or ""))


def overtaken_by(draft: DocumentDraft, by: Actor) -> tuple[Version, Variables] | None:
    """The current version, if the draft does not correct it, and the body that the draft would replace it with."""
    [item], writer = publishing.check_all([as_sent(draft)], by), rights.writer(by)
    if not isinstance(item, log.Checked) or not item.document or not item.type.heading:
        return None
    current = current_versions([item.document]).get(item.document)
    if current is None or current.id == item.event.fields.get("corrects"):
        return None
    found = versions.read(writer, list(versions.named(writer, [(draft.type, current.id)]).values()))
    return (found[0], item.type.heading.body(item.event.fields)) if found else None


@transactional
def publish(draft_id: str, by: Actor, revision: int | None = None) -> Receipt:
    """One that is refused stays as it is. Asking again after success answers as the first time."""
    try:
        draft = locked(draft_id, by, revision)
    except NotFound:
        writer = rights.writer(by)
        for done in versions.named(writer, ((name, draft_id) for name in writer.types)).values():
            if done.published_by == by.name:
                return Receipt(done.type, done.id, done.number, done.cursor, repeated=True)
        raise
    [result] = publishing.publish([as_sent(draft)], by)
    if isinstance(result, Overtaken):
        raise Overtaken(f"{result}. Your draft is kept")
    if isinstance(result, Rejection):
        raise result
    draft.delete()
    return result
