"""What one record becomes."""

from datetime import datetime
from decimal import Decimal
from hashlib import blake2b

from django.conf import settings
from msgspec import Struct

from bpmn.errors import Rejection
from bpmn.feel import Variables, from_json, to_text, type_name
from orchestrator.measures.feeds import Feed
from orchestrator.processes import SendMessage
from orchestrator.rules.document import unknown
from orchestrator.rules.topics import Consumed, EventTopic, MessageTopic


class Incoming(Struct, frozen=True, gc=False):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    time: datetime
    record_id: str | None
    """From its header."""
    fingerprint: str


def fingerprint(topic: str, partition: int, offset: int, timestamp_ms: int, value: bytes) -> str:
    """The same for each delivery of a record. Its place is not enough: a topic that is made anew starts at 0 again."""
    return blake2b(f"{topic} {partition} {offset} {timestamp_ms} ".encode() + value, digest_size=16).hexdigest()


def meanings_of(record: Incoming, consumed: Consumed | None) -> list[Variables] | list[SendMessage]:
    """Its events, its message, or nothing if it is to be ignored."""
    if consumed is None:
        raise Rejection(f"no deployed rule file consumes the topic {record.topic}")
    settings.LIMITS.check("event_bytes", len(record.value), "the record's size in bytes")
    fields = from_json(record.value)
    if not isinstance(fields, dict):
        raise Rejection(f"a record must be a JSON object; found a {type_name(fields)}")
    if isinstance(consumed, EventTopic):
        origin = record.record_id or record.fingerprint
        made = Feed(consumed.reader).events_in(fields, origin) if consumed.reader else [fields]
        return [event_of(record, event, consumed) for event in made]
    return [message] if (message := message_of(record, fields, consumed)) else []


def event_of(record: Incoming, fields: Variables, topic: EventTopic) -> Variables:
    event: Variables = {"id": record.record_id or record.fingerprint, "time": record.time} | fields
    if len(topic.types) == 1:
        event.setdefault("type", topic.types[0])
    if (name := text_in(event, "type")) not in topic.types:
        raise Rejection(f"type: for this topic, {unknown('event type', name, topic.types)}")
    return event


def message_of(record: Incoming, fields: Variables, topic: MessageTopic) -> SendMessage | None:
    choice = text_in(fields, topic.by) if topic.by else ""
    if choice not in topic.messages:
        raise Rejection(unknown(topic.by or "", choice, topic.messages))
    name = topic.messages[choice]
    if name is None:
        return None
    key = text_in(fields, topic.correlate) if topic.correlate else ""
    id = text_in(fields, topic.id) if topic.id else record.record_id or record.fingerprint
    return SendMessage(name, key, {"record": fields}, id)


def text_in(fields: Variables, name: str) -> str:
    value = fields.get(name)
    if value is None or value == "":
        raise Rejection(f"{name}: is missing; every record of this topic needs it")
    if type(value) not in (str, int, Decimal):
        raise Rejection(f"{name}: must be text or a number; found a {type_name(value)}")
    return to_text(value)
