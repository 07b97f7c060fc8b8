"""What changed between two bodies, field by field."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from bpmn.feel import Value, Variables, to_json

# Matching items up takes quadratic time. Longer lists are compared place by place, between their common ends.
MATCHED_ITEMS_MAX = 300


class Change(NamedTuple):
    field: str
    """Its path in the later body, or in the earlier if it was removed."""
    before: Value
    after: Value


def changes(before: Variables, after: Variables) -> list[Change]:
    return list(compared("", before, after))


def compared(path: str, before: Value, after: Value) -> Iterator[Change]:
    if type(before) is dict and type(after) is dict:
        for name in after | before:
            yield from compared(member_path(path, name), before.get(name), after.get(name))
    elif type(before) is list and type(after) is list:
        for old, new in paired(before, after):
            place = (old if new is None else new) or 0
            items = None if old is None else before[old], None if new is None else after[new]
            yield from compared(f"{path}[{place + 1}]", *items)
    elif before != after or (type(before) is bool) != (type(after) is bool):
        yield Change(path, before, after)


def paired(before: list[Value], after: list[Value]) -> Iterator[tuple[int | None, int | None]]:
    """The places of the items that differ, so that one inserted line does not change all those after it."""
    old, new = list(map(to_json, before)), list(map(to_json, after))
    start = common_length(old, new)
    end = common_length(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    stretches = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MATCHED_ITEMS_MAX:
        stretches = [step[1:] for step in SequenceMatcher(None, old, new, False).get_opcodes() if step[0] != "equal"]
    for old_start, old_end, new_start, new_end in stretches:
        yield from zip_longest(range(start + old_start, start + old_end), range(start + new_start, start + new_end))


def common_length(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(first), len(second)))


def member_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def leaves(value: Value, path: str = "") -> Iterator[tuple[str, Value]]:
    """Each single value with its path."""
    if type(value) is dict and (value or not path):
        for name, member in value.items():
            yield from leaves(member, member_path(path, name))
    elif type(value) is list and value:
        for place, item in enumerate(value, 1):
            yield from leaves(item, f"{path}[{place}]")
    else:
        yield path, value
