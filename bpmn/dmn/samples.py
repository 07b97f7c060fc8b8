"""For each input of a table, a few values that stand for all: a plain cell answers alike between its constants."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import count, pairwise
from math import ceil, floor
from typing import NamedTuple

from bpmn.dmn.cells import Cell
from bpmn.dmn.table import Input
from bpmn.dmn.types import WHOLE_NUMBERS, ItemType
from bpmn.feel import DECIMAL128, Value, type_name
from bpmn.feel.syntax import INPUT
from bpmn.feel.values import INT_MAX, NUMBERS

STEPS: dict[type, Value] = {date: timedelta(days=1), datetime: timedelta(seconds=1), timedelta: timedelta(seconds=1)}


class Sample(NamedTuple):
    value: Value
    possible: bool
    """The input can surely have this value, so it may be given as an example."""


def samples_for(
    columns: Sequence[Input], declared: ItemType | None, cells: Sequence[Cell], is_computed: bool
) -> list[Sample] | None:
    """`columns` all read one expression. None if no list of values stands for all, as with text that is ordered."""
    types = [part for each in (declared, *(column.type for column in columns)) if each for part in each.lineage()]
    limits = [*(part.allowed for part in types), *(part.constraint for part in types), *(c.listed for c in columns)]
    domain = [limit for limit in limits if limit]
    if any(limit.constants is None for limit in domain):
        return None
    named = [value for cell in cells for value in cell.constants or ()]
    listed = [value for limit in domain for value in limit.constants or ()]
    constants = [value for value in named + listed if value is not None]
    kinds = set(map(type_name, constants))
    if len(kinds) > 1 or (kinds == {"string"} and any(cell.orders for cell in (*cells, *domain))):
        return None
    is_whole = any(part.name in WHOLE_NUMBERS for part in types)
    try:
        values = list(standing_for(constants, is_whole)) if constants else []
    except (TypeError, OverflowError):  # times with and without zones, or the end of the calendar
        return None
    if not values:
        return None

    def is_possible(value: Value) -> bool:
        # Nobody knows what `count(items)` or another decision can give; only what the table itself expects.
        expected = not is_computed or bool(domain) or type(value) is bool or value in known
        return expected and all(limit.test({INPUT: value}) is True for limit in domain)

    known = set(constants)
    samples = [Sample(value, is_possible(value)) for value in values]
    # Null reaches a later rule only if it is asked for, or where no cell puts it in order.
    if None in named or not any(cell.orders for cell in cells):
        samples.append(Sample(None, None in named))
    return samples


def standing_for(constants: list[Value], is_whole: bool) -> Iterator[Value]:
    kind = type(constants[0])
    if kind is bool:
        yield from (True, False)
    elif kind is str:
        texts = dict.fromkeys(constants)
        yield from texts
        yield next(text for n in count() if (text := "something else" + "!" * n) not in texts)
    elif kind in NUMBERS and all(abs(number) < INT_MAX // 100 for number in constants):
        yield from numbers_for(sorted(set(constants)), is_whole)
    elif kind in STEPS:
        points, step = sorted(set(constants)), STEPS[kind]
        between = (low + (high - low) // 2 for low, high in pairwise(points))
        yield from dict.fromkeys([*points, *between, points[0] - step, points[-1] + step])


def numbers_for(points: list[Value], is_whole: bool) -> Iterator[Value]:
    yield from (point for point in points if not is_whole or point == floor(point))
    for low, high in pairwise(points):
        if floor(low) + 1 < high:
            yield floor(low) + 1
        elif not is_whole:
            yield DECIMAL128.divide(DECIMAL128.add(low, high), 2)
    yield from (floor(points[-1]) + 1, ceil(points[0]) - 1)
