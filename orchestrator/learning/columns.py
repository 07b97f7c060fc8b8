"""Features as a model takes them: floats, with text as the position of its level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bpmn.errors import Rejection
from bpmn.feel import Variables
from orchestrator.mojo.inputs import NUMERIC_TYPES

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
# Some rows of one feature.
Cells = Floats | list[str | None]

NUMERIC = frozenset({*NUMERIC_TYPES, bool})


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or for a category the position of each row's level. NaN is missing."""

    name: str
    values: Floats
    levels: tuple[str, ...] | None

    def reordered(self, levels: list[str]) -> "Column":
        position = {level: float(at) for at, level in enumerate(levels)}
        return Column(self.name, self.recoded([position[level] for level in self.levels or ()]), tuple(levels))

    def recoded(self, codes: Sequence[float] | Floats) -> Floats:
        """A category's values, with another number for each level."""
        return np.array([*codes, math.nan])[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def taken(self, rows: Rows) -> "Column":
        return Column(self.name, self.values[rows], self.levels)


def cells_of(names: Sequence[str], rows: Sequence[Variables]) -> list[Cells]:
    """By feature. As when scoring, true is 1, and what is no number is a category."""
    columns: list[Cells] = []
    for name in names:
        values = [row.get(name) for row in rows]
        if NUMERIC.issuperset(map(type, values)):
            columns.append(np.array(values, dtype=np.float64))
        else:
            columns.append([None if value is None else str(value) for value in values])
    return columns


class Gathering:
    """Columns that are filled some rows at a time, in any order."""

    def __init__(self, names: Sequence[str], rows: int) -> None:
        self.values = {name: np.full(rows, math.nan) for name in names}
        self.levels: dict[str, dict[str, int]] = {}
        self.numeric: set[str] = set()
        self.is_filled = np.zeros(rows, dtype=bool)

    def put(self, rows: Rows, columns: Sequence[Cells]) -> None:
        self.is_filled[rows] = True
        for (name, values), cells in zip(self.values.items(), columns, strict=True):
            if isinstance(cells, list):
                levels = self.levels.setdefault(name, {})
                values[rows] = [math.nan if text is None else levels.setdefault(text, len(levels)) for text in cells]
            else:
                values[rows] = cells
                if not np.isnan(cells).all():
                    self.numeric.add(name)

    def columns(self) -> list[Column]:
        """Of the rows that were filled. It hands them over one by one, so that they are never in memory twice."""
        if mixed := self.numeric & self.levels.keys():
            raise Rejection(f"the feature {min(mixed)} is a number for some events and text for others; make it one")
        columns = []
        for name in list(self.values):
            levels = self.levels.get(name)
            column = Column(name, self.values.pop(name)[self.is_filled], tuple(levels) if levels else None)
            columns.append(column.reordered(sorted(levels)) if levels else column)
        return columns
