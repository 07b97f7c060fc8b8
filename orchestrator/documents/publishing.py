"""Publishing documents: logging them as events, once the sender's right to each is plain."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from bpmn.errors import Conflict, Forbidden, Rejection
from bpmn.feel import to_text
from orchestrator import clock
from orchestrator.database import look_up
from orchestrator.documents import rights, versions
from orchestrator.documents.rights import Reader
from orchestrator.documents.versions import Name, Published
from orchestrator.events import Logged, log
from orchestrator.events.corrections import corrected_id
from orchestrator.people.actors import Actor
from orchestrator.rules import EventType, InvalidEvent
from orchestrator.rules.document import unknown
from orchestrator.rules.marks import is_word


class Receipt(Struct, frozen=True, gc=False):
    type: str
    id: str
    version: int | None
    """None, as is the cursor, for a repeat of one that has been erased."""
    cursor: int | None
    repeated: bool


def publish(documents: Sequence[Any], by: Actor) -> list[Receipt | Rejection]:
    """One result for each. A document that is published already takes a new version only if that names the current."""
    checked = check_all(documents, by)
    results = log.log_checked(checked)
    sql = "SELECT position, version, number FROM orchestrator_filing WHERE position = ANY(%s)"
    filed = {row[0]: row[1:] for row in look_up(sql, [each.position for each in results if isinstance(each, Logged)])}

    def receipt(item: Any, logged: Logged) -> Receipt:
        version, cursor = filed.get(logged.position, (None, None))
        return Receipt(item.event.type, item.event.id, version, cursor, logged.repeated)

    pairs = zip(checked, results, strict=True)
    return [receipt(item, result) if isinstance(result, Logged) else result for item, result in pairs]


def check_all(documents: Sequence[Any], by: Actor) -> list[log.Checked | Rejection]:
    writer, now, latest_us = rights.writer(by), clock.now(), log.latest_time_us()
    # A party's word for the time is not taken: it could file late and seem early, or move the rules' clock.
    untimed = [sent for sent in documents if type(sent) is dict and (writer.party or not sent.get("time"))]
    earlier = versions.named(Reader(None, writer.types), (name for sent in untimed for name in names_in(sent)))

    def check(sent: Any) -> log.Checked | Rejection:
        try:
            known = document_type(sent, writer)
            if writer.party or not sent.get("time"):
                sent = sent | {"time": time_for(sent, earlier, now)}
            if sent.get("id") is None:
                sent = sent | {"id": secrets.token_hex(12)}
            item = log.check(sent, writer.types, latest_us, by.name)
            if writer.party and isinstance(item, log.Checked):
                rights.check_party_writes(writer.party, known, item.event.fields)
                check_party_refers(writer, item, earlier)
            return item
        except Rejection as rejection:
            return rejection.with_traceback(None)

    return with_known_sources(list(map(check, documents)), writer)


def document_type(sent: Any, writer: Reader) -> EventType:
    name = sent.get("type") if type(sent) is dict else None
    if type(name) is not str:
        raise InvalidEvent("type", "is missing; a document is an object with a type and its fields")
    known = writer.types.get(name)
    if known and known.heading and writer.reads_type(name):
        return known
    if known and not writer.party:
        raise InvalidEvent("type", f"{name} is not a document; list it under `documents`, or send it to /api/events")
    raise InvalidEvent("type", unknown("type of document", ascii(name)[1:-1], writer.document_types))


def names_in(sent: Mapping[str, Any]) -> list[Name]:
    names = (name_in(sent, "id"), name_in(sent, "corrects"))
    return [name for name in names if name[1]]


def name_in(sent: Mapping[str, Any], field: str) -> Name:
    type_name, id_ = sent.get("type"), sent.get(field)
    return (type_name, to_text(id_)) if type(type_name) is str and is_word(id_) else ("", "")


def time_for(sent: Mapping[str, Any], earlier: Mapping[Name, Published], now: datetime) -> datetime:
    """A repeat has the time that it got at first, and a correction is never before what it corrects."""
    if first := earlier.get(name_in(sent, "id")):
        return first.time
    corrected = earlier.get(name_in(sent, "corrects"))
    return max(now, corrected.time.astimezone(UTC)) if corrected else now


def check_party_refers(writer: Reader, item: log.Checked, earlier: Mapping[Name, Published]) -> None:
    """Published versions never change, so this holds under the log's lock too."""

    def is_foreign(id_: str | None) -> bool:
        found = earlier.get((item.event.type, id_ or ""))
        return found is not None and not writer.reads(found.type, found.header.concerns, found.header.reported_by)

    if is_foreign(item.event.id):
        # The log's own refusal would tell in which field the two differ.
        raise Conflict(f"the id {item.event.id} is taken; choose another, or leave it out")
    corrects = corrected_id(item.type, item.event)
    if corrects and ((item.event.type, corrects) not in earlier or is_foreign(corrects)):
        raise Forbidden(f"{writer.party} has no published {item.event.type} {corrects} to correct")


def with_known_sources(checked: list[log.Checked | Rejection], writer: Reader) -> list[log.Checked | Rejection]:
    """A source is a version that the writer can read, or one that comes earlier in the batch."""
    copying = {place: names for place, item in enumerate(checked) if (names := sources_of(item))}
    known = set(versions.named(writer, (name for names in copying.values() for name in names)))
    for place, item in enumerate(checked if copying else ()):
        if missing := [name for name in copying.get(place, ()) if name not in known]:
            checked[place] = InvalidEvent("sources", "there is no published {:.100} {:.200}".format(*missing[0]))
        elif isinstance(item, log.Checked):
            known.add((item.event.type, item.event.id))
    return checked


def sources_of(item: log.Checked | Rejection) -> list[Name]:
    if isinstance(item, Rejection) or "sources" not in item.event.fields:
        return []
    assert item.type.heading
    return versions.source_names(item.event.fields["sources"]) if "sources" in item.type.heading.marks else []
