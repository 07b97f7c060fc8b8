"""An entity is a key, such as an account: finding one, and its events."""

from dataclasses import dataclass
from datetime import datetime

from bpmn.errors import NotFound
from bpmn.feel import Scope
from orchestrator.events import stored
from orchestrator.rules import Event
from orchestrator.rules.event_types import KEY_LENGTH_MAX
from orchestrator.rules.series import Place
from orchestrator.rules.times import END_US
from orchestrator.situations.explaining import Answer, Inquiry
from orchestrator.situations.files import LiveFile
from orchestrator.situations.firings import latest_places
from orchestrator.situations.looking import BoundedPast, Lookout
from orchestrator.situations.timers import Pending, pending_timers
from orchestrator.situations.windows import WindowNow, windows_now
from orchestrator.situations.wording import key_words

# Keys are indexed by their hashes, so a part of one can be looked for only in this many of each type's latest events.
SEARCHED_MAX = 1000
FOUND_MAX = 50


@dataclass(frozen=True)
class Found:
    by: str
    key: str
    last_type: str
    last_at: datetime


@dataclass(frozen=True)
class Entity:
    by: str
    key: str
    windows: list[WindowNow]
    timers: list[Pending]
    answers: list[Answer]


def search(file: LiveFile, text: str) -> list[Found]:
    """The very key first, and then the recently active ones that have the text in them."""
    text, past = text.strip(), BoundedPast(file)
    found: dict[tuple[str, str], Event] = {}
    for by, types in file.entity_kinds.items():
        if text and (latest := past.newest(types, by, text, 1)):
            found[by, text] = latest[0]
    searched = {name for names in file.entity_kinds.values() for name in names}
    places = sorted((place for name in searched for place in latest_places(name, SEARCHED_MAX)), reverse=True)
    events = {event.position: event for event in stored.at_positions([position for _, position in places])}
    for event in (events[position] for _, position in places if position <= past.position and position in events):
        for by in (by for by, names in file.entity_kinds.items() if event.type in names):
            for key in event.keys(by):
                if text.casefold() in key.casefold() and len(found) < FOUND_MAX:
                    found.setdefault((by, key), event)
    return [Found(by, key, event.type, file.time(event.time_us)) for (by, key), event in found.items()]


def look_up(file: LiveFile, by: str | None, key: str, functions: Scope) -> Entity:
    by, lookout = file.entity_kind(by), Lookout(file, functions)
    if not lookout.past.newest(file.entity_kinds[by], by, key, 1):
        progress = file.progress
        behind = "; the monitor has yet to take the latest events" if progress and progress.lag else ""
        raise NotFound(f"no event has the {key_words(by)} `{key[:KEY_LENGTH_MAX]}`{behind}")
    timers = pending_timers(lookout, by, key)
    return Entity(by, key, windows_now(lookout, by, key), timers, Inquiry(lookout, by, key, timers).answers())


def timeline(file: LiveFile, by: str, key: str, limit: int, before: Place = (END_US, 0)) -> list[Event]:
    """Its raw and derived events, the newest first."""
    return BoundedPast(file).newest(file.entity_kinds[by], by, key, limit, before)
