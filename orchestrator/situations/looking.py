"""The monitor's own evaluator, set on the log as the monitor has seen it. It reads a bounded part."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings

from bpmn.feel import NOW, Node, Scope, Value, Variables, compile_tree, walk
from bpmn.feel.syntax import Name, rewrite
from orchestrator.database import query
from orchestrator.events import stored
from orchestrator.events.cache import LoggedPast
from orchestrator.measures.reading import buckets_for
from orchestrator.monitors.past import MonitorPast
from orchestrator.rules import Event
from orchestrator.rules.buckets import KeyedBucket
from orchestrator.rules.cache import Entry, SeriesCache
from orchestrator.rules.derivations import Row, Table
from orchestrator.rules.evaluator import SHIFT, Evaluator
from orchestrator.rules.firing import LATEST, Look
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.lateness import is_replaced, is_suppressed
from orchestrator.rules.recent import Timer
from orchestrator.rules.series import Place
from orchestrator.rules.streams import Stream
from orchestrator.rules.times import BEGINNING_US, DAY_US, END_US
from orchestrator.rules.windows import Window
from orchestrator.rules.withdrawals import STANDS, may_be_withdrawn
from orchestrator.situations.files import LiveFile

# Of one type and key. A window with more is marked as partial.
EVENTS_MAX = 20_000


@dataclass(frozen=True)
class Held:
    rows: list[Variables]
    """Its events or buckets, oldest first."""
    is_partial: bool


class BoundedPast:
    def __init__(self, file: LiveFile) -> None:
        monitor, rules = file.monitor, file.rules.rule_set
        self.file = file
        self.log = LoggedPast(file.log_end)
        self.whole = MonitorPast(monitor, rules) if monitor and rules else self.log
        self.position = monitor.position if monitor else file.log_end
        # By type, what it goes by, and key: from when it has been read, and whether earlier events were left out.
        self.read: dict[tuple[str, str, str], tuple[int, bool, list[Entry]]] = {}

    @property
    def first_us(self) -> int:
        return self.log.first_us

    def places(
        self,
        types: Iterable[str],
        by: str,
        key: str,
        limit: int,
        since_us: int = BEGINNING_US,
        before: Place = (END_US, 0),
    ) -> list[Place]:
        """The newest first."""
        days = [day for day in self.log.days if since_us // DAY_US <= day <= before[0] // DAY_US]
        sql = """SELECT time_us, position FROM orchestrator_key
            WHERE day = ANY(%s) AND digest = %s AND time_us >= %s AND (time_us, position) < (%s, %s) AND position <= %s
            ORDER BY day DESC, digest DESC, time_us DESC, position DESC LIMIT %s"""
        found: list[Place] = []
        for name in types:
            last = LATEST if self.file.rules.event_types[name].is_derived else self.position
            found += map(tuple, query(sql, days, stored.digest(name, by, key), since_us, *before, last, limit))
        return sorted(found, reverse=True)[:limit]

    def newest(self, types: Collection[str], by: str, key: str, limit: int, before: Place = (END_US, 0)) -> list[Event]:
        events = stored.at_positions([position for _, position in self.places(types, by, key, limit, before=before)])
        events = [event for event in events if event.type in types and key in event.keys(by)]
        return sorted(events, key=lambda event: (event.time_us, event.position), reverse=True)

    def find(self, types: Sequence[str], by: str, keys: Collection[str], since_us: int) -> Iterable[Entry]:
        found = {
            entry[0].position: entry for name in types for key in keys for entry in self._find(name, by, key, since_us)
        }
        return [found[place] for place in sorted(found)]

    def _find(self, name: str, by: str, key: str, since_us: int) -> list[Entry]:
        read_us, is_cut, entries = self.read.get((name, by, key), (END_US, False, []))
        if since_us < read_us and not is_cut:
            places = self.places([name], by, key, EVENTS_MAX + 1, since_us)
            if is_cut := len(places) > EVENTS_MAX:
                since_us = places[-1][0] + 1
            entries = [entry for entry in self.whole.find([name], by, [key], since_us) if self._is_seen(entry[0])]
            self.read[name, by, key] = since_us, is_cut, entries
        return entries

    def _is_seen(self, event: Event) -> bool:
        """The monitor may have derived more since its state was read."""
        return not self.file.monitor or not event.position % (1 << SHIFT) or event.position <= self.file.monitor.place

    def complete_from_us(self, window: Window, key: str) -> int:
        reads = (self.read.get((name, window.by, key)) for name in window.of)
        return max((read[0] for read in reads if read and read[1]), default=BEGINNING_US)

    def versions(self, documents: Collection[str]) -> Iterable[Entry]:
        return self.whole.versions(documents)

    def buckets(self, window: Window, keys: Collection[str], since_us: int) -> Iterable[KeyedBucket]:
        return buckets_for(self.file.name, window, keys, since_us)

    def has(self, event_type: str, id: str) -> bool:
        return bool(stored.with_ids(event_type, [id]))

    def is_pending(self, timer: Timer) -> bool:
        return isinstance(self.whole, MonitorPast) and self.whole.is_pending(timer)


class Lookout:
    """For one request. `functions` are those that the file's rules may call."""

    def __init__(self, file: LiveFile, functions: Scope) -> None:
        self.file, self.functions, self.past = file, functions, BoundedPast(file)
        self.cache = SeriesCache()
        self.streams: dict[str, Stream] = {}

    @cached_property
    def evaluator(self) -> Evaluator:
        assert self.file.rules.rule_set and self.file.monitor
        evaluator = Evaluator(self.file.rules.rule_set, self.functions, settings.LIMITS.event_bytes)
        evaluator.begin(self.past, self.file.now_us, self.file.monitor.place)
        return evaluator

    def held(self, name: str, key: str | None, now_us: int, trigger: Place | None = None) -> Held:
        """With a `trigger`, without what came after it at the same instant."""
        if key is None:
            return Held([], False)
        window, stream = self.file.rules.windows[name], self._stream(name)
        self.cache.provide(self.past, {(stream, key): [(now_us - bool(trigger), LATEST)]})
        series = self.cache.slots[stream, key].series
        span = series.span_up_to(window, trigger, LATEST) if trigger else series.span(window, now_us, LATEST)
        is_full = 0 < window.count == series.count(span)
        start_us = series.times[span[0]] if is_full else window.start_us(now_us)
        return Held(series.listed(span), not window.bucket and start_us < self.past.complete_from_us(window, key))

    def _stream(self, name: str) -> Stream:
        if name not in self.streams:
            window, types = self.file.rules.windows[name], self.file.rules.event_types
            fields = tuple(dict.fromkeys(field for of in window.of for field in types[of].fields))
            stands = compile_tree(STANDS) if any(may_be_withdrawn(types[of]) for of in window.of) else None
            self.streams[name] = Stream(
                window.of, window.by, window.match, window.zone, (window,), fields, stands, keeps_rows=not window.bucket
            )
        return self.streams[name]

    def sight(self, table: Table, trigger: Event, now_us: int, as_it_came: bool = False) -> "Sight":
        """`trigger` is from the log, or made up and at position 0."""
        assert isinstance(self.past.whole, MonitorPast)
        placed = next((event for event, _ in self.past.whole.placed([(trigger, None)])), trigger)
        return Sight(self, table, self.evaluator.look(placed, now_us, as_it_came and now_us == trigger.time_us))

    def due_us(self, table: Table, trigger: Event) -> int:
        return self.evaluator.look(trigger, trigger.time_us).due_us(table)


