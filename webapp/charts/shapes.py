"""What the chart templates take. Sizes are percentages, so a chart fills whatever holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count


@dataclass(frozen=True)
class Mark:
    label: str
    value: int
    link: str
    """To the rows behind the number."""


@dataclass(frozen=True)
class Bars:
    """For `charts/bars.html`: one line for each mark."""

    marks: Sequence[Mark]

    @property
    def lines(self) -> list[tuple[Mark, str]]:
        longest = max((mark.value for mark in self.marks), default=0)
        return [(mark, percent(mark.value, longest)) for mark in self.marks]


@dataclass(frozen=True)
class Columns:
    """For `charts/columns.html`: groups side by side, each with one mark for each of up to three series."""

    series: Sequence[str]
    groups: Sequence[tuple[str, Sequence[Mark]]]

    @cached_property
    def top(self) -> int:
        """A round, even number, so that the middle of the axis is whole too."""
        highest = max((mark.value for _, marks in self.groups for mark in marks), default=0)
        round_numbers = (int(step * 10**power) for power in count() for step in (2, 4, 6, 8, 10))
        return next(number for number in round_numbers if number >= highest)

    @property
    def ticks(self) -> list[int]:
        return [self.top, self.top // 2, 0]

    @property
    def drawn(self) -> list[tuple[str, list[tuple[Mark, str]]]]:
        return [(name, [(mark, percent(mark.value, self.top)) for mark in marks]) for name, marks in self.groups]


def percent(part: int, whole: int) -> str:
    """Anything above zero stays visible."""
    return f"{max(100 * part / whole, 0.8) if part else 0:.1f}%"
