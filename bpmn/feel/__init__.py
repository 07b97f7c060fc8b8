"""FEEL, and the values that every part of the product shares.

Text goes through `parser` to a `syntax` tree, and through `compiler` to an `Expression` made of closures.
"""

from bpmn.feel.codec import dumps, loads
from bpmn.feel.compiler import compile_expression, compile_tree
from bpmn.feel.exchange import from_json, from_python, to_json
from bpmn.feel.expression import Expression
from bpmn.feel.limits import ExpressionError
from bpmn.feel.parser import parse
from bpmn.feel.syntax import Call, Literal, Name, Node, Path, rewrite, walk
from bpmn.feel.temporal import parse_date_time, parse_duration
from bpmn.feel.text import to_text
from bpmn.feel.values import DECIMAL128, NOW, Function, Range, Scope, Value, Variables, YearsMonths, type_name

__all__ = [
    "DECIMAL128",
    "NOW",
    "Call",
    "Expression",
    "ExpressionError",
    "Function",
    "Literal",
    "Name",
    "Node",
    "Path",
    "Range",
    "Scope",
    "Value",
    "Variables",
    "YearsMonths",
    "compile_expression",
    "compile_tree",
    "dumps",
    "from_json",
    "from_python",
    "loads",
    "parse",
    "parse_date_time",
    "parse_duration",
    "rewrite",
    "to_json",
    "to_text",
    "type_name",
    "walk",
]
