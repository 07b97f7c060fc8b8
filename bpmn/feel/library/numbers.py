"""Functions of numbers, and of lists of them."""

import decimal
import random
import re
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from functools import partial, reduce
from hashlib import blake2b

from bpmn.feel.arithmetic import ARITHMETIC, POWER_OPERATIONS
from bpmn.feel.library.signatures import builtin
from bpmn.feel.limits import spend, spend_on_text
from bpmn.feel.values import DECIMAL128, NUMBERS, Number, Value, YearsMonths, whole

NUMBER = re.compile(r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
ROUNDINGS = {
    "decimal": decimal.ROUND_HALF_EVEN,
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
    "round up": decimal.ROUND_UP,
    "round down": decimal.ROUND_DOWN,
    "round half up": decimal.ROUND_HALF_UP,
    "round half down": decimal.ROUND_HALF_DOWN,
}
SCALE_MIN, SCALE_MAX = -6111, 6176


def rounded(rounding: str, n: Number, scale: Number = 0) -> Number | None:
    if not SCALE_MIN <= scale <= SCALE_MAX:
        return None
    number = Decimal(n)
    if number.adjusted() + int(scale) >= DECIMAL128.prec:  # it has no digits beyond that scale
        return n
    return DECIMAL128.plus(number.quantize(DECIMAL128.scaleb(1, -int(scale)), rounding, DECIMAL128))


for name, mode_of_rounding in ROUNDINGS.items():
    builtin(f"{name}(n: number, scale: number?)")(partial(rounded, mode_of_rounding))


@builtin("decimal(n: number, scale: number, mode: string)")
def rounded_by(n: Number, scale: Number, mode: str) -> Number | None:
    """The modes have Java's names, such as HALF_UP."""
    rounding = f"ROUND_{mode[:20].upper()}"
    return rounded(rounding, n, scale) if rounding in ROUNDINGS.values() else None


builtin("random number()")(lambda: Decimal(repr(random.random())))


@builtin("sampling weight(key: string, share: number)")
def sampling_weight(key: str, share: Number) -> Value:
    """For that share of all keys, how many each stands for; null for the others. A key's lot never changes."""
    spend_on_text(len(key))
    lot = int.from_bytes(blake2b(key.encode(errors="replace"), digest_size=6, person=b"sampling").digest())
    return ARITHMETIC["/"](1, min(share, 1)) if lot < float(min(max(share, 0), 1)) * 2**48 else None


@builtin("number(from: string, grouping separator: string|null?, decimal separator: string|null?)")
def number(text: str, grouping: str | None = None, point: str | None = None) -> Decimal | None:
    if grouping not in (None, " ", ",", ".") or point not in (None, ",", ".") or (grouping and grouping == point):
        return None
    spend_on_text(len(text))
    text = (text.replace(grouping, "") if grouping else text).replace(point or ".", ".")
    return DECIMAL128.create_decimal(text) if NUMBER.fullmatch(text) else None


@builtin("abs(n: number|duration|months)")
def absolute(n: Number | timedelta | YearsMonths) -> Value:
    if isinstance(n, YearsMonths):
        return YearsMonths(abs(n.months))
    return n.copy_abs() if isinstance(n, Decimal) else abs(n)


@builtin("modulo(dividend: number, divisor: number)")
def modulo(dividend: Number, divisor: Number) -> Number:
    if type(dividend) is int and type(divisor) is int:
        return dividend % divisor
    rest = DECIMAL128.remainder(dividend, divisor)
    return DECIMAL128.add(rest, divisor) if rest and (rest < 0) != (divisor < 0) else rest


@builtin("sqrt(number: number)")
def sqrt(n: Number) -> Decimal:
    spend(POWER_OPERATIONS // 10)
    return DECIMAL128.sqrt(n)


@builtin("log(number: number)")
def log(n: Number) -> Decimal | None:
    spend(POWER_OPERATIONS)
    return DECIMAL128.ln(n) if n > 0 else None


@builtin("exp(number: number)")
def exp(n: Number) -> Decimal:
    spend(POWER_OPERATIONS)
    return DECIMAL128.exp(n)


@builtin("odd(number: number)")
def odd(n: Number) -> bool:
    return (whole(n) or 0) % 2 == 1


@builtin("even(number: number)")
def even(n: Number) -> bool:
    return n == Decimal(n).to_integral_value() and not odd(n)


def all_numbers(items: list[Value]) -> bool:
    spend(len(items))
    return NUMBERS.issuperset(map(type, items))


@builtin("sum(list: list...)")
def total(items: list[Value]) -> Value:
    return reduce(DECIMAL128.add, items) if items and all_numbers(items) else None


@builtin("product(list: list...)")
def product(items: list[Value]) -> Value:
    return reduce(DECIMAL128.multiply, items) if items and all_numbers(items) else None


@builtin("mean(list: list...)")
def mean(items: list[Value]) -> Value:
    return ARITHMETIC["/"](total(items), len(items))


@builtin("median(list: list...)")
def median(items: list[Value]) -> Value:
    if not (items and all_numbers(items)):
        return None
    ordered, middle = sorted(items), len(items) // 2
    return ordered[middle] if len(items) % 2 else mean(ordered[middle - 1 : middle + 1])


@builtin("stddev(list: list...)")
def stddev(items: list[Value]) -> Decimal | None:
    centre = mean(items)
    if centre is None or len(items) < 2:
        return None
    distances = [DECIMAL128.subtract(item, centre) for item in items]
    return sqrt(DECIMAL128.divide(total([DECIMAL128.multiply(d, d) for d in distances]), len(items) - 1))


@builtin("mode(list: list...)")
def mode(items: list[Value]) -> list[Value] | None:
    if not all_numbers(items):
        return None
    counts = Counter(items)
    most = max(counts.values(), default=0)
    return sorted(item for item, times in counts.items() if times == most)
