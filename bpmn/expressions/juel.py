"""JUEL, the `${...}` of Camunda 7, Activiti and Flowable, parsed straight into closures."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bpmn.expressions import decision_results, execution, spin
from bpmn.expressions.methods import GETTER, JavaCall, find_method, is_known
from bpmn.expressions.operators import BINARY, UNARY, element, to_boolean, to_string
from bpmn.feel import NOW, Expression, ExpressionError, Value
from bpmn.feel.closures import binary, builtin, conditional, logic, outer_variable, unary
from bpmn.feel.expression import Code, Frame
from bpmn.feel.library.moments import now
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
FUNCTION = re.compile(r"(\w+):(\w+)\(")
LITERAL_ARGUMENT = re.compile(rf"(?:{STRING.pattern})\s*[,)]", re.DOTALL)
# Only running it could tell a bean from a variable, so the usual names of beans decide.
BEAN = re.compile(r"\w+(Service|Bean|Delegate|Helper|Repository|Resolver|Utils?)")


def constant(value: Value) -> Code:
    return lambda _: value


def variable(name: str) -> Code:
    def run(frame: Frame) -> Value:
        value = frame[0].get(name)
        if value is None and name not in frame[0]:
            raise ExpressionError(f"the variable {name} is not defined; set it before this step")
        return value

    return run


class Call(NamedTuple):
    """Of a function, or of a method on a name."""

    name: str
    arguments: list[Code]
    start: int
    end: int


class Parser(Cursor):
    blank = re.compile(r"\s*")
    infix, prefix, spellings = INFIX, PREFIX, WORDS
    truth = staticmethod(to_boolean)

    def __init__(self, text: str, may_write: bool = False, in_task: bool = False) -> None:
        super().__init__(text)
        self.may_write, self.in_task = may_write, in_task
        self.calls: list[Call] = []
        self.java: list[Call] = []
        self.writes: list[str | None] = []
        """The names that it sets; None for one that is computed."""
        self.reads_any = False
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
        if self.java:
            raise self.java_call(min(self.java, key=lambda call: call.start))
        return [*parts, self.text[start:]]

    def java_call(self, call: Call) -> JavaCall:
        around = self.text[: call.start].strip(), self.text[call.end :].strip()
        if around[0] not in OPENINGS or around[1] != "}" or any(other is not call for other in self.java):
            return JavaCall(call.name)
        reads = [read for read in self.reads if read[0][0] != call.name.partition(".")[0]]
        return JavaCall(call.name, Expression(self.text, lambda frame: [each(frame) for each in call.arguments], reads))

    def foreign(self, name: str, start: int, arguments: Sequence[Code] = ()) -> Code:
        """Parsing goes on, so that a slip later in the text is still found."""
        self.java.append(Call(name, list(arguments), start, self.position))
        return constant(None)

    def expression(self) -> Code:
        self.descend()
        code = self.operation(0)
        if self.take("?"):
            then = self.expression()
            self.expect(":")
            code = conditional(unary(self.truth, code), then, self.expression())
        self.depth -= 1
        return code

    def operation(self, above: int) -> Code:
        code = self.operand()
        while (infix := self.look(self.infix)) and PRECEDENCE[symbol := self.spellings.get(infix[0], infix[0])] > above:
            self.move_to(infix.end())
            code = self.operated(symbol, code, self.operation(PRECEDENCE[symbol]))
        return code

    def operated(self, symbol: str, left: Code, right: Code) -> Code:
        if symbol in BINARY:
            return binary(BINARY[symbol], left, right)
        return logic([unary(to_boolean, left), unary(to_boolean, right)], decisive=symbol == "||")

    def negated(self, symbol: str, code: Code) -> Code:
        return unary(UNARY[symbol], code)

    def operand(self) -> Code:
        if prefix := self.read(self.prefix):
            self.descend()
            code = self.negated(self.spellings.get(prefix[0], prefix[0]), self.operand())
            self.depth -= 1
            return code
        start, root = self.position, self.look(NAME)
        code = self.primary()
        path = root[0] if root else "expression"
        while True:
            if self.take("["):
                code = binary(element, code, self.expression())
                self.expect("]")
            elif not self.take("."):
                return code
            elif (name := self.name()) and self.take("("):
                code = self.method(code, path, name, start)
                path += f".{name}"
            else:
                code = self.property(code, path, name)
                path += f".{name}"

    def property(self, base: Code, path: str, name: str) -> Code:
        getter = f"get{name[0].upper()}{name[1:]}"
        if path.partition(".")[0] == decision_results.NAME and (getter, 0) in decision_results.METHODS:
            return builtin(find_method(getter, 0), [base])
        return binary(element, base, constant(name))

    def method(self, receiver: Code, path: str, name: str, start: int) -> Code:
        arguments = self.arguments()
        call = Call(f"{path}.{name}", arguments, start, self.position)
        self.calls.append(call)
        if BEAN.fullmatch(path) or not is_known(name, len(arguments)):
            self.java.append(call)
        return builtin(find_method(name, len(arguments)), [receiver, *arguments])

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
        start = self.position
        # In `a ? b:c(d)` the colon is the conditional's, but no variable is followed by a function that we lack.
        if (function := self.look(FUNCTION)) and function[2] not in (*CLOCK_READERS, "S", "JSON"):
            self.move_to(function.end())
            return self.prefixed(function[1], function[2], start)
        name = self.name()
        if name in CONSTANTS:
            return constant(CONSTANTS[name])
        if name == "execution" or (name == "task" and self.in_task):
            return self.member_of(name, start)
        if self.take("("):
            return self.function(name, start)
        self.reads.append(((name,), name not in self.checked))
        return variable(name)

    def function(self, name: str, start: int) -> Code:
        arguments = self.arguments()
        if name in CLOCK_READERS and not arguments:
            return unary(now, outer_variable(NOW))
        if name in ("S", "JSON") and len(arguments) == 1:
            return unary(spin.parsed, arguments[0])
        return self.foreign(name, start, arguments)

    def prefixed(self, prefix: str, name: str, start: int) -> Code:
        if prefix not in ("variables", "vars", "var"):
            return self.foreign(f"{prefix}.{name}", start, self.arguments())
        subject = self.string() or self.name()
        self.reads.append(((subject,), False))
        self.take(",")
        arguments = [outer_variable(subject), *self.arguments()]
        known = execution.VARIABLE_FUNCTIONS.get((name, len(arguments) - 1))
        return builtin(known, arguments) if known else self.foreign(f"{prefix}.{name}", start, arguments)

    def member_of(self, subject: str, start: int) -> Code:
        if not self.take("."):
            # A worker has the job, which stands for both.
            return constant(None) if self.at(",") or self.at(")") else self.foreign(subject, start)
        name = self.name()
        is_call = self.take("(")
        quoted = self.look(LITERAL_ARGUMENT) if is_call else None
        named = ESCAPE.sub(r"\1", quoted[1] or quoted[2] or "") if quoted else None
        arguments = self.arguments() if is_call else []
        if (getter := GETTER.fullmatch(name)) and not arguments:
            name, is_call = getter[1].lower() + getter[2], False
        if not is_call and name in execution.FACTS[subject]:
            return execution.fact(execution.FACTS[subject][name])
        if not is_call and name == "variables":
            self.reads_any = True
            return execution.all_variables
        if not is_call and (subject, name) == ("task", "execution"):
            return self.member_of(name, start)
        code = self.reader(name, named, arguments) or self.writer(subject, name, named, arguments)
        return code or self.foreign(f"{subject}.{name}", start, arguments)

    def reader(self, method: str, name: str | None, arguments: list[Code]) -> Code | None:
        if method not in execution.READERS or len(arguments) != 1:
            return None
        if name is None:
            self.reads_any = True
        else:
            self.checked.add(name)
            self.reads.append(((name,), False))
        read = execution.READERS[method]
        return lambda frame: read(frame[0], to_string(arguments[0](frame)))

    def writer(self, subject: str, method: str, name: str | None, arguments: list[Code]) -> Code | None:
        if subject == "task" and method in execution.TASK_SETTERS and len(arguments) == 1:
            write, name = execution.task_setter(method), ""
        elif (method, len(arguments)) in execution.WRITERS:
            write = execution.WRITERS[method, len(arguments)]
        else:
            return None
        if not self.may_write:
            raise ExpressionError(f"{method}() can be called only in a service task, a script task or a listener")
        self.writes.append(name)
        return execution.writing(write, arguments)

    def string(self) -> str | None:
        match = self.read(STRING)
        return ESCAPE.sub(r"\1", match[1] or match[2] or "") if match else None

    def name(self) -> str:
        match = self.read(NAME)
        if match is None:
            raise self.wanted("a value")
        return match[0]
