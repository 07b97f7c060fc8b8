"""The log as one monitor has seen it: the events up to its position and all that it derived, at their places."""

from collections.abc import Collection, Iterable, Sequence

from orchestrator.database import query
from orchestrator.events import stored
from orchestrator.events.cache import LoggedPast
from orchestrator.measures.reading import buckets_for
from orchestrator.monitors.models import Monitor
from orchestrator.rules import Event
from orchestrator.rules.buckets import KeyedBucket
from orchestrator.rules.cache import Entry
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.evaluator import SHIFT
from orchestrator.rules.firing import LATEST
from orchestrator.rules.recent import Timer
from orchestrator.rules.windows import Window

TIMER = "due_us, place, rule, moment"


class MonitorPast:
    def __init__(self, monitor: Monitor, rules: RuleSet) -> None:
        self.monitor, self.file, self.position = monitor.id, monitor.key, monitor.position
        self.derived = {name for name, known in rules.types.items() if known.is_derived}
        self.log = LoggedPast(LATEST)
        self.inputs = LoggedPast(monitor.position)

    @property
    def first_us(self) -> int:
        return self.inputs.first_us

    def find(self, types: Sequence[str], by: str, keys: Collection[str], since_us: int) -> Iterable[Entry]:
        if self.derived.isdisjoint(types):
            return ((shifted(event), document) for event, document in self.inputs.find(types, by, keys, since_us))
        return self.placed(self.log.find(types, by, keys, since_us))

    def versions(self, documents: Collection[str]) -> Iterable[Entry]:
        return self.placed(self.log.versions(documents))

    def buckets(self, window: Window, keys: Collection[str], since_us: int) -> Iterable[KeyedBucket]:
        return buckets_for(self.file, window, keys, since_us)

    def has(self, event_type: str, id: str) -> bool:
        return bool(stored.with_ids(event_type, [id]))

    def is_pending(self, timer: Timer) -> bool:
        sql = f"SELECT 1 FROM orchestrator_pendingtimer WHERE monitor_id = %s AND ({TIMER}) = (%s, %s, %s, %s)"
        return bool(query(sql, self.monitor, *timer.name))

    def timers_before(self, time_us: int, limit: int) -> list[Timer]:
        """In order. One whose trigger has been erased comes without it."""
        sql = f"SELECT {TIMER}, trigger FROM orchestrator_pendingtimer WHERE monitor_id = %s AND due_us < %s"
        rows = query(f"{sql} ORDER BY {TIMER} LIMIT %s", self.monitor, time_us, limit)
        events = {event.position: event for event in stored.at_positions({row[-1] for row in rows})} if rows else {}
        return [
            Timer(due_us, place, rule, moment, at_place(events[trigger], place) if trigger in events else None)
            for due_us, place, rule, moment, trigger in rows
        ]

    def placed(self, entries: Iterable[Entry]) -> list[Entry]:
        found = list(entries)
        derived = [event.position for event, _ in found if event.type in self.derived]
        sql = "SELECT position, place FROM orchestrator_derivation WHERE position = ANY(%s) AND monitor_id + 0 = %s"
        rows = query(sql, derived, self.monitor) if derived else []
        # What a rerun has found is seen from its position on, as an event from outside is.
        places = {position: place for position, place in rows if place != position << SHIFT}
        seen = [
            (at_place(event, places.get(event.position) or event.position << SHIFT), document)
            for event, document in found
            if event.position in places or event.position <= self.position
        ]
        return sorted(seen, key=lambda entry: entry[0].position)

    def found_by_reruns(self, last: int) -> list[Event]:
        """Up to that position. Only those have places that the monitor has not come to."""
        sql = "SELECT position FROM orchestrator_derivation WHERE monitor_id = %s AND place >= %s AND place <= %s"
        rows = query(sql, self.monitor, (self.position + 1) << SHIFT, last << SHIFT)
        found = stored.at_positions([position for (position,) in rows]) if rows else []
        return [event for event in found if event.type in self.derived]

    def positions_of(self, places: Collection[int]) -> dict[int, int]:
        """In the log, of events that it has taken or derived."""
        positions = {place: place >> SHIFT for place in places if not place % (1 << SHIFT)}
        if derived := [place for place in places if place not in positions]:
            sql = "SELECT place, position FROM orchestrator_derivation WHERE monitor_id = %s AND place = ANY(%s)"
            positions.update(query(sql, self.monitor, derived))
        return positions


def shifted(event: Event) -> Event:
    return at_place(event, event.position << SHIFT)


def at_place(event: Event, place: int) -> Event:
    return Event(event.type, event.id, event.time_us, event.fields, place)
