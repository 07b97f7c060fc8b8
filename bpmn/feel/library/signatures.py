"""How a built-in is declared, and how a call finds it. An argument of the wrong type makes the result null."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Overflow
from typing import TypeAlias, TypeVar

from bpmn.feel.arithmetic import too_large
from bpmn.feel.limits import ExpressionError, fault
from bpmn.feel.values import NUMBERS, TYPE_NAMES, Function, Range, Value, YearsMonths, type_name

Implementation: TypeAlias = Callable[..., Value]
F = TypeVar("F", bound=Implementation)

TYPES: dict[str, set[type]] = {
    "any": set(TYPE_NAMES),
    "null": {type(None)},
    "boolean": {bool},
    "number": set(NUMBERS),
    "string": {str},
    "list": {list},
    "context": {dict},
    "date": {date, datetime},
    "time": {time},
    "datetime": {datetime},
    "duration": {timedelta},
    "months": {YearsMonths},
    "range": {Range},
    "function": {Function},
}
# Null is one of their answers, not a sign that they failed.
LOOK_UPS = ("get value(", "from json(", "fromAi(", "all(", "any(", "and(", "or(")


@dataclass(frozen=True)
class Signature:
    text: str
    names: tuple[str, ...]
    types: tuple[frozenset[type], ...]
    required: int
    # The last parameter is a list, whose items may also be given one by one.
    gathers: bool
    implementation: Implementation


BUILTINS: dict[str, list[Signature]] = {}


def builtin(*declarations: str) -> Callable[[F], F]:
    """Registers a function as `name(parameter: type|type, optional: type?, gathered: list...)`."""

    def register(implementation: F) -> F:
        for declaration in declarations:
            name, _, rest = declaration.removesuffix(")").partition("(")
            parameters = dict(part.split(": ") for part in rest.split(", ") if part)
            types = (
                frozenset().union(*(TYPES[t] for t in kind.rstrip("?.").split("|"))) for kind in parameters.values()
            )
            required = len(parameters) - rest.count("?")
            text = f"{name}({', '.join(parameters)})"
            signature = Signature(text, tuple(parameters), tuple(types), required, "..." in rest, implementation)
            BUILTINS.setdefault(name, []).append(signature)
        return implementation

    return register


def resolve(name: str, count: int, keywords: tuple[str, ...]) -> Implementation:
    """The function to call with these arguments in their written order."""
    for signature in BUILTINS[name]:
        call = by_keyword(signature, keywords) if keywords else by_position(signature, count)
        if call:
            return call
    wanted = " or ".join(signature.text for signature in BUILTINS[name])
    found = f"the arguments {', '.join(keywords)}" if keywords else f"{count} argument{'s' * (count != 1)}"
    raise ExpressionError(f"expected {wanted}, but found {found}")


def by_position(signature: Signature, count: int) -> Implementation | None:
    if not signature.names:
        return None if count else signature.implementation
    call, last = checked(signature), len(signature.names) - 1
    if signature.gathers and count > last + 1:
        return lambda *values: call(*values[:last], list(values[last:]))
    return call if signature.required <= count <= last + 1 else None


def by_keyword(signature: Signature, keywords: tuple[str, ...]) -> Implementation | None:
    names = signature.names[: len(keywords)]
    if len(keywords) < signature.required or sorted(keywords) != sorted(names):
        return None
    call, order = checked(signature), [keywords.index(name) for name in names]
    return lambda *values: call(*[values[position] for position in order])


def checked(signature: Signature) -> Implementation:
    types, implementation = signature.types, signature.implementation
    may_be_null = signature.text.startswith(LOOK_UPS)

    def call(*values: Value) -> Value:
        for position, value in enumerate(values):
            if type(value) not in types[position]:
                return converted(values, position)
        try:
            result = implementation(*values)
        except Overflow:
            raise too_large() from None
        except (ArithmeticError, ValueError):  # outside the function's domain, or outside the calendar
            result = None
        if result is None and not may_be_null and None not in values and [] not in values:
            fault(f"{signature.text} has no result for its arguments")
        return result

    def converted(values: tuple[Value, ...], position: int) -> Value:
        """A value may stand for a list of one, and a list of one for its item."""
        value = values[position]
        if list in types[position] and value is not None:
            value = [value]
        elif type(value) is list and len(value) == 1 and type(value[0]) in types[position]:
            value = value[0]
        else:
            return None if value is None else fault(f"{signature.text} is given a {type_name(value)}")
        return call(*values[:position], value, *values[position + 1 :])

    return call
