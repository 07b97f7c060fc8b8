"""The code for each kind of node, given the code for its parts."""

import operator
from collections.abc import Callable, Sequence
from operator import itemgetter

from bpmn.feel.comparison import COMPARISONS, ORDERINGS
from bpmn.feel.expression import Code, Frame
from bpmn.feel.limits import spend
from bpmn.feel.members import conforms, member
from bpmn.feel.syntax import Lambda
from bpmn.feel.values import NUMBERS, Function, Number, Value, Variables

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
    return lambda frame: then(frame) if condition(frame) is True else otherwise(frame)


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
                if not conforms(argument, wanted):
                    return None
                inner[slot] = argument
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
            return None
        values = [argument(frame) for argument in arguments]
        if not keywords:
            return target.call(values) if len(values) == len(target.parameters) else None
        named = dict(zip(keywords, values, strict=True))
        return target.call([*map(named.get, target.parameters)]) if named.keys() <= set(target.parameters) else None

    return run


def builtin(call: Callable[..., Value], arguments: Sequence[Code]) -> Code:
    if len(arguments) == 1:
        return unary(call, *arguments)
    if len(arguments) == 2:
        return binary(call, *arguments)
    return lambda frame: call(*[argument(frame) for argument in arguments])
