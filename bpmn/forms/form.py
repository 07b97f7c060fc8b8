"""Which answers a form takes: only those of its declared, visible and writable fields."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from bpmn.errors import Finding, Rejection
from bpmn.feel import ExpressionError, Scope, Value, Variables
from bpmn.feel.comparison import identity
from bpmn.forms.fields import CHECKS, BadAnswer, Field, check, check_count

PASSES_MAX = 100
LIST_ITEMS_MAX = 1000
ABSENT: Any = object()
# form-js has only fixed defaults. This custom property of a field holds an expression for one.
DEFAULT = "properties.casewright:default"


class InvalidAnswers(Rejection):
    def __init__(self, errors: dict[str, str]) -> None:
        """The keys are those of the fields, with an item's index where there is a list: `lines.0.amount`."""
        self.errors = errors
        super().__init__(" ".join(f"{key}: {message}" for key, message in errors.items()))


@dataclass(frozen=True)
class Form:
    key: str
    schema: Variables
    reads: frozenset[str]
    """The variables that the form needs in the browser."""
    fields: tuple[Field, ...]
    warnings: tuple[Finding, ...] = ()

    def with_defaults(self, variables: Variables) -> Variables:
        """What the form starts from. A default that cannot be evaluated leaves its field empty."""
        filled = variables
        for part in outside_lists(self.fields):
            if DEFAULT in part.expressions and dig(variables, part.path) is None:
                with suppress(ExpressionError):
                    filled = with_member(filled, part.path, part.setting(DEFAULT, variables))
        return filled

    def validate(self, answers: Variables, variables: Variables) -> Variables:
        """The variables to set.

        Conditions see only answers that were already accepted, so a forged one cannot unlock a field. An accepted
        answer may reveal further fields, so the form is gone through until nothing changes.
        """
        accepted: Variables = {}
        for _ in range(PASSES_MAX):
            current = variables | accepted
            level = Level(answers, variables, current, current)
            before, accepted = accepted, level.take(self.fields)
            if accepted == before:
                break
        else:
            raise InvalidAnswers({self.key: "The form's conditions depend on one another and never settle."})
        if level.errors:
            raise InvalidAnswers(level.errors)
        return accepted


@dataclass(frozen=True)
class Level:
    """The form itself, a group with a path, or one item of a list."""

    answers: Value
    stored: Value
    current: Value
    """What is stored, with the answers that have been accepted so far."""
    root: Variables
    parent: Value = None
    place: tuple[str, ...] = ()
    indexes: tuple[int, ...] = ()
    errors: dict[str, str] = field(default_factory=dict)

    def take(self, fields: tuple[Field, ...], taken: Variables | None = None) -> Variables:
        taken = {} if taken is None else taken
        scope = self.scope()
        for part in fields:
            if part.setting("conditional.hide", scope) is True or is_locked(part, scope):
                continue
            if not part.path:
                self.take(part.children, taken)
                continue
            try:
                if (value := self.value_of(part, scope)) is not ABSENT:
                    self.put(taken, part, value)
            except BadAnswer as bad:
                self.errors[".".join(self.place + part.path)] = str(bad)
        return taken

    def scope(self) -> Scope:
        local = {"this": self.current, "parent": self.parent, "i": list(self.indexes)}
        return ChainMap({f"_{name}_": value for name, value in local.items()}, self.root, local)

    def value_of(self, part: Field, scope: Scope) -> Value:
        answer = dig(self.answers, part.path, ABSENT)
        if part.type in CHECKS:
            value = check(part, None if answer is ABSENT else answer, scope)
            return ABSENT if answer is ABSENT else value
        if part.type == "expression":
            return part.setting("expression", scope)
        if part.type == "dynamiclist":
            return self.items(part, answer)
        group = self.enter(part.path, answer, dig(self.stored, part.path), dig(self.current, part.path))
        return group.take(part.children) or ABSENT

    def enter(self, path: tuple[str, ...], answers: Value, stored: Value, current: Value) -> "Level":
        parent = {**as_dict(self.current), "this": self.current, "parent": self.parent} if self.place else self.root
        return replace(self, answers=answers, stored=stored, current=current, parent=parent, place=self.place + path)

    def items(self, part: Field, answer: Value) -> Value:
        stored, current = (as_list(dig(source, part.path)) for source in (self.stored, self.current))
        rows = [{} for _ in stored] if answer is ABSENT else answer
        if type(rows) is not list or len(rows) > LIST_ITEMS_MAX or any(type(row) is not dict for row in rows):
            raise BadAnswer(f"Give a list of at most {LIST_ITEMS_MAX:,} items.")
        check_count(part, len(rows), self.scope())
        items = []
        for index, (row, original) in enumerate(zip(rows, originals(part, rows, stored), strict=True)):
            item = self.enter((*part.path, str(index)), row, original, current[index] if index < len(current) else None)
            items.append(as_dict(original) | replace(item, indexes=(*self.indexes, index + 1)).take(part.children))
        return ABSENT if answer is ABSENT else items

    def put(self, taken: Variables, part: Field, value: Value) -> None:
        """Setting `customer.name` keeps the customer's other members."""
        name, rest = part.path[0], part.path[1:]
        base = taken.get(name, dig(self.stored, (name,)))
        if part.type == "group":
            value = as_dict(dig(base, rest)) | value
        taken[name] = with_member(base, rest, value)


def originals(part: Field, rows: list[Variables], stored: list[Value]) -> list[Value]:
    """For each submitted row, the stored item that it continues, whose other members are kept."""
    if not part.settings.get("allowAddRemove"):
        if stored and len(rows) != len(stored):
            raise BadAnswer("Items cannot be added to this list or removed from it.")
        return stored or [None] * len(rows)
    # Rows may have moved, so they are known by their read-only fields, and each stored item is continued once.
    marks = [child.path for child in part.children if child.path and child.settings.get("readonly") is True]
    waiting: dict[object, list[Value]] = {}
    for item in reversed(stored) if marks else ():
        waiting.setdefault(identity([dig(item, path) for path in marks]), []).append(item)
    return [(waiting.get(identity([dig(row, path) for path in marks])) or [None]).pop() for row in rows]


def outside_lists(fields: tuple[Field, ...], above: tuple[str, ...] = ()) -> Iterator[Field]:
    """Each with its whole path."""
    for part in fields:
        if part.type == "group":
            yield from outside_lists(part.children, above + part.path)
        elif part.type in CHECKS:
            yield replace(part, path=above + part.path)


def is_locked(part: Field, scope: Scope) -> bool:
    return part.setting("readonly", scope) is True or part.setting("disabled", scope) is True


def dig(value: Value, path: tuple[str, ...], default: Value = None) -> Value:
    for step in path:
        if type(value) is not dict or step not in value:
            return default
        value = value[step]
    return value


def with_member(base: Value, path: tuple[str, ...], value: Value) -> Value:
    if not path:
        return value
    return as_dict(base) | {path[0]: with_member(as_dict(base).get(path[0]), path[1:], value)}


def as_dict(value: Value) -> Variables:
    return value if type(value) is dict else {}


def as_list(value: Value) -> list[Value]:
    return value if type(value) is list else []
