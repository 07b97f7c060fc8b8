"""Values on their way in from handlers and APIs, and out as plain JSON."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal, DecimalException
from typing import Any

import msgspec

from bpmn.errors import Rejection, TooLarge
from bpmn.feel.limits import NESTING_MAX
from bpmn.feel.temporal import iso_text
from bpmn.feel.text import to_text
from bpmn.feel.values import DECIMAL128, Range, Value, YearsMonths

READY = frozenset({type(None), bool, bytes, date, time, datetime, timedelta, YearsMonths, Range})
JSON_SCALARS = frozenset({type(None), bool, int, float, str})
# Long whole numbers are usually identifiers, so they are not rounded to 34 digits.
EXACT_INT_MAX = 10**100

encode_json = msgspec.json.Encoder(decimal_format="number").encode
decode_json = msgspec.json.Decoder(float_hook=Decimal).decode


def from_python(obj: object) -> Value:
    """A checked copy of what Python code made. A float enters through its repr; NaN and infinity become null."""
    return admit(obj, 1)


def admit(obj: Any, depth: int) -> Value:
    kind = type(obj)
    if kind is str:
        return obj if obj.isascii() else admit_text(obj)
    if kind is int:
        return obj if -EXACT_INT_MAX < obj < EXACT_INT_MAX else admit_number(obj)
    if kind in READY:
        return obj
    if kind is Decimal:
        return admit_number(obj) if obj.is_finite() else None
    if isinstance(obj, float):
        number = Decimal(float.__repr__(obj))
        return number if number.is_finite() else None
    if isinstance(obj, dict | list | tuple | Mapping):
        if depth > NESTING_MAX:
            raise nested_too_deep()
        if isinstance(obj, list | tuple):
            return [admit(item, depth + 1) for item in obj]
        return {admit_text(key): admit(item, depth + 1) for key, item in obj.items()}
    return admit(builtin_form(obj), depth)


def builtin_form(obj: Any) -> object:
    """The plain equivalent of a subclass, such as an enum, or of a numpy value."""
    if type(obj).__module__ == "numpy" and hasattr(obj, "dtype"):
        if obj.ndim:
            return list(obj)
        if obj.dtype.kind == "f":  # a float32's own text is shorter than that of the float64 it widens to
            return Decimal(str(obj))
        return obj.astype(f"{obj.dtype.kind}8[us]").item() if obj.dtype.kind in "Mm" else obj.item()
    if isinstance(obj, str):
        return str.__str__(obj)
    if isinstance(obj, int):
        return int(obj)
    if isinstance(obj, datetime):
        return datetime.combine(obj.date(), obj.timetz())
    raise Rejection(
        f"a value must be a number, text, boolean, date, time, duration, list, dict or None; found {type(obj).__name__}"
    )


def admit_text(text: object) -> str:
    if not isinstance(text, str):
        raise Rejection(f"the keys of a dict must be text; found {type(text).__name__}")
    try:
        return text if type(text) is str and text.isascii() else text.encode().decode()
    except UnicodeEncodeError:
        raise Rejection("a text is not valid Unicode: it holds half of a surrogate pair") from None


def admit_number(number: int | Decimal) -> Decimal:
    try:
        rounded = DECIMAL128.create_decimal(number)
    except DecimalException:
        raise out_of_range() from None
    if number and not rounded:
        raise out_of_range()
    return rounded


def from_json(text: str | bytes) -> Value:
    """Numbers with a fraction become exact decimals. Text stays text, even where it looks like a date."""
    try:
        return from_python(decode_json(text.removeprefix(BOM_UTF8) if type(text) is bytes else text))
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise Rejection(f"this is not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except DecimalException:
        raise out_of_range() from None
    except RecursionError:
        raise nested_too_deep() from None


def to_json(value: Value) -> str:
    """Plain JSON for users: exact numbers, and ISO 8601 text for dates, times and durations."""
    return encode_json(json_form(value)).decode()


def json_form(value: Value) -> object:
    kind = type(value)
    if kind in JSON_SCALARS:
        return value
    if kind is dict:
        return {key: json_form(item) for key, item in value.items()}
    if kind is list or kind is tuple:
        return [json_form(item) for item in value]
    if kind is Decimal:
        return msgspec.Raw(format(value, "f")) if abs(value.adjusted()) < DECIMAL128.prec else value
    return iso_text(value) if kind is datetime else to_text(value)


def nested_too_deep() -> TooLarge:
    return TooLarge(f"a value is nested more than {NESTING_MAX} deep; flatten it")


def out_of_range() -> Rejection:
    return Rejection("a number is outside the range of decimal128, 1e-6176 to 9.99e6144; send it as text")
