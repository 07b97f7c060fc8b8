"""Which variables an expression reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from bpmn.feel import syntax
from bpmn.feel.library import BUILTINS
from bpmn.feel.syntax import Literal, Name, Node
from bpmn.feel.values import Scope

Route: TypeAlias = tuple[str, ...]
"""A variable and the members read from it: `event.amount` is `("event", "amount")`."""


@dataclass(frozen=True)
class Place:
    """What holds at one place in an expression."""

    bound: frozenset[str] = frozenset()
    checked: frozenset[Route] = frozenset()
    # Under `is defined`, or in a filter, where a name may be a field of the items.
    lenient: bool = False

    def binding(self, *names: str) -> "Place":
        return replace(self, bound=self.bound.union(names))

    def after(self, condition: Node) -> "Place":
        checked = {route for node in syntax.walk(condition) if (part := checked_by(node)) and (route := route_of(part))}
        return replace(self, checked=self.checked | checked) if checked else self


def reads(node: Node, place: Place) -> Iterator[tuple[Route, bool]]:
    """Each use of a variable from outside, and whether the expression depends on its being there."""
    if route := route_of(node):
        if route[0] not in place.bound:
            checked = any(route[: len(other)] == other[: len(route)] for other in place.checked)
            yield route, not (place.lenient or checked)
    else:
        for part, inner in parts(node, place):
            yield from reads(part, inner)


def parts(node: Node, place: Place) -> Iterator[tuple[Node, Place]]:
    match node:
        case syntax.Loop(_, variables, sources, body):
            for variable, source in zip(variables, sources, strict=True):
                yield source, place
                place = place.binding(variable)
            yield body, place.binding("partial")
        case syntax.Context(keys, values):
            for key, value in zip(keys, values, strict=True):
                yield value, place.binding(key) if type(value) is syntax.Lambda else place
                place = place.binding(key)
        case syntax.Lambda(parameters, _, body):
            yield body, place.binding(*parameters)
        case syntax.Filter(base, selector):
            yield base, place
            yield selector, replace(place.binding("item"), lenient=True)
        case syntax.In(value, tests):
            yield value, place
            yield from ((test, place.binding(syntax.INPUT)) for test in tests)
        case syntax.Logic() | syntax.If():
            for part in syntax.children(node):
                yield part, place
                place = place.after(part)
        case _:
            checked, builtin = checked_by(node), builtin_called_by(node)
            for part in syntax.children(node):
                if part is not builtin:
                    yield part, replace(place, lenient=True) if part is checked else place


def builtin_called_by(node: Node) -> Node | None:
    match node:
        case syntax.Call(Name(name) as function) if name in BUILTINS:
            return function
    return None


def checked_by(node: Node) -> Node | None:
    """The operand that this node is prepared to find missing."""
    match node:
        case syntax.Call(Name("is defined" | "get or else"), (operand, *_)):
            return operand
        case syntax.Binary("=" | "!=", operand, Literal(None)) | syntax.Binary("=" | "!=", Literal(None), operand):
            return operand
    return None


def route_of(node: Node) -> Route | None:
    if type(node) is Name:
        return (node.name,)
    if type(node) is syntax.Path and (base := route_of(node.base)):
        return (*base, node.member)
    return None


def missing_part(route: Route, scope: Scope) -> str | None:
    """The route up to its first step that the scope lacks."""
    if route[0] not in scope:
        return route[0]
    value = scope[route[0]]
    for length, step in enumerate(route[1:], 2):
        if value is not None and type(value) is not dict:
            break
        if value is None or step not in value:
            return ".".join(route[:length])
        value = value[step]
    return None
