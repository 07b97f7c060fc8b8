"""The series that features read: a cache that follows the log.

Whatever it holds is complete up to one position. A series can be read as of any earlier one, so the order in which
positions are asked for changes the cost and never the values.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from orchestrator.events import stored
from orchestrator.rules.buckets import KeyedBucket
from orchestrator.rules.cache import ENTRY_BYTES, Entry, SeriesCache, Slot
from orchestrator.rules.series import Place, Series
from orchestrator.rules.times import DAY_US, END_US
from orchestrator.rules.windows import Window

# How many events are followed for each series that is asked for, before starting afresh is the cheaper way.
FOLLOWED_PER_SLOT = 50
PROBES_UNCHECKED = 200


@dataclass(frozen=True)
class LoggedPast:
    as_of: int

    @cached_property
    def days(self) -> list[int]:
        return stored.logged_days()

    @property
    def first_us(self) -> int:
        return self.days[0] * DAY_US if self.days else END_US

    def find(self, types: Sequence[str], by: str, keys: Collection[str], since_us: int) -> Iterable[Entry]:
        digests = [stored.digest(name, by, key) for name in types for key in keys]
        days = [day for day in self.days if day >= since_us // DAY_US]
        # Each key is looked up on each day, and a type may have begun or ended long after or before the others.
        if len(digests) * len(days) > PROBES_UNCHECKED:
            spans = [*map(stored.days_spanned, types)]
            days = [day for day in days if any(day in span for span in spans)]
        return stored.with_digests(digests, days, since_us, self.as_of)

    def versions(self, documents: Collection[str]) -> Iterable[Entry]:
        return stored.versions_of(documents, self.as_of)

    def buckets(self, window: Window, keys: Collection[str], since_us: int) -> Iterable[KeyedBucket]:
        raise NotImplementedError("buckets cannot be read as of a position")


class WindowCache(SeriesCache):
    position = 0

    def series_for(self, readings: Mapping[Slot, Sequence[Place]], entries_max: int) -> dict[Slot, Series]:
        """They stay even if they alone are past the limit."""
        self.touch(readings)
        self._follow(readings, entries_max)
        self.provide(LoggedPast(self.position), readings)
        self.evict(entries_max, sparing=readings)
        return {slot: self.slots[slot].series for slot in readings}

    def _follow(self, readings: Mapping[Slot, Sequence[Place]], entries_max: int) -> None:
        last = max((places[-1][1] for places in readings.values()), default=0)
        affordable = self.size // ENTRY_BYTES + FOLLOWED_PER_SLOT * len(readings)
        if last - self.position > affordable:
            self.clear()
        while self.slots and self.position < last:
            after, self.position = self.position, min(self.position + stored.CHUNK, last)
            types = {name for stream in self.streams for name in stream.of}
            self.take(LoggedPast(self.position), stored.between(after, self.position, types), self.streams, self.slots)
            self.evict(entries_max, sparing=readings)
        self.position = max(self.position, last)
