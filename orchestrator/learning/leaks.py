"""Columns that give the label away. A model that learns from one looks perfect, and is useless on new events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from orchestrator.learning.columns import Column
from orchestrator.learning.metrics import Flags

# With fewer of a class, an honest column can match it by chance.
CLASS_ROWS_MIN = 10
# Of the rarer class's rows. A leak is seldom flawless: some labels were corrected, or came from elsewhere.
MISTAKES_SHARE_MAX = 0.02
CODES_MAX = 10


@dataclass(frozen=True)
class Leak:
    column: str
    how: str
    is_copy: bool
    """It is the label in another spelling. Otherwise it may be the very rule by which the labels were given."""

    def __str__(self) -> str:
        return f"{self.column} {'leaks' if self.is_copy else 'seems to leak'} the label: {self.how}"


def leaks_in(columns: Iterable[Column], outcomes: Flags) -> Iterator[Leak]:
    rarer = min(outcomes.sum(), (~outcomes).sum())
    if rarer >= CLASS_ROWS_MIN:
        yield from filter(None, (leak_in(column, outcomes, MISTAKES_SHARE_MAX * rarer) for column in columns))


def leak_in(column: Column, outcomes: Flags, mistakes_max: float) -> Leak | None:
    values, codes = np.unique(column.values, return_inverse=True)  # the missing ones come last, as one value
    positives, negatives = np.bincount(codes, outcomes), np.bincount(codes, ~outcomes)
    total_positives, total_negatives = positives.sum(), negatives.sum()
    # The mistakes of taking just one value for one class, and all others for the other.
    by_one = np.minimum(total_positives - positives + negatives, total_negatives - negatives + positives)
    if by_one.min() <= mistakes_max:
        value = values[by_one.argmin()]
        word = "missing" if np.isnan(value) else column.levels[int(value)] if column.levels else f"{value:g}"
        return Leak(column.name, f"whether it is {word} tells the classes apart", is_copy=True)
    # Where most values come only once or twice, as ids do, each is bound to have one class.
    is_code = len(values) <= (len(outcomes) / CLASS_ROWS_MIN if column.levels else CODES_MAX)
    if is_code and np.minimum(positives, negatives).sum() <= mistakes_max:
        return Leak(column.name, "each of its values belongs to one class", is_copy=False)
    # Those of taking all up to a value for one class.
    up_to = np.cumsum(positives) + total_negatives - np.cumsum(negatives)
    by_threshold = np.minimum(up_to, len(outcomes) - up_to)
    if not column.levels and by_threshold.min() <= mistakes_max:
        how = f"whether it is above {values[by_threshold.argmin()]:g} tells the classes apart"
        return Leak(column.name, how, is_copy=False)
    return None
