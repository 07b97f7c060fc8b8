"""JUEL, the `${...}` of Camunda 7, Activiti and Flowable, parsed straight into closures."""

import re
from collections.abc import Sequence

from bpmn.expressions.methods import find_method
from bpmn.expressions.operators import BINARY, UNARY, element, to_boolean, to_string
from bpmn.feel import NOW, Expression, ExpressionError, Value
from bpmn.feel.closures import binary, builtin, conditional, logic, outer_variable, unary
from bpmn.feel.expression import Code, Frame
from bpmn.feel.library.moments import now
from bpmn.feel.limits import spend_on_text, spend_on_value, within_stack
from bpmn.feel.names import Route
from bpmn.feel.scanner import Cursor

OPENINGS = ("${", "#{")
OPENING = re.compile(r"\\?[$#]\{")
NAME = re.compile(r"(?!\d)[\w$]+")
STRING = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
ESCAPE = re.compile(r"""\\(['"\\])""")
WORDS = {"or": "||", "and": "&&", "not": "!", "div": "/", "mod": "%"}
WORDS |= {"eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
LEVELS = (("||",), ("&&",), ("==", "!="), ("<", ">", "<=", ">="), ("+", "-"), ("*", "/", "%"))
PRECEDENCE = {symbol: level for level, symbols in enumerate(LEVELS, 1) for symbol in symbols}
INFIX = re.compile(r"\|\||&&|[=!<>]=|[-+*/%<>]|(?:or|and|eq|ne|lt|gt|le|ge|div|mod)\b")
PREFIX = re.compile(r"[-!]|(?:not|empty)\b")
CONSTANTS = {"true": True, "false": False, "null": None}
CLOCK_READERS = ("now", "dateTime")


@within_stack()
def compile_juel(text: str) -> Expression:
    """One `${...}` alone gives its value; with text around it, or with none at all, the result is text."""
    if not OPENING.search(text):
        return Expression(text, constant(text), metered=False)
    parser = Parser(text)
    return Expression(text, combined(parser.template()), parser.reads)


@within_stack()
def compile_names(text: str) -> Expression:
    """`leads,${teams}` as one list. Each part between commas may give a name, names with commas, or a list."""
    parser = Parser(text)
    groups: list[list[str | Code]] = [[]]
    for part in parser.template():
        first, *others = part.split(",") if isinstance(part, str) else [part]
        groups[-1].append(first)
        groups += [[other] for other in others]
    codes = [combined(group) for group in groups]

    def run(frame: Frame) -> list[Value]:
        names: list[Value] = []
        for value in (code(frame) for code in codes):
            more = value.split(",") if type(value) is str else value if type(value) is list else [value]
            spend_on_value(more)
            names += more
        return names

    return Expression(text, run, parser.reads)


def combined(parts: Sequence[str | Code]) -> Code:
    codes = [part for part in parts if not isinstance(part, str)]
    if len(codes) == 1 and not any(part.strip() for part in parts if isinstance(part, str)):
        return codes[0]
    return joined([constant(part) if isinstance(part, str) else part for part in parts])


def constant(value: Value) -> Code:
    return lambda _: value


def joined(parts: Sequence[Code]) -> Code:
    def run(frame: Frame) -> str:
        texts = [to_string(part(frame)) for part in parts]
        spend_on_text(sum(map(len, texts)))
        return "".join(texts)

    return run


def variable(name: str) -> Code:
    def run(frame: Frame) -> Value:
        value = frame[0].get(name)
        if value is None and name not in frame[0]:
            raise ExpressionError(f"the variable {name} is not defined; set it before this step")
        return value

    return run


class Parser(Cursor):
    blank = re.compile(r"\s*")

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.reads: list[tuple[Route, bool]] = []
        self.checked: set[str] = set()

    def template(self) -> list[str | Code]:
        parts: list[str | Code] = []
        start = 0
        while opening := OPENING.search(self.text, start):
            parts.append(self.text[start : opening.start()])
            if opening[0].startswith("\\"):
                parts.append(opening[0][1:])
                start = opening.end()
            else:
                self.move_to(opening.end())
                parts.append(self.expression())
                start = self.position + 1
                self.expect("}")
        return [*parts, self.text[start:]]

    def expression(self) -> Code:
        self.descend()
        code = self.operation(0)
        if self.take("?"):
            then = self.expression()
            self.expect(":")
            code = conditional(unary(to_boolean, code), then, self.expression())
        self.depth -= 1
        return code

    def operation(self, above: int) -> Code:
        code = self.operand()
        while (infix := self.look(INFIX)) and PRECEDENCE[symbol := WORDS.get(infix[0], infix[0])] > above:
            self.move_to(infix.end())
            right = self.operation(PRECEDENCE[symbol])
            if symbol in BINARY:
                code = binary(BINARY[symbol], code, right)
            else:
                code = logic([unary(to_boolean, code), unary(to_boolean, right)], decisive=symbol == "||")
        return code

    def operand(self) -> Code:
        if prefix := self.read(PREFIX):
            self.descend()
            code = unary(UNARY[WORDS.get(prefix[0], prefix[0])], self.operand())
            self.depth -= 1
            return code
        code = self.primary()
        while True:
            if self.take("["):
                code = binary(element, code, self.expression())
                self.expect("]")
            elif not self.take("."):
                return code
            elif (name := self.name()) and self.take("("):
                arguments = self.arguments()
                code = builtin(find_method(name, len(arguments)), [code, *arguments])
            else:
                code = binary(element, code, constant(name))

    def arguments(self) -> list[Code]:
        arguments = [] if self.at(")") else [self.expression()]
        while self.take(","):
            arguments.append(self.expression())
        self.expect(")")
        return arguments

    def primary(self) -> Code:
        if (number := self.number()) is not None:
            return constant(number)
        if (text := self.string()) is not None:
            return constant(text)
        if self.take("("):
            code = self.expression()
            self.expect(")")
            return code
        name = self.name()
        if name in CONSTANTS:
            return constant(CONSTANTS[name])
        if name == "execution":
            return self.execution()
        if self.take("("):
            if name not in CLOCK_READERS:
                raise ExpressionError(f"there is no function {name}() in ${{...}}; use FEEL, or a worker")
            self.expect(")")
            return unary(now, outer_variable(NOW))
        self.reads.append(((name,), name not in self.checked))
        return variable(name)

    def execution(self) -> Code:
        self.expect(".")
        exists = self.take("hasVariable")
        if not (exists or self.take("getVariable")):
            raise self.wanted("getVariable or hasVariable, which are all that execution offers,")
        self.expect("(")
        name = self.string()
        if name is None:
            raise self.wanted("a variable's name in quotes")
        self.expect(")")
        self.checked.add(name)
        self.reads.append(((name,), False))
        return (lambda frame: name in frame[0]) if exists else outer_variable(name)

    def string(self) -> str | None:
        match = self.read(STRING)
        return ESCAPE.sub(r"\1", match[1] or match[2] or "") if match else None

    def name(self) -> str:
        match = self.read(NAME)
        if match is None:
            raise self.wanted("a value")
        return match[0]
