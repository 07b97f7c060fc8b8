"""Functions of contexts, and of values that may be missing."""

from bpmn.feel.comparison import equal
from bpmn.feel.library.signatures import builtin
from bpmn.feel.limits import ExpressionError, spend
from bpmn.feel.text import to_text
from bpmn.feel.values import Value, Variables, type_name

builtin("is defined(value: any)")(lambda value: value is not None)
builtin("get or else(value: any, default: any)")(lambda value, default: default if value is None else value)


@builtin("assert(value: any, condition: any, cause: string?)")
def asserted(value: Value, condition: Value, cause: str = "the condition is not met") -> Value:
    if condition is not True:
        raise ExpressionError(f"an assertion failed: {cause[:500]}")
    return value


@builtin("is(value1: any, value2: any)")
def is_same(a: Value, b: Value) -> bool:
    """Stricter than `=` for times, which must be in the same zone as well."""
    if type_name(a) == type_name(b) and type_name(a) in ("time", "date and time"):
        return to_text(a) == to_text(b)
    return equal(a, b) is True


@builtin(
    "get value(m: context, key: string|list)",
    "get value(context: context, key: string)",
    "get value(context: context, keys: list)",
)
def get_value(context: Variables, key: str | list[Value]) -> Value:
    if isinstance(key, str):
        return context.get(key)
    spend(len(key))
    value: Value = context if key else None
    for step in key:
        value = value.get(step) if type(value) is dict and type(step) is str else None
    return value


@builtin("get entries(m: context)", "get entries(context: context)")
def get_entries(context: Variables) -> list[Variables]:
    spend(3 * len(context))
    return [{"key": key, "value": value} for key, value in context.items()]


@builtin("context(entries: list)")
def from_entries(entries: list[Value]) -> Variables | None:
    spend(len(entries))
    if not all(type(entry) is dict and type(entry.get("key")) is str and "value" in entry for entry in entries):
        return None
    context = {entry["key"]: entry["value"] for entry in entries}
    return context if len(context) == len(entries) else None


@builtin(
    "context put(context: context, keys: string|list, value: any)",
    "context put(context: context, key: string, value: any)",
    "put(context: context, key: string, value: any)",
)
def context_put(context: Value, keys: str | list[Value], value: Value) -> Variables | None:
    key, *rest = [keys] if isinstance(keys, str) else keys or [None]
    if type(context) is not dict or type(key) is not str:
        return None
    spend(len(context) + len(rest))
    if rest and (value := context_put(context.get(key, {}), rest, value)) is None:
        return None
    return {**context, key: value}


@builtin("context merge(contexts: list...)", "put all(contexts: list...)")
def context_merge(contexts: list[Value]) -> Variables | None:
    if any(type(context) is not dict for context in contexts):
        return None
    spend(len(contexts) + sum(map(len, contexts)))
    return {key: value for context in contexts for key, value in context.items()}


@builtin("fromAi(value: any, description: any?, type: any?, schema: any?, options: any?)")
def from_ai(value: Value, *_: Value) -> Value:
    """In Camunda 8 it marks a tool's parameter for an agent, and gives the value as it is."""
    return value
