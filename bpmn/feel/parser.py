"""FEEL's grammar, by precedence climbing."""

import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import TypeVar

from bpmn.feel import syntax
from bpmn.feel.limits import within_stack
from bpmn.feel.scanner import CALLS_WITH_KEYWORDS, NAME_ENDERS, PART, QUOTED_NAME, WORD, WORD_PART, Scanner
from bpmn.feel.syntax import Literal, Node, Type
from bpmn.feel.temporal import parse_temporal
from bpmn.feel.values import DECIMAL128, TYPE_NAMES

T = TypeVar("T")

COMPARISON, NEGATION = 3, 8
PRECEDENCE = {"or": 1, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5, "**": 6, "instance": 7} | dict.fromkeys(
    ("=", "!=", "<", "<=", ">", ">=", "between", "in"), COMPARISON
)
COMPARATOR = re.compile(r"[<>!]=|[<>]|=(?!=)")
OPERATOR = re.compile(rf"{COMPARATOR.pattern}|\*\*|[-+*/]|(?:or|and|between|in|instance)(?!{PART})")
MEMBER_DOT = re.compile(r"\.(?!\.)")
# In `[1..5[` the last bracket closes a range; a filter's bracket has an expression after it.
FILTER_OPENING = re.compile(rf"\[(?!\s*(?:$|[,)\]}}]|\.\D|(?:{'|'.join(NAME_ENDERS)})\b))")
FUNCTION = re.compile(r"function\s*\(")
NEGATED_TESTS = re.compile(r"not\s*\(")
CONSTANTS = {"true": True, "false": False, "null": None}
TYPES = sorted({*TYPE_NAMES.values(), "Any", "Null"}, key=len, reverse=True)
TYPE = re.compile(rf"(?:{'|'.join(TYPES)})\b".replace(" ", r"\s+"))


@within_stack()
def parse(text: str, names: Iterable[str] = (), types: Mapping[str, Type] | None = None) -> Node:
    """`names` settles where a name ends if it holds a symbol or a keyword, as in `profit and loss`."""
    parser = Parser(text, names, types)
    return parser.whole(parser.expression())


@within_stack()
def parse_tests(
    text: str, names: Iterable[str] = (), types: Mapping[str, Type] | None = None
) -> tuple[tuple[Node, ...], bool]:
    """The unary tests in a cell of a decision table, and whether they stand inside `not(...)`."""
    parser = Parser(text, names, types)
    if parser.read(NEGATED_TESTS):
        tests = parser.separated(parser.expression, ")")
        if parser.position == len(text):
            return tests, True
        parser.move_to(0)
    return parser.whole(parser.several(parser.expression)), False


