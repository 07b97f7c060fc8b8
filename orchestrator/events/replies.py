"""What data providers answer: logged as events, so that a replay needs no provider, and remembered for a while."""

from hashlib import blake2b

from msgspec import json

from bpmn.errors import Rejection
from bpmn.feel import Variables, to_json
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.events import stored
from orchestrator.events.declared import event_types
from orchestrator.events.log import log_events
from orchestrator.events.models import Answer
from orchestrator.rules import Event
from orchestrator.rules.times import DEFAULT_ZONE, MICROSECOND, from_us
from orchestrator.rules.topics import Call


def question(call: Call, event: Event) -> Variables:
    return {name: event.fields.get(name) for name in call.fields}


def digest(call: Call, event: Event) -> str:
    asked = json.decode(to_json([call.provider, call.reply, question(call, event)]))
    return blake2b(json.encode(asked, order="sorted"), digest_size=16).hexdigest()


def reply_id(call: Call, event: Event) -> str:
    return blake2b(f"{call.provider} {event.type} {event.id}".encode(), digest_size=12).hexdigest()


def is_logged(call: Call, event: Event) -> bool:
    return bool(stored.with_ids(call.reply, [reply_id(call, event)]))


def cached(call: Call, event: Event) -> Variables | None:
    since = clock.now() - call.cache_us * MICROSECOND
    answer = Answer.objects.filter(question=digest(call, event), asked_at__gt=since).first() if call.cache_us else None
    if answer and (found := stored.at_positions([answer.position])):
        return {name: found[0].fields.get(name) for name in answer.fields}
    return None


@transactional
def log_reply(call: Call, event: Event, answer: Variables, is_fresh: bool) -> None:
    """It has the event's time, so that it moves no clock, and the event's values in the fields that both have."""
    declared = event_types().get(call.reply)
    shared = {name: value for name, value in event.fields.items() if declared and name in declared.fields}
    envelope = {"type": call.reply, "id": reply_id(call, event), "time": from_us(event.time_us, DEFAULT_ZONE)}
    [logged] = log_events([shared | answer | envelope])
    if isinstance(logged, Rejection):
        raise Rejection(f"the answer of {call.provider} is not a {call.reply}: {logged}")
    if is_fresh and call.cache_us:
        Answer(digest(call, event), logged.position, list(answer), clock.now()).save()
