"""Variables as the search index holds them: a kind, and a number that sorts or identifies the value."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b

from bpmn.diagram import Process
from bpmn.feel import Value, Variables
from bpmn.feel.codec import TAG, unpack
from orchestrator.reports.periods import to_ms

SEARCH_PROPERTY = "casewright:search"
TEXT_KEPT = 255
# Up to here a float holds every whole number.
EXACT_MAX = 2**53
RANK_MAX = 1e300


class Kind(IntEnum):
    NULL = 0
    BOOLEAN = 1
    NUMBER = 2
    TEXT = 3
    TIME = 4


Form = tuple[int, float, str | None]
"""A kind, a rank, and the text that the rank does not tell."""


@lru_cache(maxsize=4096)
def digest(text: str) -> int:
    """Small enough for a float to hold."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=7).digest()) >> 3


def form_of(value: Value) -> Form | None:
    """None for what cannot be searched for, such as a list. It takes values, and their stored JSON."""
    kind = type(value)
    if kind is str:
        return Kind.TEXT.value, digest(value), value[:TEXT_KEPT].replace("\0", "")
    if kind is int or kind is float or kind is Decimal:
        if -EXACT_MAX < value < EXACT_MAX:
            return Kind.NUMBER.value, float(value), None
        # Such as a card's number, which must not be taken for its neighbour.
        whole = int(max(-RANK_MAX, min(value, RANK_MAX)))
        return Kind.NUMBER.value, float(whole), str(whole)
    if kind is bool:
        return Kind.BOOLEAN.value, int(value), None
    if kind is dict:
        return form_of(unpack(value)) if TAG in value and value[TAG][0] in ("datetime", "zoned", "date") else None
    if kind is datetime or kind is date:
        moment = value if kind is datetime else datetime.combine(value, datetime.min.time())
        return Kind.TIME.value, to_ms(moment), None
    return (Kind.NULL.value, 0, None) if value is None else None


def declared_fields(process: Process) -> list[str]:
    """Paths into contexts, such as `event.amount`, that the process wants to be found by."""
    return [name.strip() for name in process.properties.get(SEARCH_PROPERTY, "").split(",") if "." in name]


def fields_in(variables: Variables, fields: list[str]) -> Iterator[tuple[str, Value]]:
    """Those of the fields whose variable is among these. One that its variable lacks is a list, so it has no form."""
    for field in fields:
        name, *path = field.split(".")
        if name in variables:
            value = variables[name]
            for part in path:
                value = value.get(part, []) if type(value) is dict else []
            yield field, value
