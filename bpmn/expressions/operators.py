"""JUEL's operators. They coerce their operands, and raise where FEEL would answer null."""

from collections.abc import Callable
from decimal import Decimal, DecimalException

from bpmn.feel import DECIMAL128, ExpressionError, Value, to_text, type_name
from bpmn.feel.arithmetic import ARITHMETIC, Operation
from bpmn.feel.comparison import COMPARISONS, equal
from bpmn.feel.library.numbers import NUMBER
from bpmn.feel.text import describe
from bpmn.feel.values import NUMBERS, Number


def to_boolean(value: Value) -> bool:
    if type(value) is bool:
        return value
    if value is None or type(value) is str:
        return to_text(value).lower() == "true"
    raise ExpressionError(f"expected true or false, but found {describe(value)}")


def to_number(value: Value) -> Number:
    if type(value) is int or type(value) is Decimal:
        return value
    if value is None or value == "":
        return 0
    if type(value) is str and len(value) <= DECIMAL128.prec * 2 and NUMBER.fullmatch(value):
        try:
            return DECIMAL128.create_decimal(value)
        except DecimalException:
            pass
    raise ExpressionError(f"expected a number, but found {describe(value)}")


def to_string(value: Value) -> str:
    """As Java spells it: a decimal keeps its trailing zeros."""
    return str(value) if type(value) is Decimal and "E" not in str(value) else to_text(value)


def is_empty(value: Value) -> bool:
    return value is None or (type(value) in (str, list, dict) and not value)


def remainder(a: Number, b: Number) -> Decimal | None:
    try:
        return DECIMAL128.remainder(a, b)
    except DecimalException:
        return None


def arithmetic(symbol: str, calculate: Operation) -> Operation:
    def run(a: Value, b: Value) -> Value:
        result = 0 if a is None and b is None else calculate(to_number(a), to_number(b))
        if result is None:
            raise ExpressionError(f"{to_number(a)} {symbol} {to_number(b)} has no result")
        return result

    return run


def is_equal(a: Value, b: Value) -> bool:
    if a is None or b is None:
        return a is b
    if type(a) is not type(b):
        kinds = {type(a), type(b)}
        if kinds & NUMBERS:
            return to_number(a) == to_number(b)
        if bool in kinds:
            return to_boolean(a) is to_boolean(b)
        if str in kinds:
            return to_string(a) == to_string(b)
    return equal(a, b) is True


def ordering(symbol: str) -> Callable[[Value, Value], bool]:
    compare = COMPARISONS[symbol]

    def run(a: Value, b: Value) -> bool:
        if a is None or b is None:
            return a is b and "=" in symbol
        if type(a) in NUMBERS or type(b) in NUMBERS:
            a, b = to_number(a), to_number(b)
        elif type(a) is str or type(b) is str:
            a, b = to_string(a), to_string(b)
        elif type(a) is bool and type(b) is bool:
            a, b = int(a), int(b)
        answer = compare(a, b)
        if answer is None:
            raise ExpressionError(f"cannot compare {describe(a)} with {describe(b)}")
        return answer

    return run


def element(base: Value, key: Value) -> Value:
    """`base.key` and `base[key]`."""
    if base is None or key is None:
        return None
    if type(base) is dict:
        return base.get(to_string(key))
    if type(base) is list:
        position = to_number(key)
        return base[int(position)] if 0 <= position < len(base) else None
    raise ExpressionError(f"a {type_name(base)} has no property {to_string(key)[:50]}")


BINARY: dict[str, Operation] = {
    **{symbol: arithmetic(symbol, ARITHMETIC[symbol]) for symbol in "+-*/"},
    **{symbol: ordering(symbol) for symbol in ("<", "<=", ">", ">=")},
    "%": arithmetic("%", remainder),
    "==": is_equal,
    "!=": lambda a, b: not is_equal(a, b),
}
UNARY: dict[str, Callable[[Value], Value]] = {
    "!": lambda value: not to_boolean(value),
    "-": lambda value: BINARY["-"](0, value),
    "empty": is_empty,
}
