"""From people's values to the float matrix that models take: a category is its level's position, missing is NaN."""

import math
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from types import NoneType

import numpy as np

from bpmn.errors import Rejection
from orchestrator.mojo.archive import Floats

NUMERIC_TYPES = (NoneType, int, float, Decimal)
TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}
# With a leading zero it is a code, not a number: 007 is not 7.
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def encode_numbers(name: str, values: Sequence[object]) -> Floats:
    for kind in set(map(type, values)):
        if not issubclass(kind, NUMERIC_TYPES):
            found = next(value for value in values if type(value) is kind)
            raise Rejection(f"the model's input {name} takes a number, but got {found!r:.80}")
    try:
        return np.array(values, dtype=np.float64)
    except (OverflowError, ValueError):
        raise Rejection(f"the model's input {name} got a number that does not fit in a 64-bit float") from None


class Levels:
    """The levels of one categorical input. An exact spelling wins; otherwise 1, 1.0, "1" and true are the same."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self._by_name = {name: position for position, name in enumerate(names)}
        self._by_meaning = {meaning: at for at, name in enumerate(names) if (meaning := _meaning(name)) is not None}

    def encode(self, values: Sequence[object]) -> Floats:
        return np.array([self.position(value) for value in values], dtype=np.float64)

    def position(self, value: object) -> float:
        """NaN for a missing value, and for a level that the model has never seen."""
        if value is None:
            return math.nan
        text = str(value)
        if (position := self._by_name.get(text)) is not None:
            return position
        meaning = Decimal(text) if isinstance(value, float | Decimal) else _meaning(text)
        if meaning is None or meaning.is_nan():
            return math.nan
        return self._by_meaning.get(meaning, math.nan)


def row_packer(inputs: Sequence[str], levels: Mapping[str, Levels]) -> Callable[[Mapping[str, object]], bytes]:
    """Makes one row of the matrix, as bytes. It raises `struct.error` for what is not a number."""
    pack = struct.Struct(f"{len(inputs)}d").pack
    categorical = [(at, name, levels[name].position) for at, name in enumerate(inputs) if name in levels]

    def packed(row: Mapping[str, object]) -> bytes:
        values = [math.nan if value is None else value for value in map(row.get, inputs)]
        for at, name, position in categorical:
            values[at] = position(row.get(name))
        return pack(*values)

    return packed


def _meaning(text: str) -> Decimal | None:
    if (truth := TRUTHS.get(text.lower())) is not None:
        return Decimal(truth)
    return Decimal(text) if PLAIN_NUMBER.fullmatch(text) else None
