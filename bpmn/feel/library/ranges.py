"""How points and ranges lie in relation to one another, and `range()`."""

from collections.abc import Callable
from typing import NamedTuple

from bpmn.feel import syntax
from bpmn.feel.comparison import at_most
from bpmn.feel.library.signatures import builtin, resolve
from bpmn.feel.limits import ExpressionError, spend
from bpmn.feel.parser import parse
from bpmn.feel.values import Range, Value


class Span(NamedTuple):
    """Each end is (side of infinity, value, nudge), so that open and closed ends compare as tuples."""

    start: tuple[Value, ...]
    end: tuple[Value, ...]


def span_of(value: Value) -> Span:
    if type(value) is not Range:
        return Span((0, value, 0), (0, value, 0))
    start = (-1,) if value.start is None else (0, value.start, 0 if value.start_included else 1)
    end = (1,) if value.end is None else (0, value.end, 0 if value.end_included else -1)
    return Span(start, end)


def meets(a: Span, b: Span) -> bool:
    return a.end == b.start


def starts(a: Span, b: Span) -> bool:
    return a.start == b.start and a.end <= b.end


def finishes(a: Span, b: Span) -> bool:
    return a.end == b.end and a.start >= b.start


def relation(name: str, converse: str, holds: Callable[[Span, Span], bool], *parameters: str) -> None:
    def related(a: Value, b: Value) -> bool | None:
        first, second = span_of(a), span_of(b)
        ends = [end[1] for end in (*first, *second) if len(end) > 1]
        return holds(first, second) if all(at_most(ends[0], end) is not None for end in ends) else None

    for pair in parameters:
        first, second = pair.split(", ")
        builtin(f"{name}({first}: any, {second}: any)")(related)
        if converse:
            first, second = (first, second) if first.endswith("1") else (second, first)
            builtin(f"{converse}({first}: any, {second}: any)")(lambda a, b: related(b, a))


RANGES, POINTS, POINT_AND_RANGE = "range1, range2", "point1, point2", "point, range"

relation("before", "after", lambda a, b: a.end < b.start, RANGES, POINTS, POINT_AND_RANGE, "range, point")
relation("meets", "met by", meets, RANGES)
relation("overlaps", "", lambda a, b: a.start <= b.end and b.start <= a.end, RANGES)
relation("overlaps before", "overlaps after", lambda a, b: a.start < b.start <= a.end <= b.end, RANGES)
relation("finishes", "finished by", finishes, RANGES, POINT_AND_RANGE)
relation("during", "includes", lambda a, b: b.start <= a.start and a.end <= b.end, RANGES, POINT_AND_RANGE)
relation("starts", "started by", starts, RANGES, POINT_AND_RANGE)
relation("coincides", "", lambda a, b: a == b, RANGES, POINTS)


@builtin("range(from: string)")
def to_range(text: str) -> Range | None:
    spend(20 * len(text))
    try:
        node = parse(text)
    except ExpressionError:
        return None
    if type(node) is not syntax.Interval:
        return None
    start, end = literal_value(node.start), literal_value(node.end)
    return Range(start, end, node.start_included, node.end_included) if at_most(start, end) else None


def literal_value(node: syntax.Node) -> Value:
    match node:
        case syntax.Literal(value):
            return value
        case syntax.Call(syntax.Name("date" | "time" | "date and time" | "duration" as name), [syntax.Literal(text)]):
            return resolve(name, 1, ())(text)
    return None
