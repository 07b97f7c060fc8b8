"""Values on their way into the sandbox and back."""

from decimal import Decimal
from typing import Any

from bpmn.errors import Rejection
from bpmn.feel import ExpressionError, Range, Value, YearsMonths, from_python, to_text
from bpmn.feel.limits import NESTING_MAX

# Twice the default limit on variables. `[a, a]` is cheap for a script to build, yet twice the size of `a`.
SIZE_MAX = 8 * 1024 * 1024
ITEM_SIZE = 8


def inward(value: Value) -> Any:
    """Python will not multiply a Decimal by 1.5, so a decimal enters as a float wherever that loses no digit."""
    kind = type(value)
    if kind is dict:
        return {key: inward(item) for key, item in value.items()}
    if kind is list:
        return [inward(item) for item in value]
    if kind is Decimal:
        if value.as_tuple().exponent == 0:
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else value
    return to_text(value) if kind is YearsMonths or kind is Range else value


class Outward:
    """Takes what one script returns, up to a size."""

    def __init__(self) -> None:
        self.left = SIZE_MAX

    def take(self, returned: Any, before: Value = None) -> Value:
        try:
            return self._take(returned, before, 0)
        except Rejection as error:
            raise ExpressionError(str(error)) from None

    def _take(self, obj: Any, before: Value, depth: int, name: str = "") -> Value:
        """Any part that is still what it was `before` keeps its very value: its zeros, its time zone, its type."""
        self.left -= ITEM_SIZE + (len(obj) if isinstance(obj, str | bytes) else 0)
        if self.left < 0 or depth > NESTING_MAX:
            raise Rejection(f"a script may give back {SIZE_MAX >> 20} MB, nested {NESTING_MAX} deep, at most")
        if isinstance(obj, dict):
            known = before if type(before) is dict else {}
            keys = [self._take(key, None, depth + 1) for key in obj]
            pairs = zip((key if type(key) is str else to_text(key) for key in keys), obj.values(), strict=True)
            return {key: self._take(item, known.get(key), depth + 1, name or key) for key, item in pairs}
        if isinstance(obj, list | tuple):
            earlier = iter(before if type(before) is list else ())
            return [self._take(item, next(earlier, None), depth + 1, name) for item in obj]
        if type(before) not in (dict, list) and type(entered := inward(before)) is type(obj) and entered == obj:
            is_moved = getattr(obj, "tzinfo", None) and obj.utcoffset() != before.utcoffset()
            return obj if is_moved else before
        if isinstance(obj, float | Decimal) and not Decimal(obj).is_finite():
            what = f"`{name[:100]}`" if name else "the result"
            raise Rejection(f"{what} holds {obj}, which cannot be stored; use a finite number or None")
        return from_python(obj)
