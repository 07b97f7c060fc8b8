"""A batch of events as buckets. Each event is added once, to its set of tags; only the sums fan out to the indexes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat

from bpmn.feel import dumps, loads
from orchestrator.measures.places import Place, places_in
from orchestrator.rules import Event
from orchestrator.rules.grains import start_us
from orchestrator.rules.measures import Measure
from orchestrator.rules.summaries import Bucket
from orchestrator.rules.tagging import TagSet, indexes_of
from orchestrator.rules.withdrawals import WITHDRAWN

# The number of a grain, and a start.
Cell = tuple[int, int]


@dataclass(eq=False)
class Group:
    """Events that go under the same indexes."""

    indexes: dict[str, TagSet]
    buckets: dict[int, Bucket] = field(default_factory=dict)
    places: Counter[str] = field(default_factory=Counter)
    """What their fields for places hold, as it is stored."""


@dataclass(frozen=True)
class Share:
    """What some indexes all gain. Those of a tag that only one source has are alike, and they are most."""

    keys: list[str]
    cells: dict[Cell, Bucket]
    places: Counter[Place]


class Tally:
    def __init__(self, measure: Measure, events: Iterable[Event] = ()) -> None:
        self.measure = measure
        self.groups: dict[object, Group] = {}
        self.size = 0
        """How many of the finest buckets it may come to."""
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        measure, fields = self.measure, event.fields
        if event.type in measure.withdrawable and fields.get(WITHDRAWN) is True:
            return
        tagging = measure.tagging
        keys = () if tagging else tuple(event.keys(measure.by))
        tags = tagging.tag_set_or_none(fields) if tagging else ()
        if (group := self.groups.get(tags or keys)) is None:
            group = self.groups[tags or keys] = Group(indexes_of(tags) if tags else dict(zip(keys, repeat(()))))
        bucket_us = start_us(measure.bucket, measure.zone, event.time_us)
        if (bucket := group.buckets.get(bucket_us)) is None:
            bucket = group.buckets[bucket_us] = Bucket()
            self.size += len(group.indexes)
        bucket.add(fields, measure.signals, (event.time_us, event.position))
        for name in measure.places:
            if value := fields.get(name):
                group.places[dumps(value)] += 1

    @property
    def indexes(self) -> dict[str, TagSet]:
        """By key, each with its tags as the earliest event spelled them."""
        return {key: tags for group in reversed(self.groups.values()) for key, tags in group.indexes.items()}

    def shares(self) -> Iterator[Share]:
        members: dict[str, list[Group]] = defaultdict(list)
        for group in self.groups.values():
            for key in group.indexes:
                members[key].append(group)
        alike: dict[tuple[Group, ...], list[str]] = defaultdict(list)
        for key, groups in members.items():
            alike[tuple(groups)].append(key)
        texts = {text for group in self.groups.values() for text in group.places}
        named = {text: set(places_in(loads(text))) for text in texts}
        for together, keys in alike.items():
            places: Counter[Place] = Counter()
            for text, count in (pair for group in together for pair in group.places.items()):
                for place in named[text]:
                    places[place] += count
            yield Share(keys, self._cells(together), places)

    def _cells(self, groups: Iterable[Group]) -> dict[Cell, Bucket]:
        cells: dict[Cell, Bucket] = {}
        parts: Iterable[tuple[int, Bucket]] = [pair for group in groups for pair in group.buckets.items()]
        for number, grain in enumerate(self.measure.grains):
            level = summed((start_us(grain, self.measure.zone, at) if number else at, part) for at, part in parts)
            cells |= {(number, at): bucket for at, bucket in level.items()}
            parts = level.items()
        return cells


def summed(parts: Iterable[tuple[int, Bucket]]) -> dict[int, Bucket]:
    """By start."""
    found: dict[int, Bucket] = {}
    for at, part in parts:
        found[at] = found[at] + part if at in found else part
    return found
