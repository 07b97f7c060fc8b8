"""Taking events in log order, and deriving others. Monitors, backtests and scenarios all run this.

What an event causes is worked off before the next is taken, so the output does not depend on how events are batched,
or on where in the log a derived event ends up. For the same reason the evaluator gives positions of its own: that of
an event from the log, shifted left, and then one more for each event derived before the next.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush
from time import perf_counter

from msgspec import Struct

from bpmn.errors import Rejection, TooLarge
from bpmn.feel import Scope, dumps
from bpmn.feel.limits import meter
from orchestrator.rules.cache import SeriesCache, Slot, mark_replaced, readers_of
from orchestrator.rules.derivations import RuleSet, Table
from orchestrator.rules.event_types import Event
from orchestrator.rules.firing import LATEST, Derived, Look, id_for
from orchestrator.rules.lateness import has_fired_near, is_replaced, is_suppressed, triggers_that_see
from orchestrator.rules.recent import Nothing, Recent, Stored, Timer
from orchestrator.rules.schedules import PERIODS_US
from orchestrator.rules.series import Series
from orchestrator.rules.streams import Stream
from orchestrator.rules.times import BEGINNING_US, END_US, from_us

SHIFT = 24
CASCADE_MAX = 100_000
# When the clock leaps further than this many periods of a schedule, the earlier ones are skipped.
OCCURRENCES_MAX = 10_000


class Failure(Struct):
    rule: str
    trigger: Event
    reason: str


class Again(Struct, gc=False):
    """A table to evaluate out of turn. It may have fired for this trigger before."""

    table: Table
    trigger: Event
    now_us: int


Work = Derived | Again


class Evaluator:
    def __init__(self, rules: RuleSet, functions: Scope, event_bytes_max: int) -> None:
        self.rules, self.functions, self.event_bytes_max = rules, functions, event_bytes_max
        self.cache = SeriesCache()
        self.is_wary = False
        """It asks for each derived event whether that is stored, as it may be if its trigger was deleted once."""
        self.seconds: dict[str, float] = defaultdict(float)
        self._streams = readers_of(rules.streams)
        self._schedules = {name: known.schedule for name, known in rules.types.items() if known.schedule}
        self.begin(Nothing())

    def begin(self, stored: Stored, clock_us: int = BEGINNING_US, position: int = 0, timers_max: int = LATEST) -> None:
        """Start a batch: all that was taken so far, with its output and its timers, is now in `stored`."""
        self.recent = Recent(stored, self.rules.types)
        self.clock_us, self.timers_left = clock_us, timers_max
        self.position = self._stored_position = position
        self.derived: list[Derived] = []
        self.failures: list[Failure] = []
        self.timers: list[Timer] = []
        self.grown: set[Slot] = set()
        if clock_us > BEGINNING_US:
            self._set_schedules(clock_us)

    def resume(self, timers: Iterable[Timer]) -> None:
        """The earliest of those stored: all that may fall due in this batch, or as many as it may fire."""
        for timer in timers:
            heappush(self.timers, timer)

    def take(self, logged: Event) -> bool:
        """Returns False if it did not get that far, as it may fire no more timers in this batch."""
        if not self.advance(logged.time_us):
            return False
        self.take_at(logged, logged.position)
        return True

    def take_at(self, logged: Event, position: int, is_held: bool = False) -> None:
        """What was due before it has fired. One that `is_held` leaves the clock alone, and may be late at any time."""
        if logged.time_us > self.clock_us and not is_held:
            self._move_clock(logged.time_us)
        self.position = position << SHIFT
        event = Event(logged.type, logged.id, logged.time_us, logged.fields, self.position)
        if work := self._see(event, is_held):
            self._work_off(work, event, is_held)

    def note(self, found: Event) -> None:
        """One of its own events, which a rerun has derived. That has also done all that follows from it."""
        self.position = found.position << SHIFT
        event = Event(found.type, found.id, found.time_us, found.fields, self.position)
        self._remember(event)
        self.recent.found.add(event.position)
        # Measures are stored with it already, so a series may have been loaded with it or without.
        for stream in (stream for stream in self._streams[event.type] if stream.longest[0].bucket):
            for key in event.keys(stream.by):
                self.cache.remove((stream, key))
                self.grown.discard((stream, key))
        if self.rules.types[event.type].identity:
            self._replace_versions(event)

    def try_again(self, rule: str, trigger: Event) -> None:
        """After it failed. It still fires at most once."""
        for table in self.rules.tables.get(trigger.type, ()):
            if table.rule != rule:
                continue
            try:
                due_us = self.look(trigger, trigger.time_us).due_us(table)
            except Rejection as error:
                self.failures.append(Failure(rule, trigger, str(error)))
                continue
            timer = Timer(due_us, trigger.position, rule, table.moment, trigger)
            if due_us < self.clock_us or due_us == trigger.time_us:
                self._work_off([Again(table, trigger, due_us)], trigger)
            elif not self.recent.is_pending(timer) and timer.name not in (other.name for other in self.timers):
                heappush(self.timers, timer)
                self.recent.set_again.add(timer.name)

    def advance(self, to_us: int) -> bool:
        """Fire what is due before that time, even if the clock is past it, so older history plays in its order."""
        timers = self.timers
        while self.timers_left and timers and timers[0].due_us < to_us:
            self.timers_left -= 1
            self.fire_next(to_us)
        if self.timers_left and to_us > self.clock_us:
            self._move_clock(to_us)
        return self.timers_left > 0

    def _move_clock(self, to_us: int) -> None:
        if self.clock_us == BEGINNING_US:
            self._set_schedules(to_us)
        self.clock_us = to_us

    def series_at(self, stream: Stream, key: str, now_us: int) -> Series:
        cached = self.cache.slots.get((stream, key))
        series = cached.series if cached else None
        if series is None or BEGINNING_US < series.since_us > stream.earliest_us(series, now_us, LATEST):
            # An expression may be waiting for it, and must not fail because of what happened to be cached.
            left, meter.left = meter.left, math.inf
            try:
                self.cache.provide(self.recent, {(stream, key): [(now_us, LATEST)]})
            finally:
                meter.left = left
            return self.cache.slots[stream, key].series
        return series

    def look(self, trigger: Event, now_us: int, again: bool = False) -> Look:
        return Look(self.rules, self.functions, self.series_at, trigger, now_us, again)

    def _set_schedules(self, from_us: int) -> None:
        for name, schedule in self._schedules.items():
            heappush(self.timers, Timer(schedule.next_us(from_us), 0, name, 0))

    def fire_next(self, to_us: int) -> None:
        """The earliest timer, on the clock's way to that time."""
        timer = heappop(self.timers)
        self.clock_us = max(self.clock_us, timer.due_us)
        self.recent.overdue.discard(timer.name)
        if not timer.position:
            self._occur(timer, to_us)
        elif timer.position <= self._stored_position:
            self.recent.fired.add(timer.name)
        if timer.trigger and (table := self.rules.table(timer.rule, timer.trigger.type, timer.moment)):
            self._work_off(self._evaluate_later(table, timer.trigger, timer.due_us), timer.trigger)

    def _occur(self, timer: Timer, to_us: int) -> None:
        schedule = self._schedules[timer.rule]
        kept_from_us = to_us - OCCURRENCES_MAX * PERIODS_US[schedule.every]
        heappush(self.timers, Timer(schedule.next_us(max(timer.due_us + 1, kept_from_us)), 0, timer.rule, 0))
        event = Event(timer.rule, from_us(timer.due_us, self.rules.zone).isoformat(), timer.due_us, {})
        # The last batch may have stopped between this and another timer of the same instant.
        if not self.recent.has(event.type, event.id):
            self._work_off([Derived(event)], event)

    def _work_off(self, work: list[Work], origin: Event, is_held: bool = False) -> None:
        """Depth first, so that each derived event is in the windows before anything after it is evaluated."""
        pending = work[::-1]
        for _ in range(CASCADE_MAX):
            if not pending:
                return
            item = pending.pop()
            if isinstance(item, Again):
                pending += self._evaluate_later(item.table, item.trigger, item.now_us, again=True)
            elif self.is_wary and self.recent.has(item.event.type, item.event.id):
                continue
            elif self._admits(item):
                self.position = item.event.position = self.position + 1
                self.derived.append(item)
                self.recent.derived.add((item.event.type, item.event.id))
                pending += reversed(self._see(item.event, is_held))
        self.failures.append(
            Failure("", origin, f"it caused more than {CASCADE_MAX:,} evaluations; the rest were left")
        )

    def _admits(self, item: Derived) -> bool:
        return not is_suppressed(item, self.rules, self.series_at)

    def _see(self, event: Event, is_held: bool) -> list[Work]:
        """Put it into the windows, and evaluate all its rules on that one state."""
        self._remember(event)
        if self.rules.types[event.type].identity:
            self._replace_versions(event)
        work: list[Work] = []
        look = Look(self.rules, self.functions, self.series_at, event, event.time_us)
        started = perf_counter()
        for table in self.rules.tables.get(event.type, ()):
            try:
                if table.moment:
                    self._set_timer(table, event, look.due_us(table), work)
                elif derived := self._derive(table, look):
                    work.append(derived)
            except Rejection as error:
                self.failures.append(Failure(table.rule, event, str(error)))
            ended = perf_counter()
            self.seconds[table.rule] += ended - started
            started = ended
        if is_held or event.time_us < self.clock_us:
            work += sorted(self._to_try_again(event), key=lambda again: (again.now_us, again.trigger.position))
        return work

    def _remember(self, event: Event) -> None:
        slots = self.cache.slots
        self.recent.events[event.type].append(event)
        for stream in self._streams[event.type]:
            for key in event.keys(stream.by):
                if cached := slots.get(slot := (stream, key)):
                    stream.offer(cached.series, event)
                    self.grown.add(slot)

    def _replace_versions(self, event: Event) -> None:
        document = str(self.rules.types[event.type].document(event))
        if len(versions := self.recent.add_version(document, event)) > 1:
            mark_replaced([(version, document) for version in versions], self._streams, self.cache.slots)

    def _set_timer(self, table: Table, trigger: Event, due_us: int, work: list[Work]) -> None:
        if due_us == trigger.time_us:
            work.append(Again(table, trigger, due_us))
            return
        heappush(self.timers, timer := Timer(due_us, trigger.position, table.rule, table.moment, trigger))
        if due_us < self.clock_us:
            self.recent.overdue.add(timer.name)

    def _evaluate_later(self, table: Table, trigger: Event, now_us: int, again: bool = False) -> list[Work]:
        started = perf_counter()
        try:
            # A trigger that is tried again may be a version that has been corrected since.
            if is_replaced(trigger, max(self.clock_us, now_us) if again else now_us, self.recent):
                return []
            derived = self._derive(table, self.look(trigger, now_us, again))
            return [derived] if derived and not (again and self._is_settled(table, trigger, now_us)) else []
        except Rejection as error:
            self.failures.append(Failure(table.rule, trigger, str(error)))
            return []
        finally:
            self.seconds[table.rule] += perf_counter() - started

    def _is_settled(self, table: Table, trigger: Event, now_us: int) -> bool:
        """Whether it has fired already, or its timer is yet to."""
        timer = Timer(now_us, trigger.position, table.rule, table.moment)
        is_delayed = now_us > trigger.time_us
        return self.recent.has(table.rule, id_for(table.moment, trigger)) or (
            is_delayed and self.recent.is_pending(timer)
        )

    def _derive(self, table: Table, look: Look) -> Derived | None:
        """A rule that reads its own output is never evaluated earlier than the last of it."""
        for stream in table.own_output:
            key = look.trigger.key(stream.match)
            times = () if key is None else self.series_at(stream, key, look.now_us).times
            if times and times[-1] > look.now_us:
                look = self.look(look.trigger, times[-1])
        if (row := look.first_match(table)) is None:
            return look.withdrawal(table, self.recent) if table.withdraws else None
        # A busy key matches again and again, so it pays to ask before the event is made.
        key = look.once_key(row)
        if key is not None and has_fired_near(row, key, look.now_us, self.rules, self.series_at):
            return None
        derived = look.fire(row, table)
        if len(dumps(derived.event.fields)) > self.event_bytes_max:
            raise TooLarge(f"the derived event is past the limit of {self.event_bytes_max:,} bytes; emit less")
        return derived

    def _to_try_again(self, late: Event) -> Iterator[Again]:
        seen = set()
        for stream in self._streams[late.type]:
            for reader in self.rules.readers.get(stream, ()):
                due_us = partial(self._due_us, reader.table)
                for trigger, now_us in triggers_that_see(late, stream, reader, self.series_at, due_us):
                    has_run = now_us < self.clock_us or now_us == trigger.time_us
                    if has_run and (name := (reader.table, trigger.position)) not in seen:
                        seen.add(name)
                        yield Again(reader.table, trigger, now_us)

    def _due_us(self, table: Table, trigger: Event) -> int:
        try:
            return self.look(trigger, trigger.time_us).due_us(table)
        except Rejection:
            return END_US  # It failed when it came, too.
