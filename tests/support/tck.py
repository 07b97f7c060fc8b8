"""The values of the DMN Technology Compatibility Kit's cases."""

from decimal import Decimal

from bpmn.feel import to_text, type_name
from bpmn.feel.temporal import parse_temporal

# The kit writes many results with fewer digits than decimal128 gives.
TOLERANCE = Decimal("1e-8")


def scalar(kind, text):
    if kind in ("decimal", "double"):
        return Decimal(text)
    if kind == "boolean":
        return text == "true"
    if kind == "string":
        return text or ""
    value = parse_temporal(text)
    return NotImplemented if value is None else value  # beyond our calendar: nothing will agree with it


def agrees(found, expected):
    if type_name(found) != type_name(expected):
        return False
    if type(expected) is list:
        return len(found) == len(expected) and all(map(agrees, found, expected))
    if type(expected) is dict:
        return found.keys() == expected.keys() and all(agrees(found[key], expected[key]) for key in expected)
    if type(expected) is Decimal:
        return abs(found - expected) < TOLERANCE
    return to_text(found) == to_text(expected)
