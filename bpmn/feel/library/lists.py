"""Functions of lists and of booleans."""

from collections.abc import Callable, Iterator
from functools import cmp_to_key, partial

from bpmn.feel.comparison import ORDERED, all_true, any_true, equal, identity
from bpmn.feel.library.signatures import builtin
from bpmn.feel.limits import spend
from bpmn.feel.members import offset_of
from bpmn.feel.values import NUMBERS, Function, Number, Value, truncated

Items = list[Value]


def paid(items: Items) -> Items:
    spend(len(items))
    return items


def comparable(items: Items) -> bool:
    kinds = set(map(type, paid(items)))
    return kinds <= NUMBERS or (len(kinds) == 1 and kinds <= ORDERED)


def in_order(arrange: Callable[[Items], Value], items: Items) -> Value:
    try:
        return arrange(items) if comparable(items) else None
    except TypeError:  # some of the times have a zone, and some have none
        return None


builtin("count(list: list)")(len)
builtin("min(list: list...)")(partial(in_order, min))
builtin("max(list: list...)")(partial(in_order, max))
builtin("sort(list: list)")(partial(in_order, sorted))
builtin("not(negand: boolean)")(lambda negand: not negand)
builtin("all(list: list...)", "and(list: list...)")(lambda items: all_true(paid(items)))
builtin("any(list: list...)", "or(list: list...)")(lambda items: any_true(paid(items)))
builtin("is empty(list: list)")(lambda items: not items)
builtin("reverse(list: list)")(lambda items: paid(items)[::-1])


@builtin("sort(list: list, precedes: function)")
def sort(items: Items, precedes: Function) -> Items | None:
    if len(precedes.parameters) != 2:
        return None
    return sorted(items, key=cmp_to_key(lambda a, b: -1 if precedes.call((a, b)) is True else 0))


@builtin("list contains(list: list, element: any)")
def list_contains(items: Items, element: Value) -> bool:
    return any(equal(item, element) for item in paid(items))


@builtin("index of(list: list, match: any)")
def index_of(items: Items, match: Value) -> Items:
    return [position for position, item in enumerate(paid(items), 1) if equal(item, match)]


@builtin(
    "sublist(list: list, start position: number, length: number?)",
    "sublist(list: list, start: number, length: number?)",
)
def sublist(items: Items, position: Number, length: Number | None = None) -> Items | None:
    start = offset_of(position, len(items))
    if start is None or (length is not None and length < 0):
        return None
    return paid(items[start : None if length is None else start + truncated(length)])


@builtin("append(list: list, item: any)")
def append(items: Items, item: Value) -> Items:
    return [*paid(items), item]


@builtin("append(list: list, items: list...)")
def append_all(items: Items, more: Items) -> Items:
    return paid(items) + paid(more)


@builtin("concatenate(list: list)")
def concatenate_one(items: Items) -> Items:
    return items


@builtin("concatenate(lists: list...)")
def concatenate(lists: Items) -> Items | None:
    if any(items is None for items in lists):
        return None
    return [item for items in lists for item in (paid(items) if type(items) is list else [items])]


@builtin("insert before(list: list, position: number, newItem: any)")
def insert_before(items: Items, position: Number, item: Value) -> Items | None:
    offset = offset_of(position, len(paid(items)))
    return None if offset is None else [*items[:offset], item, *items[offset:]]


@builtin("remove(list: list, position: number)")
def remove(items: Items, position: Number) -> Items | None:
    offset = offset_of(position, len(paid(items)))
    return None if offset is None else items[:offset] + items[offset + 1 :]


@builtin(
    "list replace(list: list, position: number|function, newItem: any)",
    "list replace(list: list, match: function, newItem: any)",
)
def list_replace(items: Items, where: Number | Function, new: Value) -> Items | None:
    if not isinstance(where, Function):
        offset = offset_of(truncated(where), len(paid(items)))
        return None if offset is None else [*items[:offset], new, *items[offset + 1 :]]
    if len(where.parameters) != 2:
        return None
    matches = [where.call((item, new)) for item in items]
    if any(type(match) is not bool for match in matches):
        return None
    return [new if match else item for item, match in zip(items, matches, strict=True)]


def alike(items: Items) -> list[Items]:
    groups: dict[object, Items] = {}
    for item in paid(items):
        groups.setdefault(identity(item), []).append(item)
    return list(groups.values())


@builtin("distinct values(list: list)", "union(list: list)")
def distinct_values(items: Items) -> Items:
    return [group[0] for group in alike(items)]


@builtin("duplicate values(list: list)")
def duplicate_values(items: Items) -> Items:
    return [group[0] for group in alike(items) if len(group) > 1]


@builtin("union(lists: list...)")
def union(lists: Items) -> Items | None:
    items = concatenate(lists)
    return None if items is None else distinct_values(items)


@builtin("partition(list: list, size: number)")
def partition(items: Items, size: Number) -> Items | None:
    step = truncated(size)
    return [items[start : start + step] for start in range(0, len(paid(items)), step)] if step > 0 else None


@builtin("flatten(list: list)")
def flatten(items: Items) -> Items:
    return list(leaves(items))


def leaves(items: Items) -> Iterator[Value]:
    for item in paid(items):
        if type(item) is list:
            yield from paid(flatten(item))
        else:
            yield item
