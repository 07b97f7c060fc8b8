"""The keys that windows go by: a field, an expression over the fields, or each item of such an expression."""

from datetime import date
from functools import lru_cache

from bpmn.feel import Expression, ExpressionError, Value, Variables, compile_expression, to_text
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.tagging import EACH as EACH
from orchestrator.rules.tagging import indexes_of, tagging_of

REMEMBERED_LENGTH_MAX = 200


def key_in(fields: Variables, by: str) -> str | None:
    """None if the event lacks it. With nothing to go by, all events share one key."""
    if by.isidentifier():
        return as_key(fields.get(by))
    if names := listed_fields(by):
        return as_key([fields.get(name) for name in names])
    if not by:
        return ""
    read = names_that_decide(by)
    texts = tuple(map(fields.get, read or ()))
    if read is not None and all(type(text) is str and len(text) <= REMEMBERED_LENGTH_MAX for text in texts):
        return remembered_key(by, read, texts)
    return as_key(value_or_null(fields, by))


@lru_cache(maxsize=1024)
def names_that_decide(by: str) -> tuple[str, ...] | None:
    """The fields of a look-up by tags. Each window of a measure asks for its key, for each event."""
    return tuple(fields_read(by)) if by.startswith("index_of_tags(") else None


@lru_cache(maxsize=2**14)
def remembered_key(by: str, names: tuple[str, ...], texts: tuple[str, ...]) -> str | None:
    return as_key(value_or_null(dict(zip(names, texts, strict=True)), by))


def keys_in(fields: Variables, by: str) -> list[str]:
    if not by.startswith(EACH):
        key = key_in(fields, by)
        return [] if key is None else [key]
    if tagging := tagging_of(by):
        return list(indexes_of(tagging.tag_set_or_none(fields)))
    items = value_or_null(fields, by)
    keys = map(as_key, items if type(items) is list else [items])
    return [key for key in dict.fromkeys(keys) if key is not None]


def value_of(fields: Variables, by: str) -> Value:
    return compiled(by.removeprefix(EACH))(fields | FUNCTIONS)


def value_or_null(fields: Variables, by: str) -> Value:
    """An event that was logged before a file went by this has never been checked for it."""
    try:
        return value_of(fields, by)
    except ExpressionError:
        return None


def fields_read(by: str) -> frozenset[str]:
    return compiled(by).names - FUNCTIONS.keys() if by and not by.isidentifier() else frozenset(by.split())


def as_key(value: Value) -> str | None:
    if type(value) is date:
        return value.isoformat()
    return None if value is None or (type(value) is list and None in value) else to_text(value)


@lru_cache(maxsize=1024)
def listed_fields(by: str) -> tuple[str, ...]:
    """Those of a key such as `[party, month]`, which needs no evaluating."""
    names = tuple(by[1:-1].split(", ")) if by.startswith("[") and by.endswith("]") else ()
    return names if names and set(names) == fields_read(by) else ()


@lru_cache(maxsize=1024)
def compiled(text: str) -> Expression:
    return compile_expression(text, FUNCTIONS)
