"""A measure: what is stored of a window with buckets. Windows that differ only in how they look at it share one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

import msgspec

from orchestrator.rules.grains import HOUR_US, Grain, nests, next_start_us, start_us
from orchestrator.rules.tagging import Tagging, tagging_of

# Buckets are kept in these grains too, so that a long period is a few rows.
ROLL_UPS: tuple[Grain, ...] = (HOUR_US, "day", "month")

Stretch = tuple[Grain, int, int]
"""The buckets of a grain that start from one time and before another."""


@dataclass(frozen=True)
class Measure:
    of: tuple[str, ...]
    by: str
    zone: ZoneInfo
    bucket: Grain
    signals: tuple[str, ...]
    places: tuple[str, ...] = ()
    """The fields that hold them."""
    withdrawable: tuple[str, ...] = ()
    """Those of its types whose documents can be taken back."""

    @cached_property
    def definition(self) -> str:
        """When this changes, it is another measure."""
        parts = self.of, self.by, self.zone.key, self.bucket, self.signals, self.places, self.withdrawable
        return msgspec.json.encode(parts).decode()

    @classmethod
    def defined_as(cls, definition: str) -> Self:
        of, by, zone, bucket, signals, places, withdrawable = msgspec.json.decode(definition)
        return cls(tuple(of), by, ZoneInfo(zone), bucket, tuple(signals), tuple(places), tuple(withdrawable))

    @cached_property
    def tagging(self) -> Tagging | None:
        return tagging_of(self.by)

    @cached_property
    def grains(self) -> tuple[Grain, ...]:
        """Those that are stored, the finest first."""
        return self.bucket, *(grain for grain in ROLL_UPS if grain != self.bucket and nests(self.bucket, grain))

    def grains_within(self, grain: Grain) -> list[Grain]:
        return [stored for stored in self.grains if nests(stored, grain)]

    def stretches(self, grains: list[Grain], from_us: int, before_us: int) -> list[Stretch]:
        """The fewest buckets that hold all of the finest which start in that period, oldest first."""
        *finer, grain = grains
        if from_us >= before_us or not finer:
            return [(grain, from_us, before_us)] if from_us < before_us else []
        first_us, end_us = next_start_us(grain, self.zone, from_us), start_us(grain, self.zone, before_us)
        if first_us >= end_us:
            return self.stretches(finer, from_us, before_us)
        before, after = self.stretches(finer, from_us, first_us), self.stretches(finer, end_us, before_us)
        return [*before, (grain, first_us, end_us), *after]
