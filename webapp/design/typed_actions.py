"""The action that a form of the Try page asks for. Values are read as a scenario sheet reads its cells."""

import re

from django.http import QueryDict

from bpmn.errors import Rejection
from bpmn.feel import Value, Variables, from_json
from bpmn.forms.form import with_member
from workers.scenarios import Action
from workers.scenarios.cells import Cell, Mismatch

OPTIONS = ("key", "as", "error", "failure")
LINE = re.compile(r"([^=:]+)[=:](.*)")


def action_in(typed: QueryDict) -> Action:
    values: Variables = from_json(typed.get("answers") or "{}")
    if not isinstance(values, dict):
        raise Rejection("the answers must be a JSON object")
    for name, text in typed_values(typed):
        values = with_member(values, tuple(name.split(".")), value_of(name, text, typed.get(f"kind.{name}")))
    options = {name: text for name in OPTIONS if (text := typed.get(name, "").strip())}
    return Action(typed.get("label", ""), typed.get("subject", "").strip(), values, options)


def typed_values(typed: QueryDict) -> list[tuple[str, str]]:
    pairs = [(name.removeprefix("with."), typed.get(name, "")) for name in typed if name.startswith("with.")]
    for line in filter(str.strip, typed.get("lines", "").splitlines()):
        if not (parts := LINE.fullmatch(line)):
            raise Rejection(f"write each value on a line of its own, as in amount = 900; found {line[:100]!r}")
        pairs.append((parts[1], parts[2]))
    return [(name.strip(), text.strip()) for name, text in pairs if text.strip()]


def value_of(name: str, text: str, kind: str | None) -> Value:
    try:
        # A card "007" is text where it is declared so.
        return Cell("", text).value("string" if kind == "string" else None)
    except Mismatch as mismatch:
        raise Rejection(f"{name}: {mismatch}") from None
