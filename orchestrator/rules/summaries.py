"""Summaries of numbers that can be merged without the numbers. Their sums are exact, so a small spread survives.

Rules, backtests and stored measures all use these.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Self

import msgspec

from bpmn.feel import Value, Variables
from bpmn.feel.values import DECIMAL128, NUMBERS, Number
from orchestrator.rules.sums import EXACT, ZERO, plain

MERGED = ("count", "sum", "squares", "min", "max", "first", "last")
FIGURES = ("count", "sum", "mean", "stddev", "min", "max", "first", "last")

# An event's time and position.
Place = tuple[int, int]

_add, _fma = EXACT.add, EXACT.fma
_encode = msgspec.json.Encoder(decimal_format="number").encode
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


class Summary(msgspec.Struct, gc=False):
    count: int
    sum: Number
    squares: Number
    min: Number
    max: Number
    first: Number
    last: Number
    first_at: Place
    last_at: Place

    @classmethod
    def of(cls, number: Number, at: Place) -> Self:
        return cls(1, _add(ZERO, number), _fma(number, number, ZERO), number, number, number, number, at, at)

    def add(self, number: Number, at: Place) -> None:
        self.count += 1
        self.sum = _add(self.sum, number)
        self.squares = _fma(number, number, self.squares)
        if number < self.min:
            self.min = number
        elif number > self.max:
            self.max = number
        if at >= self.last_at:
            self.last, self.last_at = number, at
        elif at < self.first_at:
            self.first, self.first_at = number, at

    def __add__(self, later: "Summary") -> "Summary":
        opening = later if later.first_at < self.first_at else self
        closing = later if later.last_at >= self.last_at else self
        return Summary(
            self.count + later.count,
            _add(self.sum, later.sum),
            _add(self.squares, later.squares),
            later.min if later.min < self.min else self.min,
            later.max if later.max > self.max else self.max,
            opening.first,
            closing.last,
            opening.first_at,
            closing.last_at,
        )

    def as_value(self) -> Variables:
        """With the mean, and the standard deviation of a sample, as FEEL's `stddev` has it."""
        count, total = self.count, self.sum
        spread = EXACT.subtract(EXACT.multiply(self.squares, count), EXACT.multiply(total, total))
        return {
            "count": count,
            "sum": plain(_add(ZERO, total)),
            "mean": plain(DECIMAL128.divide(total, count)),
            "stddev": plain(DECIMAL128.sqrt(DECIMAL128.divide(spread, count * (count - 1)))) if count > 1 else None,
            "min": self.min,
            "max": self.max,
            "first": self.first,
            "last": self.last,
            "squares": self.squares,
        }


class Bucket(msgspec.Struct, gc=False):
    """Some events: how many, and a summary of each signal that any of them has."""

    count: int = 0
    signals: dict[str, Summary] = {}

    def add(self, fields: Variables, signals: Iterable[str], at: Place) -> None:
        self.count += 1
        for name in signals:
            number: Value = fields.get(name)
            if type(number) in NUMBERS:
                if summary := self.signals.get(name):
                    summary.add(number, at)
                else:
                    self.signals[name] = Summary.of(number, at)

    def __add__(self, later: "Bucket") -> "Bucket":
        """It may share summaries with either, so `add` is then only for the sum."""
        signals = self.signals.copy()
        for name, summary in later.signals.items():
            signals[name] = signals[name] + summary if name in signals else summary
        return Bucket(self.count + later.count, signals)

    def as_value(self, signals: Iterable[str]) -> Variables:
        found = self.signals
        return {"count": self.count} | {name: found[name].as_value() if name in found else None for name in signals}

    def as_text(self) -> str:
        """Without positions: whatever is added after it has been read again was logged later."""
        signals = {
            name: (s.count, s.sum, s.squares, s.min, s.max, s.first, s.last, s.first_at[0], s.last_at[0])
            for name, s in self.signals.items()
        }
        return _encode((self.count, signals)).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        count, signals = _decode(text)
        return cls(
            count,
            {
                name: Summary(n, total, squares, low, high, first, last, (first_us, 0), (last_us, 0))
                for name, (n, total, squares, low, high, first, last, first_us, last_us) in signals.items()
            },
        )


def merged(summaries: Value) -> Variables | None:
    """FEEL's `summary`: of a list of one signal's summaries, or of whole buckets, oldest first."""
    parts = [part for part in summaries if part is not None] if type(summaries) is list else []
    if not parts or any(type(part) is not dict for part in parts):
        return None
    if all("start" in part and "count" in part for part in parts):
        if len(parts) == 1:
            return dict(parts[0])
        signals = {name: merged([part.get(name) for part in parts]) for name in parts[0] if name != "start"}
        return signals | {"start": parts[0]["start"], "count": sum(part["count"] for part in parts)}
    return merged_signal(parts)


def merged_signal(parts: Sequence[Variables]) -> Variables | None:
    if any(name not in part for part in parts for name in MERGED):
        return None
    first, *rest = (
        Summary(p["count"], p["sum"], p["squares"], p["min"], p["max"], p["first"], p["last"], (0, 0), (0, 0))
        for p in parts
    )
    return sum(rest, first).as_value()


def shown(summary: Variables) -> Variables:
    return {name: summary[name] for name in FIGURES}