class Parser(Scanner):
    def __init__(self, text: str, names: Iterable[str], types: Mapping[str, Type] | None) -> None:
        super().__init__(text, names)
        self.types = types or {}

    def whole(self, parsed: T) -> T:
        if self.position < len(self.text):
            raise self.wanted("an operator or the end")
        return parsed

    def several(self, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.take(","):
            items.append(item())
        return tuple(items)

    def separated(self, item: Callable[[], T], closing: str) -> tuple[T, ...]:
        items = () if self.at(closing) else self.several(item)
        self.expect(closing)
        return items

    def expression(self, above: int = 0) -> Node:
        """An expression whose operators all bind more tightly than `above`."""
        self.descend()
        node = self.operand()
        while (operator := self.look(OPERATOR)) and PRECEDENCE[operator[0]] > above:
            self.move_to(operator.end())
            node = self.operation(node, operator[0])
        self.depth -= 1
        return node

    def operation(self, left: Node, operator: str) -> Node:
        precedence = PRECEDENCE[operator]
        match operator:
            case "and" | "or":
                operands = [left, self.expression(precedence)]
                while self.take(operator):
                    operands.append(self.expression(precedence))
                return syntax.Logic(operator, tuple(operands))
            case "between":
                low = self.expression(precedence)
                self.expect("and")
                return syntax.Between(left, low, self.expression(precedence))
            case "in":
                return syntax.In(left, self.tests())
            case "instance":
                self.expect("of")
                return syntax.InstanceOf(left, self.type())
        return syntax.Binary(operator, left, self.right_side(precedence))

    def right_side(self, above: int) -> Node:
        """Without this check `a => 5` would read as `a = (> 5)`, and quietly be null."""
        if self.look(COMPARATOR):
            raise self.wanted("a value (the comparisons are =, !=, <, <=, > and >=)")
        return self.expression(above)

    def tests(self) -> tuple[Node, ...]:
        if not self.take("("):
            return (self.expression(COMPARISON),)
        tests = self.several(self.expression)
        if len(tests) == 1 and self.take(".."):
            return (self.interval(tests[0], start_included=False),)
        self.expect(")")
        return (self.suffixes(tests[0]),) if len(tests) == 1 else tests

    def operand(self) -> Node:
        if self.take("-"):
            operand = self.expression(NEGATION)
            if type(operand) is Literal and type(operand.value) is int:
                return Literal(-operand.value)
            if type(operand) is Literal and type(operand.value) is Decimal:
                return Literal(DECIMAL128.minus(operand.value))
            return syntax.Negation(operand)
        if comparator := self.read(COMPARATOR):
            return syntax.UnaryTest(comparator[0], self.right_side(COMPARISON))
        return self.suffixes(self.primary())

    def suffixes(self, node: Node) -> Node:
        while True:
            if self.read(MEMBER_DOT):
                node = syntax.Path(node, self.name())
            elif self.read(FILTER_OPENING):
                node = syntax.Filter(node, self.expression())
                self.expect("]")
            elif self.take("("):
                node = self.call(node)
            else:
                return node

    def call(self, function: Node) -> Node:
        arguments = self.separated(self.argument, ")")
        keywords = tuple(keyword for keyword, _ in arguments if keyword)
        if 0 < len(keywords) < len(arguments):
            raise self.wanted("a name for each argument or for none, in the call that ends")
        return syntax.Call(function, tuple(value for _, value in arguments), keywords)

    def argument(self) -> tuple[str | None, Node]:
        if keyword := self.key():
            self.expect(":")
        return keyword, self.expression()

    def primary(self) -> Node:
        if (number := self.number()) is not None:
            return Literal(number)
        if self.at('"'):
            return Literal(self.string())
        if self.take("@"):
            return self.temporal()
        if self.take("("):
            inner = self.expression()
            if self.take(".."):
                return self.interval(inner, start_included=False)
            self.expect(")")
            return inner
        if self.take("["):
            return self.list_or_interval()
        if self.take("]"):
            start = self.expression()
            self.expect("..")
            return self.interval(start, start_included=False)
        if self.take("{"):
            entries = self.separated(self.entry, "}")
            return syntax.Context(tuple(key for key, _ in entries), tuple(value for _, value in entries))
        return self.worded()

    def worded(self) -> Node:
        word = self.look(WORD)
        if self.look(QUOTED_NAME) or (word and self.known_name(word[0])):
            return syntax.Name(self.name())
        if word is None or (word[0] in NAME_ENDERS and not self.look(CALLS_WITH_KEYWORDS)):
            raise self.wanted("a value")
        if word[0] in CONSTANTS:
            self.expect(word[0])
            return Literal(CONSTANTS[word[0]])
        if self.take("if"):
            return self.conditional()
        if word[0] in ("for", "some", "every"):
            return self.loop(word[0])
        if self.read(FUNCTION):
            parameters = self.separated(self.parameter, ")")
            return syntax.Lambda(tuple(p[0] for p in parameters), tuple(p[1] for p in parameters), self.expression())
        return syntax.Name(self.name())

    def temporal(self) -> Node:
        start = self.position
        value = parse_temporal(self.string())
        if value is None:
            self.position = start
            raise self.wanted('a date, time or duration such as "2030-12-31" or "P7D"')
        return Literal(value)

    def list_or_interval(self) -> Node:
        items = () if self.at("]") else self.several(self.expression)
        if len(items) == 1 and self.take(".."):
            return self.interval(items[0], start_included=True)
        self.expect("]")
        return syntax.List(items)

    def interval(self, start: Node, start_included: bool) -> Node:
        end = self.expression()
        end_included = self.take("]")
        if not (end_included or self.take(")") or self.take("[")):
            raise self.wanted("']' or ')'")
        return syntax.Interval(start, end, start_included, end_included)

    def entry(self) -> tuple[str, Node]:
        key = self.learn(self.string() if self.at('"') else self.key() or self.name())
        self.expect(":")
        return key, self.expression()

    def conditional(self) -> Node:
        condition = self.expression()
        self.expect("then")
        then = self.expression()
        self.expect("else")
        return syntax.If(condition, then, self.expression())

    def loop(self, kind: str) -> Node:
        self.expect(kind)
        variables, sources = zip(*self.several(self.iteration), strict=True)
        self.expect("return" if kind == "for" else "satisfies")
        return syntax.Loop(kind, variables, sources, self.expression())

    def iteration(self) -> tuple[str, Node]:
        variable = self.name()
        self.expect("in")
        source = self.expression()
        return variable, syntax.Steps(source, self.expression()) if self.take("..") else source

    def parameter(self) -> tuple[str, Type]:
        name = self.learn(self.key() or self.name())
        return name, self.type() if self.take(":") else Type("Any")

    def type(self) -> Type:
        for name in sorted(self.types, key=len, reverse=True):
            end = self.position + len(name)
            if self.text.startswith(name, self.position) and not WORD_PART.match(self.text, end):
                self.move_to(end)
                return self.types[name]
        match = self.read(TYPE)
        if match is None:
            raise self.wanted("a type, such as number or string")
        name = " ".join(match[0].split()).replace("Null", "null")
        if name not in ("list", "range", "context", "function") or not self.take("<"):
            return Type(name)
        self.descend()
        members = self.separated(self.parameter if name == "context" else lambda: ("", self.type()), ">")
        if name == "function":  # functions carry no types at run time, so any of them will match
            self.expect("->")
            self.type()
        self.depth -= 1
        return Type(name, members)
