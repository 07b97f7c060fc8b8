"""Finding the names and fields in an expression that mean nothing, before an event does."""

from collections.abc import Collection, Mapping
from typing import TypeAlias

from bpmn.feel import ExpressionError
from bpmn.feel.syntax import INPUT, Call, Context, Filter, Lambda, Loop, Name, Node, Path, children
from orchestrator.rules.document import unknown

# The fields of an event, or of each in a list of them. None for anything else, of which nothing is known.
Shape: TypeAlias = Collection[str] | None
Shapes: TypeAlias = Mapping[str, Shape]

# In scope where a name may be a member of something unknown.
ANY_NAME = "`any`"


def shape_of(node: Node, scope: Shapes) -> Shape:
    match node:
        case Name(name):
            if name not in scope and name != INPUT and ANY_NAME not in scope:
                raise ExpressionError(unknown_name(name, scope))
            return scope.get(name)
        case Call(Name(), arguments):  # the compiler knows the functions
            for argument in arguments:
                shape_of(argument, scope)
        case Path(base, member):
            fields = shape_of(base, scope)
            if fields is not None and member not in fields:
                raise ExpressionError(unknown("field", member, fields))
        case Filter(base, selector):
            fields = shape_of(base, scope)
            shape_of(selector, {**scope, **dict.fromkeys(fields or [ANY_NAME]), "item": fields})
            return fields
        case Loop(_, variables, sources, body):
            shape_of(body, {**bound(variables, sources, scope), "partial": None})
        case Context(keys, values):
            bound(keys, values, {**scope, **dict.fromkeys(keys)})
        case Lambda(parameters, _, body):
            shape_of(body, {**scope, **dict.fromkeys(parameters)})
        case _:
            for child in children(node):
                shape_of(child, scope)
    return None


def bound(names: Collection[str], values: Collection[Node], scope: Shapes) -> Shapes:
    inner = dict(scope)
    for name, value in zip(names, values, strict=True):
        inner[name] = shape_of(value, inner)
    return inner


def unknown_name(name: str, scope: Shapes) -> str:
    if name in (scope.get("event") or ()):
        return f"unknown name `{name}`; did you mean `event.{name}`?"
    return unknown("name", name, scope)
