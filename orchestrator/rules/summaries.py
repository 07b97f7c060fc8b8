"""Summaries of numbers that can be merged without the numbers. Their sums are exact, so a small spread survives."""

from decimal import Decimal

from bpmn.feel import Value, Variables
from bpmn.feel.values import DECIMAL128, Number
from orchestrator.rules.sums import EXACT, ZERO, plain

MERGED = ("count", "sum", "squares", "min", "max", "first", "last")


class Summary:
    __slots__ = (*MERGED, "first_us", "last_us")

    def __init__(self, number: Number, time_us: int) -> None:
        self.count, self.sum, self.squares = 0, ZERO, ZERO
        self.min = self.max = self.first = self.last = number
        self.first_us = self.last_us = time_us

    def add(self, number: Number, time_us: int) -> None:
        self.count += 1
        self.sum = EXACT.add(self.sum, number)
        self.squares = EXACT.fma(number, number, self.squares)
        self.min, self.max = min(self.min, number), max(self.max, number)
        if time_us < self.first_us:
            self.first, self.first_us = number, time_us
        if time_us >= self.last_us:
            self.last, self.last_us = number, time_us

    def as_value(self) -> Variables:
        return completed({name: getattr(self, name) for name in MERGED})


def completed(summary: Variables) -> Variables:
    """With the mean, and the standard deviation of a sample, as FEEL's `stddev` has it."""
    count, total = summary["count"], summary["sum"]
    spread = EXACT.subtract(EXACT.multiply(summary["squares"], count), EXACT.multiply(total, total))
    stddev = plain(DECIMAL128.sqrt(DECIMAL128.divide(spread, count * (count - 1)))) if count > 1 else None
    return summary | {"sum": plain(total), "mean": plain(DECIMAL128.divide(total, count)), "stddev": stddev}


def merged(summaries: Value) -> Variables | None:
    """Of a list of summaries, oldest first."""
    parts = [part for part in summaries if part is not None] if type(summaries) is list else []
    if not parts or any(type(part) is not dict or part.keys() < set(MERGED) for part in parts):
        return None
    total, squares = Decimal(0), Decimal(0)
    for part in parts:
        total, squares = EXACT.add(total, part["sum"]), EXACT.add(squares, part["squares"])
    return completed(
        {
            "count": sum(part["count"] for part in parts),
            "sum": total,
            "squares": squares,
            "min": min(part["min"] for part in parts),
            "max": max(part["max"] for part in parts),
            "first": parts[0]["first"],
            "last": parts[-1]["last"],
        }
    )
