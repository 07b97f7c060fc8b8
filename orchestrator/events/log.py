"""Appending to the log, and sending the messages that events publish."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from django.conf import settings

from bpmn.errors import Rejection
from bpmn.feel import Variables, to_json
from orchestrator import clock, outbox, processes
from orchestrator.database import change, insert_rows, look_up, together, transactional
from orchestrator.database.merging import Merging
from orchestrator.database.transactions import is_outage
from orchestrator.events import deliveries, filing, loads, models, stored
from orchestrator.events.corrections import ChangedVersion, Current, corrected_id, current_versions, objection
from orchestrator.events.declared import event_types, publications
from orchestrator.events.keys import insert_keys
from orchestrator.processes.commands import SendMessage
from orchestrator.rules import Event, EventType, InvalidEvent, Publication
from orchestrator.rules.admission import admitted_text, contradiction
from orchestrator.rules.document import unknown
from orchestrator.rules.rule_file import Route
from orchestrator.rules.times import to_us
from orchestrator.rules.topics import Production
from orchestrator.rules.withdrawals import is_withdrawal

# An event's type and id.
Name = tuple[str, str]
COLUMNS = ("position", "type", "event_id", "time_us", "fields", "document", "logged_us", "emitter")
# In one statement, as each batch asks: the fields that events are found by, and with no field, the types of document.
INDEXED = "SELECT type, field FROM orchestrator_lookup UNION ALL SELECT type, NULL FROM orchestrator_filedtype"


class Logged(msgspec.Struct, frozen=True, gc=False):
    position: int
    repeated: bool = False
    """It was in the log already, at that position."""


class Checked(msgspec.Struct, frozen=True, gc=False):
    type: EventType
    event: Event
    text: str
    document: str | None
    published_by: str | None = None
    """Who sent it as a document. It must then name the version that it replaces."""

    @property
    def must_follow_current(self) -> bool:
        heading = self.type.heading
        return bool(heading and (self.published_by or heading.names_corrected or corrected_id(self.type, self.event)))


class UndeliveredError(Exception):
    """Rolls back a batch in which some events could not send their messages."""

    def __init__(self, reasons: dict[Name, Rejection]) -> None:
        self.reasons = reasons


def log_events(
    events: Sequence[Mapping[str, Any]], *, publish: bool = True, load: str | None = None, emitter: int | None = None
) -> list[Logged | Rejection]:
    """One result for each event. Those that are accepted commit together, with all that their messages start.

    `load` names the open load that they are part of, and `emitter` the instance that emits them.
    """
    types = event_types()
    latest_us = latest_time_us()
    checked = [check(sent, types, latest_us) for sent in events]
    return log_checked(checked, publish=publish, load=load, emitter=emitter)


_log_merged = Merging(log_events)


def log_with_others(events: Sequence[Mapping[str, Any]]) -> list[Logged | Rejection]:
    """As `log_events`, but in one transaction with what other threads log at the same moment."""
    try:
        return _log_merged(events)
    except Exception as error:
        if is_outage(error):
            raise
    # The fault may be another caller's.
    return log_events(events)


def log_checked(
    checked: Sequence[Checked | Rejection], *, publish: bool = True, load: str | None = None, emitter: int | None = None
) -> list[Logged | Rejection]:
    undelivered: dict[Name, Rejection] = {}
    while True:
        try:
            return append(checked, publications() if publish else None, undelivered, load, emitter)
        except UndeliveredError as error:
            undelivered |= error.reasons


def latest_time_us() -> int:
    return to_us(clock.now()) + settings.LIMITS.future_seconds * 1_000_000


def check(
    sent: Mapping[str, Any], types: Mapping[str, EventType], latest_us: int, by: str | None = None
) -> Checked | Rejection:
    try:
        event_type = type_of(sent, types)
        event = event_type.check(sent)
        text = admitted_text(event_type, event, latest_us, settings.LIMITS)
        return Checked(event_type, event, text, event_type.document(event), by)
    except Rejection as rejection:
        return rejection.with_traceback(None)


def type_of(sent: object, types: Mapping[str, EventType]) -> EventType:
    if not isinstance(sent, dict | Mapping):
        raise InvalidEvent("type", "is missing; an event is an object with an id, a type, a time and its fields")
    name = sent.get("type")
    if not isinstance(name, str):
        raise InvalidEvent("type", "must be the name of an event type that a deployed rule file declares")
    if name not in types:
        raise InvalidEvent("type", unknown("event type", ascii(name)[1:-1], types))
    return types[name]


@transactional
def append(
    batch: Sequence[Checked | Rejection],
    routes: Mapping[str, list[Route]] | None,
    undelivered: Mapping[Name, Rejection],
    load: str | None = None,
    emitter: int | None = None,
) -> list[Logged | Rejection]:
    """Without `routes` the events are history: neither they nor what they derive is published."""
    log = stored.lock_log()
    checked = [item for item in batch if isinstance(item, Checked)]
    known = already_logged([item.event for item in checked])
    contested = {item.document for item in checked if item.type.heading and item.must_follow_current}
    current = current_versions([document for document in contested if document])
    results: list[Logged | Rejection] = []
    new: list[Checked] = []
    for item in batch:
        if isinstance(item, Rejection):
            results.append(item)
        elif (name := (item.event.type, item.event.id)) in known:
            results.append(repeat(item, known[name]))
        elif name in undelivered:
            results.append(undelivered[name])
        elif contested and item.document in contested and (refusal := take_turn(item, current, log.position + 1)):
            results.append(refusal)
        else:
            item.event.position = log.position = log.position + 1
            known[name] = item.event
            new.append(item)
            results.append(Logged(log.position))
    if new:
        change("UPDATE orchestrator_log SET position = %s WHERE id = 1", log.position)
        insert(new, emitter)
        first = new[0].event.position
        if load:
            loads.note_batch(load, first, log.position)
        if routes is None:
            models.Quiet.objects.create(first=first, last=log.position, loaded_us=to_us(clock.now()))
        else:
            send_messages(new, routes, {})
            send_records(new, routes)
            deliveries.add([item.event for item in new], routes)
    return results


def take_turn(item: Checked, current: dict[str, Current], position: int) -> Rejection | None:
    """Unless it is refused, the later ones of its batch find it in `current`."""
    event, before = item.event, current.get(item.document or "")
    if item.must_follow_current and (refusal := objection(item.type, event, before)):
        return refusal
    if item.document and (before is None or event.time_us >= before.time_us):
        current[item.document] = Current(event.time_us, position, event.id)
    return None


def already_logged(events: Collection[Event]) -> dict[Name, Event | int]:
    ids = defaultdict(list)
    for event in events:
        ids[event.type].append(event.id)
    return {(name, id): logged for name in ids for id, logged in stored.with_ids(name, ids[name]).items()}


def repeat(item: Checked, logged: Event | int) -> Logged | Rejection:
    if isinstance(logged, int):
        return Logged(logged, repeated=True)
    refusal = contradiction(item.type, item.event, logged)
    if refusal and item.type.heading:
        return ChangedVersion(refusal.field, logged)
    return refusal or Logged(logged.position, repeated=True)


def insert(new: Sequence[Checked], emitter: int | None = None) -> None:
    origin = to_us(clock.now()), emitter
    rows = [(c.event.position, c.event.type, c.event.id, c.event.time_us, c.text, c.document, *origin) for c in new]
    with together():
        insert_rows(models.Event, COLUMNS, rows)
        indexed = look_up(INDEXED)
    insert_keys([item.event for item in new], [lookup for lookup in indexed if lookup[1] is not None])
    filing.file(documents_in(new, {name for name, field in indexed if field is None}))


def documents_in(new: Sequence[Checked], filed_types: set[str]) -> list[filing.Unfiled]:
    """A writer may have read its types just before a deployment made one of them a document."""
    is_behind = filed_types and any(not item.type.heading and item.event.type in filed_types for item in new)
    live = filing.document_types() if is_behind else {}
    return [
        filing.Unfiled(live.get(item.event.type, item.type), item.event, item.document, item.published_by)
        for item in new
        if item.type.heading or item.event.type in live
    ]


def send_messages(new: Sequence[Checked], routes: Mapping[str, list[Route]], more: Mapping[int, Variables]) -> None:
    """`more` has, by position, what an event's message carries besides the event."""
    sends = [(item, to) for item in new for to in routes.get(item.event.type, ()) if isinstance(to, Publication)]
    # A withdrawal's message could not be told from the finding's, and would start a case about nothing.
    sends = [(item, to) for item, to in sends if not is_withdrawal(item.event, item.type)]
    results = processes.apply([message(*send, more) for send in sends]) if sends else []
    reasons = {
        (item.event.type, item.event.id): Rejection(f'its message "{publication.message}" failed: {result}')
        for (item, publication), result in zip(sends, results, strict=True)
        if isinstance(result, Exception)
    }
    if reasons:
        raise UndeliveredError(reasons)


def message(item: Checked, publication: Publication, more: Mapping[int, Variables]) -> SendMessage:
    event = item.event
    key = (publication.correlate and event.key(publication.correlate)) or ""
    variables = {"event": event.as_variables(item.type.zone), **more.get(event.position, {})}
    return SendMessage(publication.message, key, variables, business_key=key or event.id, event=event.position)


def send_records(new: Sequence[Checked], routes: Mapping[str, list[Route]]) -> None:
    if any(isinstance(to, Production) for of_type in routes.values() for to in of_type):
        outbox.append(
            record(item, to) for item in new for to in routes.get(item.event.type, ()) if isinstance(to, Production)
        )


def record(item: Checked, production: Production) -> tuple[str, str | None, str]:
    event = item.event
    key = production.key and (event.id if production.key == "id" else event.key(production.key))
    return production.topic, key, to_json(as_sent(event, item.type.zone))


def as_sent(event: Event, zone: ZoneInfo) -> Variables:
    return {name: value for name, value in event.envelope(zone).items() if name != "position"} | event.fields
