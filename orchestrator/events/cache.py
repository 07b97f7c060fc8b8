"""The series that features read: a bounded cache that follows the log.

Whatever it holds is complete up to one position. A series can be read as of any earlier one, so the order in which
positions are asked for changes the cost and never the values.
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from orchestrator.events import stored
from orchestrator.rules import Event
from orchestrator.rules.features import Stream
from orchestrator.rules.series import Series, successors
from orchestrator.rules.times import BEGINNING_US, DAY_US

# A stream, and one of its keys. Nothing is kept under None, the key of an event that lacks the field.
Slot = tuple[Stream, str | None]

# The limit counts entries of this size. The other sizes are those measured for events with a few short fields.
ENTRY_BYTES = 200
SERIES_BYTES, PLACE_BYTES, SUM_BYTES, ROW_BYTES, FIELD_BYTES = 900, 30, 115, 400, 60

# How many events are followed for each series that is asked for, before starting afresh is the cheaper way.
FOLLOWED_PER_SLOT = 50
# Looking back this many times further with each load keeps the loads of one series few.
GROWTH = 4


class Cached:
    """`slack_us` is how much more is kept than is needed, for late events. It grows whenever it was too little."""

    __slots__ = ("series", "size", "slack_us")

    def __init__(self, series: Series, slack_us: int) -> None:
        self.series, self.slack_us, self.size = series, slack_us, 0


class WindowCache:
    def __init__(self) -> None:
        self.position = 0
        self.clear()

    def clear(self) -> None:
        self.slots: OrderedDict[Slot, Cached] = OrderedDict()
        self.streams: Counter[Stream] = Counter()
        self.size = 0

    def series_for(self, triggers: Mapping[Slot, Sequence[Event]], entries_max: int) -> dict[Slot, Series]:
        """Series that go back far enough for their triggers. They stay even if they alone are past the limit."""
        for slot in triggers.keys() & self.slots.keys():
            self.slots.move_to_end(slot)
        self._follow(triggers, entries_max)
        needs, attempt = self._needs(triggers), 0
        # How far back a counted window goes is found by trying, further each time.
        while needs:
            self._load(needs, attempt)
            needs, attempt = self._needs({slot: triggers[slot] for slot in needs}), attempt + 1
        self._evict(entries_max, sparing=triggers)
        return {slot: self.slots[slot].series for slot in triggers}

    def _follow(self, triggers: Mapping[Slot, Sequence[Event]], entries_max: int) -> None:
        last = max((events[-1].position for events in triggers.values()), default=0)
        affordable = self.size // ENTRY_BYTES + FOLLOWED_PER_SLOT * len(triggers)
        if last - self.position > affordable:
            self.clear()
        while self.slots and self.position < last:
            after, self.position = self.position, min(self.position + stored.CHUNK, last)
            types = {name for stream in self.streams for name in stream.of}
            self._take(stored.between(after, self.position, types), self.streams, self.slots)
            self._evict(entries_max, sparing=triggers)
        self.position = max(self.position, last)

    def _needs(self, triggers: Mapping[Slot, Sequence[Event]]) -> dict[Slot, int]:
        """How far back each series that falls short must go. The others let go of what is too old."""
        needs = {}
        for slot, events in triggers.items():
            cached = self.slots.get(slot)
            series = cached.series if cached else None
            earliest_us = min([slot[0].earliest_us(series, event) for event in events])
            if cached is None or cached.series.since_us > max(earliest_us, BEGINNING_US):
                needs[slot] = earliest_us
            elif cached.series.forget_before(earliest_us - cached.slack_us):
                self._weigh(slot[0], cached)
        return needs

    def _load(self, needs: Mapping[Slot, int], attempt: int) -> None:
        days = stored.logged_days()
        groups: dict[tuple[Stream, int], dict[Slot, Cached]] = defaultdict(dict)
        for slot, earliest_us in needs.items():
            stream, before = slot[0], self._remove(slot)
            if before is None:
                slack_us = max(window.reach_us for window in stream.longest) // 8 + 1
            else:
                slack_us = before.slack_us * (1 if attempt else GROWTH)
            since_us = earliest_us - slack_us * GROWTH**attempt
            if not days or since_us <= days[0] * DAY_US:
                since_us = BEGINNING_US
            self.slots[slot] = cached = Cached(Series(since_us, stream.summed), slack_us)
            self.streams[stream] += 1
            self._weigh(stream, cached)
            groups[stream, since_us // DAY_US][slot] = cached
        for (stream, first_day), slots in groups.items():
            digests = [stored.digest(name, stream.by, str(key)) for name in stream.of for _, key in slots]
            since_us = min(cached.series.since_us for cached in slots.values())
            entries = stored.with_digests(digests, [day for day in days if day >= first_day], since_us, self.position)
            self._take(entries, [stream], slots)

    def _take(self, entries: Iterable[stored.Entry], streams: Iterable[Stream], slots: Mapping[Slot, Cached]) -> None:
        """Add events, in log order, to those of the series that they belong in."""
        readers = defaultdict(list)
        for stream in streams:
            for name in stream.of:
                readers[name].append(stream)
        grown, revised = {}, set()
        for event, document in entries:
            for stream in readers[event.type]:
                if cached := slots.get((stream, event.key(stream.by))):
                    stream.offer(cached.series, event)
                    grown[cached] = stream
            if document:
                revised.add(document)
        for cached, stream in grown.items():
            self._weigh(stream, cached)
        if revised:
            self._mark_replaced(revised, readers, slots)

    def _mark_replaced(
        self, documents: Collection[str], readers: Mapping[str, list[Stream]], slots: Mapping[Slot, Cached]
    ) -> None:
        versions: dict[str | None, dict[tuple[int, int], Event]] = defaultdict(dict)
        for event, document in stored.versions_of(documents, self.position):
            versions[document][event.time_us, event.position] = event
        for events in versions.values():
            for place, later in successors(events).items():
                for stream in readers[events[place].type]:
                    if cached := slots.get((stream, events[place].key(stream.by))):
                        cached.series.replace(place, later)

    def _weigh(self, stream: Stream, cached: Cached) -> None:
        each = PLACE_BYTES + SUM_BYTES * len(stream.summed)
        if stream.keeps_rows:
            each += ROW_BYTES + FIELD_BYTES * len(stream.fields)
        size = SERIES_BYTES + each * len(cached.series.times)
        self.size += size - cached.size
        cached.size = size

    def _evict(self, entries_max: int, sparing: Collection[Slot]) -> None:
        while self.size > entries_max * ENTRY_BYTES and (oldest := next(iter(self.slots))) not in sparing:
            self._remove(oldest)

    def _remove(self, slot: Slot) -> Cached | None:
        if cached := self.slots.pop(slot, None):
            self.size -= cached.size
            self.streams[slot[0]] -= 1
            if not self.streams[slot[0]]:
                del self.streams[slot[0]]
        return cached
