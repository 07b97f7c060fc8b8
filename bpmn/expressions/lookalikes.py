"""The one-line JavaScript and Groovy of decision tables. Wherever those two would coerce a value, this fails."""

import re
from collections.abc import Callable

from bpmn.expressions.juel import Parser
from bpmn.expressions.operators import BINARY, element, to_string
from bpmn.feel import Expression, ExpressionError, Value
from bpmn.feel.arithmetic import ARITHMETIC, Operation
from bpmn.feel.closures import binary, logic, unary
from bpmn.feel.expression import Code
from bpmn.feel.limits import within_stack
from bpmn.feel.text import describe
from bpmn.feel.values import NUMBERS, TYPE_NAMES

# Those that do here what they do there.
METHODS = "contains endsWith equals equalsIgnoreCase includes indexOf isEmpty length size startsWith toLowerCase "
METHODS += "toUpperCase trim"
# An escape such as \n, and Groovy's "$name".
WORKED_OUT_TEXT = re.compile(r"""\\[^'"\\]|^".*\$[\w{]""", re.DOTALL)


@within_stack()
def compile_lookalike(text: str) -> Expression:
    parser = LookalikeParser(text.rstrip("; \n"))
    code = parser.expression()
    if parser.position < len(parser.text):
        raise parser.wanted("the end, as only one plain expression runs here")
    if parser.java:
        raise ExpressionError(f"{parser.java[0].name} does not run here; write it in FEEL")
    return Expression(text, code, parser.reads)


def unclear(symbol: str, *values: Value) -> ExpressionError:
    return ExpressionError(f"`{symbol}` is not run on {' and '.join(map(describe, values))}; write it in FEEL")


def is_truthy(value: Value) -> bool:
    """An empty list is true in JavaScript, and false in Groovy."""
    if type(value) in (list, dict):
        raise unclear("a condition", value)
    return bool(value)


def only(symbol: str, *kinds: type) -> Callable[[Value], Value]:
    def check(value: Value) -> Value:
        if type(value) not in kinds:
            raise unclear(symbol, value)
        return value

    return check


def strictly(symbol: str) -> Operation:
    def run(a: Value, b: Value) -> Value:
        kinds = {TYPE_NAMES[type(a)], TYPE_NAMES[type(b)]}
        if symbol == "+" and "string" in kinds and kinds <= {"string", "number", "boolean"}:
            return ARITHMETIC["+"](to_string(a), to_string(b))
        if symbol in ("==", "!="):
            is_clear = a is None or b is None or (len(kinds) == 1 and type(a) not in (list, dict))
        else:
            is_clear = kinds == {"number"} or (symbol[0] in "<>" and len(kinds) == 1 and a is not None)
        if not is_clear:
            raise unclear(symbol, a, b)
        return BINARY[symbol](a, b)

    return run


def member(base: Value, name: str) -> Value:
    if name == "length" and type(base) in (str, list):
        return len(base)
    return element(only(f".{name}", dict)(base), name)


class LookalikeParser(Parser):
    infix = re.compile(r"\|\||&&|[=!]==?|[<>]=?|[-+*/%]")
    prefix = re.compile(r"!|-(?!-)")
    spellings = {"===": "==", "!==": "!="}
    truth = staticmethod(is_truthy)

    def operated(self, symbol: str, left: Code, right: Code) -> Code:
        if symbol in BINARY:
            return binary(strictly(symbol), left, right)
        return logic([unary(only(symbol, bool), each) for each in (left, right)], decisive=symbol == "||")

    def negated(self, symbol: str, code: Code) -> Code:
        return super().negated(symbol, unary(is_truthy if symbol == "!" else only(symbol, *NUMBERS), code))

    def property(self, base: Code, path: str, name: str) -> Code:
        return lambda frame: member(base(frame), name)

    def method(self, receiver: Code, path: str, name: str, start: int) -> Code:
        if name not in METHODS.split():
            return self.foreign(f"{name}()", start, self.arguments())
        receiver = unary(only(f"{name}()", str, list, dict, bool, *NUMBERS), receiver)
        return super().method(receiver, path, "contains" if name == "includes" else name, start)

    def string(self) -> str | None:
        start, text = self.position, super().string()
        if WORKED_OUT_TEXT.search(self.text[start : self.position]):
            raise ExpressionError("a text with an escape or a $ in it does not run here; write it in FEEL")
        return text
