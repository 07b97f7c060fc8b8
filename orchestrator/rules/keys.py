"""The keys that windows go by: a field, an expression over the fields, or each item of such an expression."""

from functools import lru_cache

from bpmn.feel import Expression, Value, Variables, compile_expression, to_text
from orchestrator.rules.functions import FUNCTIONS

EACH = "each "


def key_in(fields: Variables, by: str) -> str | None:
    """None if the event lacks it. With nothing to go by, all events share one key."""
    if by.isidentifier():
        return as_key(fields.get(by))
    return as_key(compiled(by)(fields | FUNCTIONS)) if by else ""


def keys_in(fields: Variables, by: str) -> list[str]:
    if not by.startswith(EACH):
        key = key_in(fields, by)
        return [] if key is None else [key]
    items = compiled(by.removeprefix(EACH))(fields | FUNCTIONS)
    keys = map(as_key, items if type(items) is list else [items])
    return [key for key in dict.fromkeys(keys) if key is not None]


def fields_read(by: str) -> frozenset[str]:
    return compiled(by).names - FUNCTIONS.keys() if by and not by.isidentifier() else frozenset(by.split())


def as_key(value: Value) -> str | None:
    return None if value is None or (type(value) is list and None in value) else to_text(value)


@lru_cache(maxsize=1024)
def compiled(text: str) -> Expression:
    return compile_expression(text, FUNCTIONS)
