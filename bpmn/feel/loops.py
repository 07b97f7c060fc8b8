"""The code for filters, `for`, `some` and `every`. Each pays for its passes before it makes them."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import TypeAlias

from bpmn.feel.expression import Code, Frame
from bpmn.feel.limits import OPERATIONS_MAX, meter, spend
from bpmn.feel.members import item_at
from bpmn.feel.values import NUMBERS, Number, Range, Value, whole

Sources: TypeAlias = Sequence[tuple[int, Code]]
"""For each variable of a loop, its slot and the code for its items."""


class NotIterable(Exception):
    """A loop's source is null, which makes the loop null."""


def items_of(value: Value) -> list[Value] | None:
    if type(value) is list:
        return value
    return None if value is None or type(value) is Range else [value]


def steps(first: Value, last: Value) -> Sequence[Value] | None:
    if type(first) is date and type(last) is date:
        days = counting(first.toordinal(), last.toordinal())
        spend(len(days))
        return [date.fromordinal(day) for day in days]
    start, end = whole(first), whole(last)
    return None if start is None or end is None else counting(start, end)


def counting(start: int, end: int) -> range:
    if abs(end - start) > OPERATIONS_MAX:
        spend(OPERATIONS_MAX + 1)
    return range(start, end + 1) if start <= end else range(start, end - 1, -1)


def index(base: Code, position: Number) -> Code:
    def run(frame: Frame) -> Value:
        value = base(frame)
        return item_at(value if type(value) is list else [value], position)

    return run


def select(base: Code, slot: int, selector: Code, cost: int) -> Code:
    def run(frame: Frame) -> Value:
        value = base(frame)
        if value is None:
            return None
        items = value if type(value) is list else [value]
        frame[slot] = items[0] if items else None
        earlier, first = meter.fault, selector(frame)
        if not items:  # it ran only to tell an index from a condition
            meter.fault = earlier
        if type(first) in NUMBERS:
            return item_at(items, first)
        spend(cost * len(items))
        kept = items[:1] if first is True else []
        for item in items[1:]:
            frame[slot] = item
            if selector(frame) is True:
                kept.append(item)
        return kept

    return run


def passes(sources: Sources, frame: Frame, cost: int) -> Iterator[None]:
    """Sets the loop's variables in the frame to each combination in turn."""
    (slot, source), rest = sources[0], sources[1:]
    items = source(frame)
    if items is None:
        raise NotIterable
    spend(cost * len(items))
    for item in items:
        frame[slot] = item
        if rest:
            yield from passes(rest, frame, cost)
        else:
            yield


def collect(sources: Sources, body: Code, cost: int, partial_slot: int | None) -> Code:
    def run(frame: Frame) -> list[Value] | None:
        results: list[Value] = []
        try:
            for _ in passes(sources, frame, cost):
                if partial_slot:
                    spend(len(results))
                    frame[partial_slot] = results.copy()
                results.append(body(frame))
        except NotIterable:
            return None
        return results

    return run


def quantify(sources: Sources, condition: Code, cost: int, decisive: bool) -> Code:
    """Like a run of `or` for `some`, and of `and` for `every`."""

    def run(frame: Frame) -> Value:
        result: bool | None = not decisive
        try:
            for _ in passes(sources, frame, cost):
                answer = condition(frame)
                if answer is decisive:
                    return decisive
                if type(answer) is not bool:
                    result = None
        except NotIterable:
            return None
        return result

    return run
