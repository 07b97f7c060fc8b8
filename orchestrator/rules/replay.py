"""Evaluating events that come in time order, with no log behind them.

As none is late, nothing is ever read again: what the windows have let go of is gone.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bpmn.errors import TooLarge
from bpmn.feel import Scope
from orchestrator.rules.cache import Cached
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.evaluator import Evaluator, Failure
from orchestrator.rules.event_types import Event
from orchestrator.rules.firing import LATEST, Derived
from orchestrator.rules.keys import EACH, fields_read
from orchestrator.rules.series import Series
from orchestrator.rules.streams import NO_EVENTS, Stream
from orchestrator.rules.times import BEGINNING_US, END_US

SWEEP_EVERY_MIN = 20_000
SWEEP_SHARE = 1.0
# How often an event may lead from one file to another at one instant.
CHAIN_MAX = 100


class Replay(Evaluator):
    def __init__(self, rules: RuleSet, functions: Scope, event_bytes_max: int) -> None:
        # The other streams only serve to find the triggers that a late event concerns.
        read = [*(stream for stream, _, _ in rules.readings.values()), *rules.outputs.values()]
        super().__init__(replace(rules, readers={}, streams=tuple(dict.fromkeys(read))), functions, event_bytes_max)
        self.inputs = rules.inputs
        self._until_sweep = SWEEP_EVERY_MIN
        self.entries_held = 0
        """In its windows, as versions and as timers, when it last let go of what it could."""

    def series_at(self, stream: Stream, key: str, now_us: int) -> Series:
        cached = self.cache.slots.get((stream, key))
        return cached.series if cached else NO_EVENTS

    def _remember(self, event: Event) -> None:
        self._until_sweep -= 1
        if self._until_sweep < 0:
            self._sweep()
        slots = self.cache.slots
        for stream in self._streams[event.type]:
            for key in event.keys(stream.by):
                if cached := slots.get((stream, key)):
                    stream.offer(cached.series, event)
                elif stream.takes(event):
                    cached = slots[stream, key] = Cached(stream.new_series(BEGINNING_US), 0)
                    stream.offer(cached.series, event)

    def _sweep(self) -> None:
        """Costs about as much as what stays, so it waits until as much has come."""
        kept = 0
        oldest_us = min([self.clock_us, *(timer.trigger.time_us for timer in self.timers if timer.trigger)])
        versioned = {stream for stream in self.rules.streams if any(self.rules.types[of].identity for of in stream.of)}
        bottomless = set(filter(self._may_reach_back, versioned))
        for (stream, key), cached in list(self.cache.slots.items()):
            series = cached.series
            if stream not in bottomless:
                series.forget_before(stream.earliest_us(series, self.clock_us - 1, LATEST))
            if not series.times:
                del self.cache.slots[stream, key]
            elif stream in versioned:
                oldest_us = min(oldest_us, series.times[0])
            kept += len(series.times)
        # A finding of any age may be withdrawn.
        withdraws = any(row.withdraws for rows in self.rules.rules.values() for row in rows)
        self.recent.forget_before(BEGINNING_US if withdraws else oldest_us)
        self.entries_held = kept + len(self.timers) + self.recent.versions_held
        self._until_sweep = max(SWEEP_EVERY_MIN, int(SWEEP_SHARE * (kept + len(self.timers))))

    def _may_reach_back(self, stream: Stream) -> bool:
        """A counted window does if a document's new version leaves it: for another key, withdrawn, or by its lag."""
        identities = [set(identity) for of in stream.of if (identity := self.rules.types[of].identity)]
        keeps_key = not stream.by.startswith(EACH) and all(fields_read(stream.by) <= of for of in identities)
        keeps_key &= stream.condition is None
        return any(window.count and (window.lag_us or not keeps_key) for window in stream.longest)


class Backtest:
    """The rule files of a solution on one clock. What one derives, the others may take."""

    def __init__(self, replays: Sequence[Replay]) -> None:
        self.replays = replays
        self.position = 0
        self.output: list[Derived | Failure] = []

    def play(self, events: Iterable[Event], until_us: int = END_US) -> Iterator[Derived | Failure]:
        """The clock stops at the last event, or at `until_us` if that is given."""
        last_us, output = BEGINNING_US, self.output
        for event in events:
            if (last_us := event.time_us) > until_us:
                break
            for replay in self.replays:
                if replay.timers and replay.timers[0].due_us < last_us:
                    yield from self._advance(last_us)
            self._offer(event)
            if output:
                yield from output
                output.clear()
        yield from self._advance(last_us if until_us == END_US else until_us)

    def _advance(self, to_us: int) -> Iterator[Derived | Failure]:
        """One timer at a time, the earliest of any file first."""
        while due := [replay for replay in self.replays if replay.timers and replay.timers[0].due_us < to_us]:
            first = min(due, key=lambda replay: replay.timers[0].due_us)
            first.fire_next(to_us)
            self._pass_on(first, 0)
            yield from self.output
            self.output.clear()

    def _offer(self, event: Event, depth: int = 0) -> None:
        for replay in self.replays:
            if event.type in replay.inputs:
                self.position += 1
                replay.take_at(event, self.position)
                if replay.derived or replay.failures:
                    self._pass_on(replay, depth)

    def _pass_on(self, replay: Replay, depth: int) -> None:
        derived = replay.derived
        self.output += (*derived, *replay.failures)
        replay.derived, replay.failures = [], []
        for item in derived if len(self.replays) > 1 else ():
            if depth > CHAIN_MAX:
                raise TooLarge(f"the rule files set each other off without end, through {item.event.type}")
            self._offer(item.event, depth + 1)
