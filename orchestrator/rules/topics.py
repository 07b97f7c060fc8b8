"""What a rule file says of the outside: what a Kafka topic's records become, and where events go."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from orchestrator.rules.declarations import read_key, read_length_us
from orchestrator.rules.document import Entry
from orchestrator.rules.event_types import KEY_LENGTH_MAX, EventType

TOPIC = re.compile(r"(?!\.\.?\Z)[A-Za-z0-9._-]{1,249}")
TOPIC_RULE = "a Kafka topic's name has up to 249 letters, digits, dots, hyphens and underscores"


@dataclass(frozen=True)
class EventTopic:
    """Its records are events. With several types, each record's `type` says which."""

    types: tuple[str, ...]
    reader: str | None = None
    """The feed reader that makes events of its records."""


@dataclass(frozen=True)
class MessageTopic:
    """Its records are BPMN messages."""

    messages: dict[str, str | None]
    """By the value of the field `by`, which is empty if there is only one. None is for records that are ignored."""
    by: str | None
    correlate: str | None
    id: str | None


Consumed = EventTopic | MessageTopic


@dataclass(frozen=True)
class Production:
    """A topic that each event of a type is published to. `key` names the field that holds the record's key."""

    topic: str
    key: str | None


@dataclass(frozen=True)
class Post:
    """A URL that each event of a type is posted to."""

    url: str
    credential: str | None


@dataclass(frozen=True)
class Call:
    """A data provider, which is given the `fields` of each event of a type. Its answer is logged as a `reply`."""

    provider: str
    fields: tuple[str, ...]
    reply: str
    cache_us: int


def read_consumed(entry: Entry, types: Mapping[str, EventType]) -> Consumed:
    checked_topic(entry, entry.name)
    given = entry.options(optional=["event", "message", "messages", "by", "ignore", "correlate", "id", "reader"])
    if len(given.keys() & {"event", "message", "messages"}) != 1:
        raise entry.mistake("say what its records become with one of `event`, `message` and `messages`")
    if "event" in given:
        options = entry.options(["event"], ["reader"])
        return EventTopic(
            options["event"].choices("event", types), given["reader"].text() if "reader" in given else None
        )
    if "message" in given:
        options = entry.options(["message"], ["correlate", "id"])
        messages: dict[str, str | None] = {"": read_message(options["message"])}
    else:
        options = entry.options(["messages", "by"], ["ignore", "correlate", "id"])
        messages = read_messages(options["messages"], options.get("ignore"))
    by, correlate, id = (options[name].text() if name in options else None for name in ("by", "correlate", "id"))
    return MessageTopic(messages, by, correlate, id)


def read_messages(entry: Entry, ignore: Entry | None) -> dict[str, str | None]:
    messages: dict[str, str | None] = {value: read_message(name) for value, name in entry.entries().items()}
    if not messages:
        raise entry.mistake("`messages` needs at least one value with its message, as in `paid: Payment Received`")
    for value in ignore.items() if ignore else ():
        if messages.setdefault(value.text(), None):
            raise value.mistake(f"`{value.text()}` is under `messages` too; keep one")
    return messages


def read_message(entry: Entry) -> str:
    if len(entry.text()) > KEY_LENGTH_MAX:
        raise entry.mistake(f"a message's name has at most {KEY_LENGTH_MAX} characters")
    return entry.text()


def read_production(options: Mapping[str, Entry], event_type: EventType) -> Production:
    topic, key = checked_topic(options["topic"], options["topic"].text()), options.get("key")
    return Production(topic, key_field(key, event_type) if key else None)


def read_post(options: Mapping[str, Entry]) -> Post:
    entry, credential = options["url"], options.get("credential")
    try:
        url = urlsplit(entry.text())
        is_fit = url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc
    except ValueError:
        is_fit = False
    if not is_fit:
        raise entry.mistake("a URL begins with http:// or https://, and holds no password; name a `credential`")
    if credential and not credential.text().isidentifier():
        raise credential.mistake("`credential` is a name, such as crm for CASEWRIGHT_CREDENTIAL_CRM, not the secret")
    return Post(entry.text(), credential.text() if credential else None)


def read_call(options: Mapping[str, Entry], event_type: EventType, types: Mapping[str, EventType]) -> Call:
    if "reply" not in options:
        raise options["call"].mistake("`reply` is missing; add it, with the event that the provider's answer becomes")
    reply = types[options["reply"].choice("event", types)]
    if reply.is_derived or reply is event_type:
        raise options["reply"].mistake(f"{reply.name} cannot be the reply; declare an event for it under `events`")
    fields = options["with"].choices("field", event_type.fields) if "with" in options else tuple(event_type.fields)
    cache_us = read_length_us(options["cache"], shortest_us=0) if "cache" in options else 0
    return Call(options["call"].text(), fields, reply.name, cache_us)


def key_field(entry: Entry, event_type: EventType) -> str:
    return "id" if entry.text() == "id" else read_key(entry, [event_type])


def checked_topic(entry: Entry, name: str) -> str:
    if not TOPIC.fullmatch(name):
        raise entry.mistake(TOPIC_RULE)
    return name
