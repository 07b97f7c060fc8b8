"""A repair while it is staged. It lives in the page's form, so nothing is stored until it is applied."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, time, timedelta
from hashlib import blake2s

from django.http import QueryDict

from bpmn.engine import commands as orders
from bpmn.errors import Rejection
from bpmn.feel import Value, YearsMonths, compile_expression, from_python
from bpmn.feel.text import to_literal

LITERAL_LENGTH_MAX = 10_000
STARTS: dict[str, Callable[[str], orders.Move]] = {
    "before": orders.StartBefore,
    "after": orders.StartAfter,
    "flow": orders.StartOnFlow,
}


def literal(value: Value) -> str:
    """FEEL that gives this value again, or nothing if there is no such text that a person would edit."""
    try:
        text = spelled(value)
    except TypeError:
        return ""
    return text if len(text) <= LITERAL_LENGTH_MAX else ""


def spelled(value: Value) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_literal(key)}: {spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, bytes):
        raise TypeError("FEEL has no literal for bytes")
    return f'@"{to_literal(value)}"' if isinstance(value, date | time | timedelta | YearsMonths) else to_literal(value)


def value_of(name: str, text: str) -> Value:
    """FEEL gives null for what it cannot make sense of. Here only `null` does."""
    advice = 'write text in quotes, as "SE", and a date as @"2030-01-31"'
    try:
        expression = compile_expression(text)
        value = None if expression.undefined({}) else from_python(expression({}))
    except Rejection as rejection:
        raise Rejection(f"the value of {name} cannot be read: {rejection}; {advice}") from None
    if value is None and text.strip() != "null":
        raise Rejection(f"the value of {name} cannot be read; {advice}")
    return value


def digest(text: str) -> str:
    return blake2s(text.encode(errors="replace"), digest_size=8).hexdigest()


@dataclass(frozen=True)
class Field:
    """One row of the table of variables."""

    scope: int
    """The token that owns it; 0 for the process."""
    name: str
    text: str
    was: str
    """A digest of the text as it was shown, which tells whether it has been edited. Empty for a new variable."""
    is_removed: bool = False

    @property
    def is_edited(self) -> bool:
        if not self.was:
            return bool(self.name or self.text.strip())
        return self.is_removed or (bool(self.text.strip()) and digest(self.text) != self.was)

    def change(self) -> orders.SetVariables:
        if not self.was and not (self.name and self.text.strip()):
            raise Rejection("a new variable needs a name and a value")
        if self.is_removed:
            return orders.SetVariables(removed=(self.name,), token=self.scope, local=True)
        return orders.SetVariables({self.name: value_of(self.name, self.text)}, token=self.scope, local=True)


def fields_in(posted: QueryDict) -> list[Field]:
    columns, removed = [posted.getlist(name) for name in ("scope", "name", "value", "was")], posted.getlist("remove")
    try:
        return [
            Field(int(scope), name if was else name.strip(), text, was, f"{scope} {name}" in removed)
            for scope, name, text, was in zip(*columns, strict=True)
        ]
    except ValueError:
        raise Rejection("the form is incomplete; load the page again") from None


def move_of(code: str) -> orders.Move:
    """Such as `cancel 12`, `before review` or `flow f3`."""
    verb, _, subject = code.partition(" ")
    if verb == "cancel" and subject.isascii() and subject.isdigit() and len(subject) < 10:
        return orders.CancelToken(int(subject))
    if verb not in STARTS or not subject:
        raise Rejection("choose an element or a flow first")
    return STARTS[verb](subject)
