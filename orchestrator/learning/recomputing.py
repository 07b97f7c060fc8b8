"""Features of many logged events, in one pass over the log.

The series and the evaluator are those that serve decisions. But as it is known beforehand which events are wanted,
nothing is looked up by key. So the features may be new ones, and the log needs no index for them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bpmn.errors import Rejection
from bpmn.feel import loads
from orchestrator.events import stored
from orchestrator.learning.columns import Cells, Rows, cells_of
from orchestrator.learning.labels import Integers, scan
from orchestrator.rules import Event, FeatureSet
from orchestrator.rules.cache import readers_of
from orchestrator.rules.series import Place, Series, successors
from orchestrator.rules.streams import NO_EVENTS, Stream
from orchestrator.rules.times import BEGINNING_US, END_US

# Between two looks at every series for what it can forget, at least this many events are read for each.
EVENTS_PER_SWEEP = 4


@dataclass(frozen=True)
class Block:
    """The features of some of the wanted events."""

    rows: Rows
    columns: list[Cells]
    failures: list[str]


class Windows:
    """Every key's series, as far back as the events that are still to come will read it."""

    def __init__(self, streams: Sequence[Stream], earliest_us: int) -> None:
        self.series: dict[Stream, dict[str | None, Series]] = {stream: {} for stream in streams}
        self.since_us = {stream: reach_back_us(stream, earliest_us) for stream in streams}
        self.readers = readers_of(streams)
        self.unswept = 0

    def add(self, event: Event, hidden_by: Sequence[Place] | None) -> None:
        for stream in self.readers[event.type]:
            if event.time_us >= self.since_us[stream] and stream.takes(event):
                by_key = self.series[stream]
                for key in event.keys(stream.by):
                    if (series := by_key.get(key)) is None:
                        series = by_key[key] = stream.new_series(BEGINNING_US)
                    stream.offer(series, event)
                    if hidden_by:
                        # A series knows to ignore those that were not yet logged, or not yet in force.
                        series.replace((event.time_us, event.position), hidden_by)

    def of(self, event: Event) -> list[Series]:
        return [by_key.get(event.key(stream.match), NO_EVENTS) for stream, by_key in self.series.items()]

    def sweep(self, events_read: int, earliest_us: int) -> None:
        """Forget what no event from that time on can see."""
        self.unswept += events_read
        if self.unswept < EVENTS_PER_SWEEP * sum(map(len, self.series.values())):
            return
        self.unswept = 0
        for stream, by_key in self.series.items():
            start_us = reach_back_us(stream, earliest_us)
            for key, series in list(by_key.items()):
                if start_us == BEGINNING_US:
                    series.forget_before(counted_back_us(stream, series, earliest_us))
                elif series.times[-1] < start_us:
                    del by_key[key]
                else:
                    series.forget_before(start_us)


def reach_back_us(stream: Stream, now_us: int) -> int:
    """A counted window has no start."""
    return min(window.start_us(now_us) for window in stream.longest)


def counted_back_us(stream: Stream, series: Series, now_us: int) -> int:
    """As far back as its counted windows go once every correction is in. Other events can only shorten that."""
    left = max(window.count for window in stream.longest)
    end_us = now_us - max(window.lag_us for window in stream.longest)
    for place in zip(reversed(series.times), reversed(series.positions), strict=True):
        if place[0] <= end_us and place not in series.replaced and not (left := left - 1):
            return place[0]
    return BEGINNING_US


def recompute(features: FeatureSet, positions: Integers, times_us: Integers) -> Iterator[Block]:
    """For the events at these positions, which rise. Each sees only what was logged up to itself."""
    if not len(positions):
        return
    # The earliest time among the wanted events from each on.
    horizons = np.append(np.minimum.accumulate(times_us[::-1])[::-1], END_US)
    windows = Windows(features.streams, int(horizons[0]))
    types = sorted({features.of, *windows.readers})
    since_us = {name: min(map(windows.since_us.__getitem__, windows.readers[name]), default=END_US) for name in types}
    since_us[features.of] = min(since_us[features.of], int(horizons[0]))
    # A label's window may go back to the beginning, and the transactions of that time need not be decoded for it.
    columns, done = f"{stored.COLUMNS}, {stored.REVISED}", 0
    for _, chunk in scan(columns, types, min(since_us.values()), int(times_us.max()) + 1, int(positions[-1])):
        if not chunk:
            continue
        stop = int(np.searchsorted(positions, chunk[-1][4], side="right"))
        wanted = dict(zip(positions[done:stop].tolist(), range(done, stop), strict=True))
        hidden_by = later_versions({row[5] for row in chunk if row[5]})
        computed, failures = {}, []
        for name, id_, time_us, fields, position, document in chunk:
            if time_us < since_us[name]:
                continue
            event = Event(name, id_, time_us, loads(fields), position)
            windows.add(event, document and hidden_by.get((time_us, position)))
            if position in wanted:
                values = features.evaluate(event, windows.of(event))
                if isinstance(values, Rejection):
                    failures.append(f"{id_}: {values}")
                else:
                    computed[wanted[position]] = values
        done = stop
        yield Block(np.fromiter(computed, np.intp), cells_of(features.names, list(computed.values())), failures)
        if done < len(positions):
            windows.sweep(len(chunk), int(horizons[done]))


def later_versions(documents: set[str]) -> dict[Place, Sequence[Place]]:
    versions = defaultdict(list)
    for event, document in stored.versions_of(documents, END_US) if documents else ():
        versions[document].append((event.time_us, event.position))
    return {place: later for places in versions.values() for place, later in successors(places).items()}
