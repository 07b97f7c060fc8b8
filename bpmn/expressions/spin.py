"""Camunda Spin's JSON calls. A JSON node is simply the value that it stands for."""

import re

from bpmn.errors import Rejection
from bpmn.expressions.operators import to_string
from bpmn.feel import ExpressionError, Value, from_json
from bpmn.feel.limits import spend

STEP = re.compile(r"\.([\w-]+)|\[(\d{1,9})\]|\['([^']*)'\]")


def parsed(value: Value) -> Value:
    """`S(value)` and `JSON(value)`."""
    if type(value) is not str:
        return value
    spend(len(value))
    try:
        return from_json(value)
    except Rejection as error:
        raise ExpressionError(f"Spin reads only JSON here, and {error}") from None


def has_prop(node: Value, name: Value) -> bool:
    return type(entries := parsed(node)) is dict and to_string(name) in entries


def prop(node: Value, name: Value) -> Value:
    if not has_prop(node := parsed(node), name):
        raise ValueError(f"there is no property {to_string(name)[:50]}")
    return node[to_string(name)]


def json_path(node: Value, path: Value) -> Value:
    steps = to_string(path).removeprefix("$")
    spend(len(steps))
    if STEP.sub("", steps):
        raise ValueError("only paths such as $.orders[0].id are supported; use FEEL for a filter")
    node = parsed(node)
    for name, index, quoted in STEP.findall(steps):
        if index and not (type(node) is list and int(index) < len(node)):
            raise ValueError(f"there is no item {index}")
        node = node[int(index)] if index else prop(node, name or quoted)
    return node
