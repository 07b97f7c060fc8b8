"""The code for each kind of node, given the code for its parts."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter

from bpmn.feel.comparison import COMPARISONS, ORDERINGS
from bpmn.feel.expression import Code, Frame
from bpmn.feel.limits import fault, meter, spend
from bpmn.feel.members import MISFIT, coerced, conforms, member
from bpmn.feel.syntax import Lambda
from bpmn.feel.values import NUMBERS, Function, Number, Value, Variables, type_name

NUMBER_COMPARISONS = ORDERINGS | {"=": operator.eq, "!=": operator.ne}


def outer_variable(name: str) -> Code:
    return lambda frame: frame[0].get(name)


def local_variable(slot: int) -> Code:
    return itemgetter(slot)


def item_field(slot: int, name: str, otherwise: Code) -> Code:
    def run(frame: Frame) -> Value:
        item = frame[slot]
        return item[name] if type(item) is dict and name in item else otherwise(frame)

    return run


def let(slot: int, value: Code, body: Code) -> Code:
    def run(frame: Frame) -> Value:
        frame[slot] = value(frame)
        return body(frame)

    return run


def path(base: Code, name: str) -> Code:
    def run(frame: Frame) -> Value:
        value = base(frame)
        return value.get(name) if type(value) is dict else member(value, name)

    return run


def unary(operation: Callable[[Value], Value], operand: Code) -> Code:
    return lambda frame: operation(operand(frame))


def binary(operation: Callable[[Value, Value], Value], left: Code, right: Code) -> Code:
    return lambda frame: operation(left(frame), right(frame))


def compare_with_number(symbol: str, left: Code, number: Number) -> Code:
    """The commonest condition of all, with one call fewer than `binary` would make."""
    holds, compare = NUMBER_COMPARISONS[symbol], COMPARISONS[symbol]

    def run(frame: Frame) -> Value:
        value = left(frame)
        return holds(value, number) if type(value) in NUMBERS else compare(value, number)

    return run


def compare_variable_with_number(symbol: str, name: str, number: Number) -> Code:
    """And one fewer again, for a variable from outside the expression."""
    holds, compare = NUMBER_COMPARISONS[symbol], COMPARISONS[symbol]

    def run(frame: Frame) -> Value:
        value = frame[0].get(name)
        return holds(value, number) if type(value) in NUMBERS else compare(value, number)

    return run


def logic(operands: Sequence[Code], decisive: bool) -> Code:
    """`or` is settled by a true operand and `and` by a false one. Short of that, any non-boolean makes it null."""
    neutral = not decisive

    def run(frame: Frame) -> Value:
        result: bool | None = neutral
        for operand in operands:
            value = operand(frame)
            if value is decisive:
                return decisive
            if value is not neutral:
                result = None
        return result

    return run


def conditional(condition: Code, then: Code, otherwise: Code) -> Code:
    def run(frame: Frame) -> Value:
        answer = condition(frame)
        if answer is True:
            return then(frame)
        if answer is not False:
            fault(meter.fault or "the condition of an `if` is neither true nor false")
        return otherwise(frame)

    return run


def context(entries: Sequence[tuple[str, int, Code]]) -> Code:
    def run(frame: Frame) -> Variables:
        result = {}
        for key, slot, code in entries:
            result[key] = frame[slot] = code(frame)
        return result

    return run


def function(node: Lambda, slots: Sequence[int], own_slot: int | None, body: Code, cost: int) -> Code:
    def define(frame: Frame) -> Function:
        def call(arguments: Sequence[Value]) -> Value:
            spend(cost + len(captured))
            inner = captured.copy()
            for slot, wanted, argument in zip(slots, node.types, arguments, strict=True):
                inner[slot] = coerced(argument, partial(conforms, wanted=wanted))
                if inner[slot] is MISFIT:
                    return fault(f"a function that takes a {wanted.name} is given a {type_name(argument)}")
            return body(inner)

        spend(len(frame))
        captured, defined = frame.copy(), Function(node.parameters, call)
        if own_slot:
            captured[own_slot] = defined
        return defined

    return define


def invoke(callee: Code, arguments: Sequence[Code], keywords: tuple[str, ...]) -> Code:
    def run(frame: Frame) -> Value:
        target = callee(frame)
        if type(target) is not Function:
            return fault(f"it calls a {type_name(target)}, which is not a function")
        values = [argument(frame) for argument in arguments]
        return call_with(target, values, keywords)

    return run


def call_with(target: Function, values: Sequence[Value], keywords: Sequence[str]) -> Value:
    """A parameter that no keyword names is null."""
    if not keywords and 0 <= len(target.parameters) - len(values) <= target.optional:
        return target.call(values)
    if keywords and set(keywords) <= set(target.parameters):
        return target.call([*map(dict(zip(keywords, values, strict=True)).get, target.parameters)])
    given = ", ".join(keywords) or f"{len(values)} arguments"
    return fault(f"a function of ({', '.join(target.parameters)}) is given {given}")


def builtin(call: Callable[..., Value], arguments: Sequence[Code]) -> Code:
    if len(arguments) == 1:
        return unary(call, *arguments)
    if len(arguments) == 2:
        return binary(call, *arguments)
    return lambda frame: call(*[argument(frame) for argument in arguments])
