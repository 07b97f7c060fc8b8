"""Finding the names, fields and comparisons in an expression that mean nothing, before an event does."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from bpmn.feel import ExpressionError, type_name
from bpmn.feel.syntax import (
    INPUT,
    Between,
    Binary,
    Call,
    Context,
    Filter,
    If,
    In,
    Lambda,
    Literal,
    Logic,
    Loop,
    Name,
    Negation,
    Node,
    Path,
    children,
)
from orchestrator.rules.document import unknown
from orchestrator.rules.fields import Field

COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">="})
SCALARS = frozenset({"string", "number", "boolean", "date", "date and time", "days and time duration"})
OF_NUMBERS = frozenset({"sum", "mean", "median", "stddev", "product"})
RESULTS = dict.fromkeys([*OF_NUMBERS, "count", "distance", "floor", "ceiling", "decimal", "number"], "number")
RESULTS |= {"string": "string", "date": "date", "date and time": "date and time", "not": "boolean", "within": "boolean"}


@dataclass(frozen=True)
class Many:
    item: "Shape"


# A kind of value, the members of an event or other context, or a list. None where nothing is known.
Shape: TypeAlias = "str | Mapping[str, Shape] | Many | None"
Shapes: TypeAlias = Mapping[str, Shape]

# In scope where a name may be a member of something unknown.
ANY_NAME = "`any`"


def shapes_of(fields: Mapping[str, Field]) -> dict[str, Shape]:
    return {name: shape_of_field(field) for name, field in fields.items()}


def shape_of_field(field: Field) -> Shape:
    if field.members:
        return shapes_of(dict(field.members))
    return (
        {"lat": "number", "lon": "number"} if field.kind == "point" else field.kind if field.kind in SCALARS else None
    )


def shape_of(node: Node, scope: Shapes) -> Shape:
    match node:
        case Literal(value):
            return type_name(value) if type_name(value) in SCALARS else None
        case Name(name):
            if name not in scope and name != INPUT and ANY_NAME not in scope:
                raise ExpressionError(unknown_name(name, scope))
            return scope.get(name)
        case Call(Name(function), arguments):  # the compiler knows the functions
            return result_of(function, [shape_of(argument, scope) for argument in arguments])
        case Path(base, member):
            return member_of(shape_of(base, scope), member)
        case Filter(base, selector):
            item = item_of(whole := shape_of(base, scope))
            members = item if isinstance(item, Mapping) else {ANY_NAME: None}
            chosen = shape_of(selector, {**scope, **members, "item": item})
            return item if chosen == "number" else whole if chosen == "boolean" else None
        case Binary(operator, left, right):
            return operated(operator, shape_of(left, scope), shape_of(right, scope))
        case Negation(operand):
            return shape_of(operand, scope)
        case If(condition, then, otherwise):
            shape_of(condition, scope)
            first, second = shape_of(then, scope), shape_of(otherwise, scope)
            return first if first == second else None
        case Loop(kind, variables, sources, body):
            inner = dict(scope)
            for name, source in zip(variables, sources, strict=True):
                inner[name] = item_of(shape_of(source, inner))
            each = shape_of(body, {**inner, "partial": None})
            return Many(each) if kind == "for" else "boolean"
        case Context(keys, values):
            bound(keys, values, {**scope, **dict.fromkeys(keys)})
        case Lambda(parameters, _, body):
            shape_of(body, {**scope, **dict.fromkeys(parameters)})
        case _:
            for child in children(node):
                shape_of(child, scope)
    return "boolean" if isinstance(node, Logic | Between | In) else None


def item_of(shape: Shape) -> Shape:
    return shape.item if isinstance(shape, Many) else None


def member_of(shape: Shape, member: str) -> Shape:
    if isinstance(shape, Many):
        return Many(member_of(shape.item, member))
    if not isinstance(shape, Mapping):
        return None
    if member not in shape:
        raise ExpressionError(unknown("field", member, shape))
    return shape[member]


def result_of(function: str, arguments: list[Shape]) -> Shape:
    if function in ("distance", "within") and (len(arguments) != 2 or isinstance(arguments[0], str)):
        raise ExpressionError(f"{function} needs a point and one more value, as in {function}(event.location, home)")
    item = item_of(arguments[0]) if len(arguments) == 1 else None
    if function in OF_NUMBERS and item not in (None, "number"):
        raise ExpressionError(f"{function} needs numbers, but gets {words(item)} for each item; name a number field")
    return item if function in ("min", "max") and isinstance(item, str) else RESULTS.get(function)


def operated(operator: str, left: Shape, right: Shape) -> Shape:
    is_known = left is not None and right is not None
    if operator in COMPARISONS:
        if is_known and words(left) != words(right) and {words(left), words(right)} != {"a date", "a date and time"}:
            hint = "; take one item, as in `window[-1].field`" if Many in (type(left), type(right)) else ""
            raise ExpressionError(f"`{operator}` compares {words(left)} with {words(right)}, which is never true{hint}")
        return "boolean"
    if is_known and left != right and {words(left), words(right)} & {"a string", "a boolean", "a list", "a context"}:
        raise ExpressionError(f"`{operator}` cannot combine {words(left)} with {words(right)}")
    if operator == "-" and left == right and left in ("date", "date and time"):
        return "days and time duration"
    return left if left == right and left in ("number", "string") else None


def words(shape: Shape) -> str:
    return f"a {shape}" if isinstance(shape, str) else "a list" if isinstance(shape, Many) else "a context"


def bound(names: Collection[str], values: Collection[Node], scope: Shapes) -> Shapes:
    inner = dict(scope)
    for name, value in zip(names, values, strict=True):
        inner[name] = shape_of(value, inner)
    return inner


def unknown_name(name: str, scope: Shapes) -> str:
    if isinstance(event := scope.get("event"), Mapping) and name in event:
        return f"unknown name `{name}`; did you mean `event.{name}`?"
    return unknown("name", name, scope)
