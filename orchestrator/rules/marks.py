"""What a document carries beside its body: anomalies, an audit trail, and the sources of copied fields."""

import re
from collections.abc import Callable, Collection
from decimal import Decimal

from bpmn.feel import Value, Variables, to_text
from orchestrator.rules.document import unknown
from orchestrator.rules.fields import UnfitError

# `lines[2].amount`. Items count from 1, as in FEEL.
PATH = re.compile(r"([^.\[\]]+)(\.[^.\[\]]+|\[[1-9]\d{0,8}\])*")
SEVERITIES = ("info", "warning", "error")


def as_anomalies(value: Value, body: Collection[str]) -> list[Variables]:
    anomalies = pointing(value, body, "message", '{"field": "revenue", "message": "is negative"}')
    if any(anomaly.get("severity", "info") not in SEVERITIES for anomaly in anomalies):
        raise UnfitError(f"anomalies whose `severity` is one of {', '.join(SEVERITIES)}")
    return anomalies


def as_trail(value: Value, body: Collection[str]) -> list[Variables]:
    return pointing(value, body, "note", '{"field": "revenue", "note": "confirmed by telephone"}')


def as_sources(value: Value, body: Collection[str]) -> Variables:
    """By the path of a field, the versions that it came from. A whole event stands for its type and id."""
    if type(value) is not dict:
        raise UnfitError('sources by field, such as {"revenue": {"type": "RevenueReport", "id": "r-17"}}')
    sources = {checked_path(path, body): list(map(as_source, listed(of))) for path, of in value.items()}
    return {path: of for path, of in sources.items() if of}


def as_source(value: Value) -> Variables:
    if type(value) is not dict or not all(is_word(value.get(name)) for name in ("type", "id")):
        raise UnfitError("sources that each have the `type` and the `id` of a published version")
    return {name: to_text(value[name]) for name in ("type", "id", "field") if is_word(value.get(name))}


def as_word(value: Value, body: Collection[str]) -> str:
    if not is_word(value):
        raise UnfitError("text")
    return to_text(value)


def pointing(value: Value, body: Collection[str], words: str, example: str) -> list[Variables]:
    """One without a `field` is about the whole document."""
    items = [{words: item} if type(item) is str else item for item in listed(value)]
    if not all(type(item) is dict and is_word(item.get(words)) for item in items):
        raise UnfitError(f"a list whose items each have a `{words}`, such as [{example}]")
    items = [{name: part for name, part in item.items() if part is not None and part != ""} for item in items]
    for item in items:
        if "field" in item:
            checked_path(item["field"], body)
    return items


def checked_path(path: Value, body: Collection[str]) -> str:
    if type(path) is str and path in body:
        return path
    if type(path) is not str or not (found := PATH.fullmatch(path)):
        raise UnfitError("pointed at fields by paths such as revenue or lines[2].amount")
    if found[1] not in body:
        raise UnfitError(f"pointed at the document's fields ({unknown('field', found[1], body)})")
    return path


def listed(value: Value) -> list[Value]:
    """Nulls are left out, so that `if ... then {...} else null` can stand in a list."""
    return [item for item in (value if type(value) is list else [value]) if item is not None]


def is_word(value: Value) -> bool:
    return type(value) in (str, int, Decimal) and value != ""


# Each with the kind that it has where a type declares it. Declared as another, it is just a field of the body.
MARKS: dict[str, tuple[str, Callable[[Value, Collection[str]], Value]]] = {
    "phase": ("string", as_word),
    "corrects": ("string", as_word),
    "anomalies": ("list", as_anomalies),
    "trail": ("list", as_trail),
    "sources": ("context", as_sources),
}
