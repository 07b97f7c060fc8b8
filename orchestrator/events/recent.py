"""The events that a case page lists."""

from bpmn.errors import NotFound
from bpmn.feel import Value, Variables, to_text
from orchestrator.events import stored
from orchestrator.events.declared import event_types
from orchestrator.events.models import Lookup
from orchestrator.rules.times import DEFAULT_ZONE

LAST_POSITION = 2**63 - 1


def recent_events(type: str, field: str, value: Value, *, limit: int, until: int | None = None) -> list[Variables]:
    """The latest by event time first, of those logged up to the position `until`. Old versions are listed too."""
    if not Lookup.objects.filter(type=type, field=field).exists():
        raise NotFound(f"{type} events cannot be found by {field}; add a window of {type} by {field} to the rule file")
    key, declared = to_text(value), event_types().get(type)
    as_of = LAST_POSITION if until is None else until
    positions = stored.newest_positions(stored.digest(type, field, key), stored.logged_days(), as_of, limit)
    events = [event for event in stored.at_positions(positions) if event.type == type and event.key(field) == key]
    events.sort(key=lambda event: (event.time_us, event.position), reverse=True)
    return [event.as_variables(declared.zone if declared else DEFAULT_ZONE) for event in events]
