"""A bounded cache of series, which loads what it lacks from the past."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Protocol

from orchestrator.rules.buckets import Buckets, KeyedBucket
from orchestrator.rules.event_types import Event
from orchestrator.rules.series import Place, Series, successors
from orchestrator.rules.streams import Stream
from orchestrator.rules.times import BEGINNING_US, DAY_US, END_US
from orchestrator.rules.windows import Window

# A stream, and one of its keys. Nothing is kept under None, the key of an event that lacks the field.
Slot = tuple[Stream, str | None]
# An event, and its document if that has several versions.
Entry = tuple[Event, str | None]

# The limit counts entries of this size. The other sizes are those measured for events with a few short fields.
ENTRY_BYTES = 200
SERIES_BYTES, PLACE_BYTES, SUM_BYTES, ROW_BYTES, FIELD_BYTES, SIGNAL_BYTES = 900, 30, 115, 400, 60, 1400

# Looking back this many times further with each load keeps the loads of one series few.
GROWTH = 4


class Past(Protocol):
    """The events that the cache is complete for."""

    @property
    def first_us(self) -> int:
        """Loading from this time on costs no less than loading all."""

    def find(self, types: Sequence[str], by: str, keys: Collection[str], since_us: int) -> Iterable[Entry]:
        """In log order. It may give more than was asked for."""

    def versions(self, documents: Collection[str]) -> Iterable[Entry]: ...

    def buckets(self, window: Window, keys: Collection[str], since_us: int) -> Iterable[KeyedBucket]:
        """In its grain or a finer one. Of two parts with the same start, that logged first comes first."""


class Cached:
    """`slack_us` is how much more is kept than is needed, for late events. It grows whenever it was too little."""

    __slots__ = ("series", "size", "slack_us")

    def __init__(self, series: Series, slack_us: int) -> None:
        self.series, self.slack_us, self.size = series, slack_us, 0


class SeriesCache:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.slots: OrderedDict[Slot, Cached] = OrderedDict()
        self.streams: Counter[Stream] = Counter()
        self.size = 0

    def provide(self, past: Past, readings: Mapping[Slot, Sequence[Place]]) -> None:
        """Have each series go back far enough to be read at those times, as of those positions."""
        needs, attempt = self._needs(readings), 0
        # How far back a counted window goes is found by trying, further each time.
        while needs:
            self._load(past, needs, attempt)
            needs, attempt = self._needs({slot: readings[slot] for slot in needs}), attempt + 1

    def _needs(self, readings: Mapping[Slot, Sequence[Place]]) -> dict[Slot, int]:
        """How far back each series that falls short must go. The others let go of what is too old."""
        needs, slots = {}, self.slots
        for slot, places in readings.items():
            stream, cached = slot[0], slots.get(slot)
            series = cached.series if cached else None
            earliest_us = END_US
            for now_us, as_of in places:
                if (start_us := stream.earliest_us(series, now_us, as_of)) < earliest_us:
                    earliest_us = start_us
            if cached is None or BEGINNING_US < cached.series.since_us > earliest_us:
                needs[slot] = earliest_us
            elif cached.series.forget_before(earliest_us - cached.slack_us):
                self.weigh(stream, cached)
        return needs

    def _load(self, past: Past, needs: Mapping[Slot, int], attempt: int) -> None:
        groups: dict[tuple[Stream, int], dict[Slot, Cached]] = defaultdict(dict)
        for slot, earliest_us in needs.items():
            stream, before = slot[0], self.remove(slot)
            if before is None:
                slack_us = max(window.reach_us for window in stream.longest) // 8 + 1
            else:
                slack_us = before.slack_us * (1 if attempt else GROWTH)
            since_us = earliest_us - slack_us * GROWTH**attempt
            if not stream.longest[0].bucket and since_us <= past.first_us:
                since_us = BEGINNING_US
            self.slots[slot] = cached = Cached(stream.new_series(since_us), slack_us)
            self.streams[stream] += 1
            self.weigh(stream, cached)
            groups[stream, since_us // DAY_US][slot] = cached
        for (stream, _), slots in groups.items():
            since_us = min(cached.series.since_us for cached in slots.values())
            keys = [str(key) for _, key in slots]
            if stream.longest[0].bucket:
                self._take_buckets(past.buckets(stream.longest[0], keys, since_us), stream, slots)
            else:
                self.take(past, past.find(stream.of, stream.by, keys, since_us), [stream], slots)

    def _take_buckets(self, parts: Iterable[KeyedBucket], stream: Stream, slots: Mapping[Slot, Cached]) -> None:
        for key, start_us, part in parts:
            series = slots[stream, key].series
            assert isinstance(series, Buckets)
            series.merge(start_us, part)
        for cached in slots.values():
            self.weigh(stream, cached)

    def take(
        self, past: Past, entries: Iterable[Entry], streams: Iterable[Stream], slots: Mapping[Slot, Cached]
    ) -> None:
        """Add events, in log order, to those of the series that they belong in."""
        readers = readers_of(streams)
        grown, revised = {}, set()
        for event, document in entries:
            for stream in readers[event.type]:
                for key in event.keys(stream.by):
                    if cached := slots.get((stream, key)):
                        stream.offer(cached.series, event)
                        grown[cached] = stream
            if document:
                revised.add(document)
        for cached, stream in grown.items():
            self.weigh(stream, cached)
        if revised:
            mark_replaced(past.versions(revised), readers, slots)

    def weigh(self, stream: Stream, cached: Cached) -> None:
        size = SERIES_BYTES + entry_bytes(stream) * len(cached.series.times)
        self.size += size - cached.size
        cached.size = size

    def touch(self, slots: Iterable[Slot]) -> None:
        for slot in slots:
            if slot in self.slots:
                self.slots.move_to_end(slot)

    def evict(self, entries_max: int, sparing: Collection[Slot] = ()) -> None:
        while self.size > entries_max * ENTRY_BYTES and (oldest := next(iter(self.slots))) not in sparing:
            self.remove(oldest)

    def remove(self, slot: Slot) -> Cached | None:
        if cached := self.slots.pop(slot, None):
            self.size -= cached.size
            self.streams[slot[0]] -= 1
            if not self.streams[slot[0]]:
                del self.streams[slot[0]]
        return cached


@lru_cache(maxsize=1024)
def entry_bytes(stream: Stream) -> int:
    size = PLACE_BYTES + SUM_BYTES * len(stream.summed) + SIGNAL_BYTES * len(stream.longest[0].signals)
    return size + stream.keeps_rows * (ROW_BYTES + FIELD_BYTES * len(stream.fields))


def readers_of(streams: Iterable[Stream]) -> dict[str, list[Stream]]:
    """By event type."""
    readers = defaultdict(list)
    for stream in streams:
        for name in stream.of:
            readers[name].append(stream)
    return readers


def mark_replaced(entries: Iterable[Entry], readers: Mapping[str, list[Stream]], slots: Mapping[Slot, Cached]) -> None:
    versions: dict[str | None, dict[Place, Event]] = defaultdict(dict)
    for event, document in entries:
        versions[document][event.time_us, event.position] = event
    for events in versions.values():
        for place, later in successors(events).items():
            for stream in readers[events[place].type]:
                for key in events[place].keys(stream.by):
                    if cached := slots.get((stream, key)):
                        cached.series.replace(place, later)
