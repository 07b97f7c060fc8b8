"""One key's events in time order, which any window can read as they stood at any position of the log."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from itertools import pairwise

from bpmn.feel import Value, Variables
from bpmn.feel.values import DECIMAL128, NUMBERS
from orchestrator.rules.event_types import Event
from orchestrator.rules.sums import EXACT, ZERO, Pick, RunningSum, plain
from orchestrator.rules.times import BEGINNING_US, END_US
from orchestrator.rules.windows import Window

# An event's time and position, which is also how events are ordered.
Place = tuple[int, int]
# The entries from `first` up to `stop`, but for some hidden ones.
Span = tuple[int, int, Collection[int]]
Read = Callable[["Series", Span, str], Value]

REPLACED_WALKED_MAX = 4


class Superseded(set[int]):
    """The indexes of all replaced entries, and their totals, so that a crowded window does not walk its corrections."""

    __slots__ = ("as_of", "first", "from_us", "last", "totals")

    def __init__(self) -> None:
        self.first, self.last = END_US, -1
        # From this time and position on, all are hidden.
        self.from_us, self.as_of = BEGINNING_US, 0
        self.totals: dict[RunningSum, Decimal] = {}

    def include(self, index: int, successor: Place) -> None:
        if index not in self:
            self.add(index)
            self.first, self.last = min(self.first, index), max(self.last, index)
            self.from_us, self.as_of = max(self.from_us, successor[0]), max(self.as_of, successor[1])
            for running, total in self.totals.items():
                self.totals[running] = EXACT.add(total, running.between(index, index + 1))


class Series:
    """Holds every event from `since_us` on. They are added in log order."""

    __slots__ = (
        "floors", "gaps", "late", "members", "positions", "replaced", "rows", "since_us", "sums", "superseded", "times",
    )  # fmt: skip

    def __init__(self, since_us: int, summed: Iterable[str]) -> None:
        self.since_us = since_us
        self.times = array("q")
        self.positions = array("q")
        # The lowest position from each entry on. It never falls, so it can be bisected; positions cannot.
        # Until an event is late, they are the same.
        self.floors = self.positions
        self.rows: list[Variables] = []
        self.sums = {name: RunningSum() for name in summed}
        # For a summed field, how many entries hold no number in it.
        self.gaps: dict[str, RunningSum] = {}
        # The entries that were not added at the end, in log order.
        self.late: list[Place] = []
        # For an entry that is an old version of a document, the versions that hide it.
        self.replaced: dict[Place, Sequence[Place]] = {}
        # These two are made when they are asked for. By a field and its value, the entries that have it.
        self.members: dict[str, dict[str | None, list[Place]]] | None = None
        self.superseded: Superseded | None = None

    def add(self, event: Event, row: Variables | None) -> None:
        times, time_us = self.times, event.time_us
        index = len(times)
        if index and time_us < times[-1]:
            index = bisect_right(times, time_us)
            self.late.append((time_us, event.position))
            self.superseded = None
            if self.floors is self.positions:
                self.floors = self.positions[:]
        for name, running in self.sums.items():
            value: Value = event.fields.get(name)
            if type(value) in NUMBERS and not self.gaps:
                running.insert(index, value)
            else:
                self._add_among_gaps(name, index, value)
        if self.floors is not self.positions:
            self.floors.insert(index, self.floors[index] if index < len(times) else event.position)
        times.insert(index, time_us)
        self.positions.insert(index, event.position)
        if row is not None:
            self.rows.insert(index, row)
            if self.members:
                for field, places in self.members.items():
                    places.setdefault(text_in(row, field), []).append((time_us, event.position))

    def _add_among_gaps(self, name: str, index: int, value: Value) -> None:
        is_number = type(value) in NUMBERS
        self.sums[name].insert(index, value if is_number else 0)
        if not is_number and name not in self.gaps:
            self.gaps[name] = RunningSum(len(self.times))
        if name in self.gaps:
            self.gaps[name].insert(index, 0 if is_number else 1)

    def replace(self, place: Place, successors: Sequence[Place]) -> None:
        index = self._index(place)
        if index < len(self.times) and self.positions[index] == place[1]:
            self.replaced[place] = successors
            if self.superseded is not None:
                self.superseded.include(index, successors[0])

    def forget_before(self, time_us: int) -> bool:
        """Returns whether it did. It waits until a good share can go, as it costs as much as moving what stays."""
        if not self.times or self.times[len(self.times) // 8] >= time_us:
            return False
        count = bisect_left(self.times, time_us)
        self.since_us = time_us
        self.members = self.superseded = None
        del self.times[:count], self.positions[:count], self.rows[:count]
        if self.floors is not self.positions:
            del self.floors[:count]
        for running in (*self.sums.values(), *self.gaps.values()):
            running.drop(count)
        if self.late or self.replaced:
            self.late = [place for place in self.late if place[0] >= time_us]
            self.replaced = {place: later for place, later in self.replaced.items() if place[0] >= time_us}
        return True

    def span(self, window: Window, now_us: int, as_of: int) -> Span:
        """What the window holds at that time, of the events logged up to that position."""
        times, end_us = self.times, now_us - window.lag_us
        stop = len(times)
        if stop and times[-1] > end_us:
            stop = bisect_right(times, end_us)
        if not stop:
            return 0, 0, ()
        if self.floors[stop - 1] > as_of:
            stop = bisect_right(self.floors, as_of)
        first = bisect_left(times, window.start_us(now_us), 0, stop)
        hidden = self._hidden(first, stop, now_us, as_of) if (self.late or self.replaced) and first < stop else ()
        if window.count and not hidden:
            first = max(stop - window.count, 0)
        elif window.count:
            first = stop - window.count
            for index in sorted(hidden, reverse=True):
                first -= index >= first
            first = max(first, 0)
            hidden = {index for index in hidden if index >= first}
        return first, stop, hidden

    def read(
        self,
        readings: Iterable[tuple[Window, Iterable[tuple[str, Read, str]]]],
        now_us: int,
        as_of: int,
        scope: Variables,
    ) -> None:
        """Put named values of some windows into the scope. Most windows end with the series, which saves a search."""
        times = self.times
        is_at_end = times and times[-1] <= now_us and self.floors[-1] <= as_of and not self.replaced
        is_whole = is_at_end and (not self.late or self.late[-1][1] <= as_of)
        for window, wanted in readings:
            if is_whole and window.length_us and not (window.lag_us or window.bucket):
                span: Span = bisect_left(times, window.start_us(now_us)), len(times), ()
            else:
                span = self.span(window, now_us, as_of)
            for name, read, field in wanted:
                scope[name] = read(self, span, field)

    def span_up_to(self, window: Window, place: Place, as_of: int) -> Span:
        """Without what ties with that place and was logged after it, which a trigger that is tried again never saw."""
        first, stop, hidden = self.span(window, place[0], as_of)
        ties = range(self._index((place[0], place[1] + 1)), stop)
        if ties and window.count:
            first, stop, hidden = self.span(replace(window, count=window.count + len(ties)), place[0], as_of)
        return first, stop, {*hidden, *ties}

    def _hidden(self, first: int, stop: int, now_us: int, as_of: int) -> Collection[int]:
        low, high = (self.times[first], self.positions[first]), (self.times[stop - 1], self.positions[stop - 1])
        not_yet_logged = self.late[bisect_right(self.late, as_of, key=lambda place: place[1]) :]
        if len(self.replaced) > REPLACED_WALKED_MAX and not not_yet_logged:
            old = self.superseded or self._gather_superseded()
            if old.from_us <= now_us and old.as_of <= as_of and first <= old.first and old.last < stop:
                return old
        hidden = {self._index(place) for place in not_yet_logged if low <= place <= high}
        for place, successors in self.replaced.items():
            if low <= place <= high and any(time <= now_us and position <= as_of for time, position in successors):
                hidden.add(self._index(place))
        return hidden

    def _gather_superseded(self) -> Superseded:
        self.superseded = Superseded()
        for place, successors in self.replaced.items():
            self.superseded.include(self._index(place), successors[0])
        return self.superseded

    def indexes_with(self, field: str, text: str | None, span: Span) -> list[int]:
        """Of the span's rows that hold this in that field."""
        self.members = self.members or {}
        if field not in self.members:
            places = self.members[field] = {}
            for row, time_us, position in zip(self.rows, self.times, self.positions, strict=True):
                places.setdefault(text_in(row, field), []).append((time_us, position))
        first, stop, hidden = span
        indexes = map(self._index, self.members[field].get(text, ()))
        return [index for index in indexes if first <= index < stop and index not in hidden]

    def _index(self, place: Place) -> int:
        time_us, position = place
        return bisect_left(
            self.positions, position, bisect_left(self.times, time_us), bisect_right(self.times, time_us)
        )

    # The ways to read a span. Each gives what FEEL would for the list of its rows.

    def count(self, span: Span, field: str = "") -> int:
        first, stop, hidden = span
        return stop - first - len(hidden)

    def sum(self, span: Span, field: str) -> Value:
        first, stop, hidden = span
        if hidden or self.gaps or first == stop:
            return None if (total := self._total(span, field)) is None else plain(total)
        return plain(self.sums[field].between(first, stop))

    def mean(self, span: Span, field: str) -> Value:
        total = self._total(span, field)
        return None if total is None else plain(DECIMAL128.divide(total, self.count(span)))

    def least(self, span: Span, field: str) -> Value:
        return self._extreme(min, span, field)

    def greatest(self, span: Span, field: str) -> Value:
        return self._extreme(max, span, field)

    def earliest_us(self, span: Span, field: str = "") -> int | None:
        return self.times[stretches[0][0]] if (stretches := visible_stretches(span)) else None

    def latest_us(self, span: Span, field: str = "") -> int | None:
        return self.times[stretches[-1][1] - 1] if (stretches := visible_stretches(span)) else None

    def listed(self, span: Span, field: str = "") -> list[Variables]:
        first, stop, hidden = span
        if not hidden:
            return self.rows[first:stop]
        return [self.rows[index] for index in range(first, stop) if index not in hidden]

    def _total(self, span: Span, field: str) -> Decimal | None:
        return visible_total(self.sums[field], span) if self._has_only_numbers(span, field) else None

    def _extreme(self, pick: Pick, span: Span, field: str) -> Value:
        if not self._has_only_numbers(span, field):
            return None
        return plain(pick([self.sums[field].extreme(pick, *stretch) for stretch in visible_stretches(span)]))

    def _has_only_numbers(self, span: Span, field: str) -> bool:
        return self.count(span) > 0 and not (field in self.gaps and visible_total(self.gaps[field], span))


def visible_stretches(span: Span) -> list[tuple[int, int]]:
    first, stop, hidden = span
    if not hidden:
        return [(first, stop)] if first < stop else []
    bounds = pairwise([first - 1, *sorted(hidden), stop])
    return [(before + 1, after) for before, after in bounds if before + 1 < after]


def visible_total(running: RunningSum, span: Span) -> Decimal:
    first, stop, hidden = span
    known = hidden.totals if isinstance(hidden, Superseded) else {}
    if running not in known:
        known[running] = reduce(EXACT.add, (running.between(index, index + 1) for index in hidden), ZERO)
    return EXACT.subtract(running.between(first, stop), known[running])


def text_in(row: Variables, field: str) -> str | None:
    """An event that was logged before the field was declared may hold anything there."""
    return value if type(value := row.get(field)) is str else None


def successors(versions: Iterable[Place]) -> dict[Place, Sequence[Place]]:
    """For each version of a document but the last, the later ones that could be the first to hide it."""
    found: dict[Place, Sequence[Place]] = {}
    later: list[Place] = []
    for place in sorted(versions, reverse=True):
        if later:
            found[place] = later
        later = [place, *(other for other in later if other[1] < place[1])]
    return found