@dataclass(frozen=True)
class Sight:
    """One table, for one trigger at one time. Each method may raise a `Rejection`, as the rule would."""

    lookout: Lookout
    table: Table
    look: Look

    def first_match(self) -> Row | None:
        evaluator = self.lookout.evaluator
        is_cancelled = self.look.trigger.position and is_replaced(self.look.trigger, self.look.now_us, evaluator.recent)
        return None if is_cancelled else self.look.first_match(self.table)

    def holds(self, row: Row) -> bool:
        """Its `let` names stay in scope."""
        for name, formula in row.let:
            self.look[name] = self.look.value(formula)
        return row.when is None or self.look.value(row.when) is True

    def held(self, name: str) -> Held:
        trigger, window = self.look.trigger, self.lookout.file.rules.windows[name]
        place = (trigger.time_us, trigger.position) if self.look.again else None
        return self.lookout.held(name, trigger.key(window.match), self.look.now_us, place)

    def value(self, part: Node) -> Value:
        """Of a part of an expression."""
        rules = self.lookout.file.rules
        formulas = {Name(name): formula.in_a_rule for name, formula in rules.formulas.items()}
        part = rewrite(part, lambda node: formulas.get(node) if isinstance(node, Name) else None)
        names = {getattr(node, "name", "") for node in walk(part)}
        # A look works out these two only when it is asked for them.
        scope = {**FUNCTIONS, **self.lookout.functions, "event": self.look["event"], "now": self.look["now"]}
        scope |= {NOW: scope["now"], **self.look, **{name: known.value for name, known in rules.parameters.items()}}
        scope |= {name: self.look[name] for name in names & self.look.deferred.keys()}
        scope |= {name: self.held(name).rows for name in names & rules.windows.keys()}
        return compile_tree(part, names=scope)(scope)

    def quiet_until_us(self) -> int | None:
        """If `once` would hold back what the table derives."""
        evaluator, derived = self.lookout.evaluator, self.look.derive(self.table)
        if not (derived and derived.row and derived.row.once):
            return None
        if not is_suppressed(derived, evaluator.rules, evaluator.series_at):
            return None
        once, event = derived.row.once, derived.event
        outputs = evaluator.series_at(evaluator.rules.outputs[derived.row], str(event.key(once.by)), event.time_us)
        return max(time_us for time_us in outputs.times if time_us < event.time_us + once.per_us) + once.per_us
