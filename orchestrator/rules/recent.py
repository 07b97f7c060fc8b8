"""The events that an evaluator has taken since its last commit, on top of those stored."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from heapq import merge
from typing import Protocol

from msgspec import Struct

from orchestrator.rules.buckets import KeyedBucket
from orchestrator.rules.cache import Entry, Past
from orchestrator.rules.event_types import Event, EventType
from orchestrator.rules.series import Place
from orchestrator.rules.summaries import Bucket
from orchestrator.rules.times import END_US
from orchestrator.rules.windows import Window

# A timer's due time, its trigger's position, its rule and which of that rule's delays it is.
TimerName = tuple[int, int, str, int]


class Timer(Struct, order=True, gc=False):
    """That of a schedule has position 0, and its event type as the rule."""

    due_us: int
    position: int
    rule: str
    moment: int
    trigger: Event | None = None

    @property
    def name(self) -> TimerName:
        return self.due_us, self.position, self.rule, self.moment


class Stored(Past, Protocol):
    def is_pending(self, timer: Timer) -> bool: ...

    def has(self, event_type: str, id: str) -> bool: ...


class Nothing:
    """What is stored before a backtest."""

    first_us = END_US

    def find(self, types: Sequence[str], by: str, keys: Collection[str], since_us: int) -> Iterable[Entry]:
        return ()

    def versions(self, documents: Collection[str]) -> Iterable[Entry]:
        return ()

    def buckets(self, window: Window, keys: Collection[str], since_us: int) -> Iterable[KeyedBucket]:
        return ()

    def has(self, event_type: str, id: str) -> bool:
        return False

    def is_pending(self, timer: Timer) -> bool:
        return False


class Recent:
    def __init__(self, stored: Stored, types: Mapping[str, EventType]) -> None:
        self.stored, self.types = stored, types
        self.events: dict[str, list[Event]] = defaultdict(list)
        self.derived: set[tuple[str, str]] = set()
        self.found: set[int] = set()
        """The positions of those that a rerun has derived, which the stored measures hold."""
        self.fired: set[TimerName] = set()
        """Of the stored timers."""
        self.overdue: set[TimerName] = set()
        """The new timers that wait although the clock has passed them."""
        self.set_again: set[TimerName] = set()
        """The new timers whose triggers are stored."""
        self._documents: dict[str, list[Event]] = {}
        # By type and what it goes by: how many events are in it, and those of each key. Filled only when asked.
        self._indexes: dict[tuple[str, str], tuple[int, dict[str, list[Event]]]] = {}

    @property
    def first_us(self) -> int:
        return self.stored.first_us

    @property
    def versions_held(self) -> int:
        return sum(map(len, self._documents.values()))

    def add_version(self, document: str, event: Event) -> list[Event]:
        """Returns the versions whose successors may have changed: from the one before it on."""
        self.load_versions([document])
        versions = self._documents[document]
        versions.insert(index := bisect_right(versions, place_of(event), key=place_of), event)
        return versions[max(index - 1, 0) :]

    def next_version(self, document: str, event: Event) -> Event | None:
        self.load_versions([document])
        versions = self._documents[document]
        index = bisect_right(versions, place_of(event), key=place_of)
        return versions[index] if index < len(versions) else None

    def load_versions(self, documents: Collection[str]) -> None:
        if missing := [document for document in documents if document not in self._documents]:
            self._documents |= {document: [] for document in missing}
            for event, document in sorted(self.stored.versions(missing), key=lambda entry: place_of(entry[0])):
                self._documents[str(document)].append(event)

    def versions(self, documents: Collection[str]) -> Iterable[Entry]:
        self.load_versions(documents)
        return [(event, document) for document in documents for event in self._documents[document]]

    def forget_before(self, time_us: int) -> None:
        """For an evaluator that will get no late event, and has no window or timer that goes back further."""
        self.derived.clear()
        documents = self._documents.items()
        self._documents = {name: kept for name, of in documents if (kept := [e for e in of if e.time_us >= time_us])}

    def has(self, event_type: str, id: str) -> bool:
        return (event_type, id) in self.derived or self.stored.has(event_type, id)

    def is_pending(self, timer: Timer) -> bool:
        """For one that the clock has passed."""
        return timer.name in self.overdue or (timer.name not in self.fired and self.stored.is_pending(timer))

    def find(self, types: Sequence[str], by: str, keys: Collection[str], since_us: int) -> Iterator[Entry]:
        for event, document in self.stored.find(types, by, keys, since_us):
            yield event, document or self._revised(event)
        indexes = [self._index(name, by) for name in types]
        last = None
        for event in merge(*(index[key] for index in indexes for key in keys if key in index), key=position_of):
            # An event with several keys is found under each.
            if event is not last:
                yield (last := event), self._revised(event)

    def buckets(self, window: Window, keys: Collection[str], since_us: int) -> Iterator[KeyedBucket]:
        yield from self.stored.buckets(window, keys, since_us)
        indexes = [self._index(name, window.by) for name in window.of]
        for key in keys:
            parts: dict[int, Bucket] = defaultdict(Bucket)
            for event in merge(*(index.get(key, ()) for index in indexes), key=position_of):
                if event.position not in self.found:
                    parts[window.bucket_start_us(event.time_us)].add(event.fields, window.signals, place_of(event))
            yield from ((key, start_us, part) for start_us, part in parts.items())

    def _revised(self, event: Event) -> str | None:
        document = self.types[event.type].document(event)
        return document if document and len(self._documents.get(document, ())) > 1 else None

    def _index(self, name: str, by: str) -> dict[str, list[Event]]:
        count, index = self._indexes.get((name, by)) or (0, defaultdict(list))
        for event in self.events[name][count:]:
            for key in event.keys(by):
                index[key].append(event)
        self._indexes[name, by] = len(self.events[name]), index
        return index


def place_of(event: Event) -> Place:
    return event.time_us, event.position


def position_of(event: Event) -> int:
    return event.position
