"""What keeps a well-formed event out of the log, and so out of a backtest."""

from bpmn.feel import ExpressionError, dumps
from orchestrator.limits import Limits
from orchestrator.rules.event_types import Event, EventType, InvalidEvent
from orchestrator.rules.tagging import check_size

# The most that a character takes in UTF-8.
CHARACTER_BYTES_MAX = 4


def admitted_text(event_type: EventType, event: Event, latest_us: int, limits: Limits) -> str:
    """Its fields as they are stored."""
    if event_type.is_derived:
        raise InvalidEvent("type", f"{event_type.name} is made by a rule or a schedule, and cannot be sent")
    if event.time_us > latest_us and event_type.moves_clock:
        ahead = f"{limits.future_seconds:,} seconds ahead (CASEWRIGHT_LIMIT_FUTURE_SECONDS)"
        raise InvalidEvent("time", f"is more than {ahead}, and would move the rules' clock; check its date")
    for tagging in event_type.taggings:
        try:
            check_size(tagging.tag_set(event.fields), limits.tags)
        except ExpressionError as error:
            raise InvalidEvent(tagging.field or tagging.text, str(error)) from None
    text = dumps(event.fields)
    if len(text) * CHARACTER_BYTES_MAX > limits.event_bytes:
        limits.check("event_bytes", len(text.encode()), "the event's size in bytes")
    return text


def contradiction(event_type: EventType, event: Event, logged: Event) -> InvalidEvent | None:
    """None if it only repeats the event that has its id."""
    if field := event_type.difference(event, logged):
        return InvalidEvent(
            field, f"differs from that of the {logged.type} already logged as {logged.id}; a new event needs a new id"
        )
    return None
