"""A backtest on the stored log, among the events that its rules have derived there already.

One of those takes the place at which it would be derived again, so every run sees what the first one saw.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bpmn.feel import Scope
from orchestrator.rules.derivations import RuleSet, Table
from orchestrator.rules.evaluator import SHIFT
from orchestrator.rules.event_types import Event
from orchestrator.rules.firing import Derived, Look, id_for
from orchestrator.rules.recent import Timer
from orchestrator.rules.replay import Replay


def narrowed(rules: RuleSet, names: Collection[str]) -> RuleSet:
    """To these rules, and those that they set off or whose windows they fill."""
    tables = [table for found in rules.tables.values() for table in found]
    sources = {table: {table.trigger}.union(*(stream.of for stream in table.streams)) for table in tables}
    kept = set(names)
    while more := {table.rule for table in tables if sources[table] & kept} - kept:
        kept |= more
    read = {name for rule in kept for row in rules.rules[rule] for name in row.readings}
    by_trigger = {name: tuple(table for table in found if table.rule in kept) for name, found in rules.tables.items()}
    return replace(
        rules,
        rules={name: rows for name, rows in rules.rules.items() if name in kept},
        tables={name: found for name, found in by_trigger.items() if found},
        readings={name: reading for name, reading in rules.readings.items() if name in read},
        outputs={row: stream for row, stream in rules.outputs.items() if row.rule in kept},
    )


@dataclass(frozen=True)
class Precedent:
    """What the live monitor has done, or will."""

    timers: Container[tuple[str, int, int]]
    """Each with its rule, its moment and its trigger's position."""
    live_after: Mapping[str, int]
    """For each rule, the position at which it was first deployed."""
    firings: Iterable[Event]
    """Of the rules with `once`, in time order."""


class Rerun(Replay):
    """Before `since_us` it only fills its windows and sets its timers."""

    def __init__(
        self, rules: RuleSet, functions: Scope, event_bytes_max: int, precedent: Precedent, since_us: int
    ) -> None:
        super().__init__(rules, functions, event_bytes_max)
        self.precedent, self.since_us = precedent, since_us
        self.reads = {*rules.rules, *rules.tables, *(name for stream in self.rules.streams for name in stream.of)}
        self._schedules = {name: schedule for name, schedule in self._schedules.items() if name in self.reads}
        self.located: dict[int, int] = {}
        """By their places, the log's positions of derived events. Whoever stores a new one adds it."""
        self._taken = array("q", [0])
        self._awaited: dict[tuple[str, str], Event] = {}
        self._fired_us: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
        for event in precedent.firings:
            for by in {row.once.by for row in rules.rules[event.type] if row.once}:
                self._fired_us[event.type, by, event.key(by)].append(event.time_us)

    def play(self, instant: Sequence[Event], until_us: int) -> None:
        """All the stored events of one time."""
        time_us = instant[0].time_us
        self.advance(time_us)
        self._awaited = {(event.type, event.id): event for event in instant if self._makes(event.type)}
        for event in instant:
            if not self._makes(event.type):
                self._take_stored(event)
        self.advance(min(time_us + 1, until_us))
        # These came of other rows, or of events that are gone.
        for name in list(self._awaited):
            if event_left := self._awaited.pop(name, None):
                self._take_stored(event_left)
        if time_us < self.since_us:
            self.failures.clear()

    def hand_over(self) -> list[Derived]:
        """What it has derived since it was last asked, and did not find stored."""
        new, self.derived = [item for item in self.derived if item.event.position not in self.located], []
        return new

    def position_of(self, place: int) -> int | None:
        return self.located.get(place) if place % (1 << SHIFT) else self._taken[place >> SHIFT]

    def timers_left_over(self) -> list[Timer]:
        """Those that are not yet due, and that the live monitor lacks."""
        return [t for t in self.timers if t.trigger and not self._is_set_live(t.rule, t.moment, t.trigger)]

    def _makes(self, event_type: str) -> bool:
        return event_type in self.rules.rules or event_type in self._schedules

    def _take_stored(self, event: Event) -> None:
        self._taken.append(event.position)
        self.take_at(event, len(self._taken) - 1)

    def _is_set_live(self, rule: str, moment: int, trigger: Event) -> bool:
        return (rule, moment, self.position_of(trigger.position)) in self.precedent.timers

    def _derive(self, table: Table, look: Look) -> Derived | None:
        trigger = look.trigger
        if self._awaited and (stored := self._awaited.get((table.rule, id_for(table.moment, trigger)))):
            return Derived(Event(stored.type, stored.id, stored.time_us, stored.fields))
        if look.now_us < self.since_us or (table.moment and self._is_set_live(table.rule, table.moment, trigger)):
            return None
        # A state that was kept live followed the order of arrival. In another order, its steps would come again.
        if table.own_output and self._taken[trigger.position >> SHIFT] > self.precedent.live_after[table.rule]:
            return None
        return super()._derive(table, look)

    def _admits(self, item: Derived) -> bool:
        event = item.event
        if stored := self._awaited.pop((event.type, event.id), None):
            self.located[self.position + 1] = stored.position
            return True
        if item.row and (once := item.row.once):
            times = self._fired_us.get((event.type, once.by, event.key(once.by)), ())
            if bisect_right(times, event.time_us - once.per_us) < bisect_left(times, event.time_us + once.per_us):
                return False
        return event.time_us >= self.since_us and super()._admits(item)
