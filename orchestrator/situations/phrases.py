"""A rule's FEEL in English. What has no good English stays as it was written, between backticks."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bpmn.feel import ExpressionError, Value, parse
from bpmn.feel.syntax import (
    Between,
    Binary,
    Call,
    Filter,
    If,
    In,
    Interval,
    List,
    Literal,
    Logic,
    Loop,
    Name,
    Negation,
    Node,
    Path,
    Steps,
    UnaryTest,
)
from orchestrator.rules import RuleFile
from orchestrator.rules.derivations import Row
from orchestrator.rules.functions import FUNCTIONS
from orchestrator.rules.windows import Window
from orchestrator.situations.wording import a, contents, field_words, listed, noun, plural, said, words

COMPARISONS = {"=": "", "!=": "not ", "<": "less than ", "<=": "at most ", ">": "more than ", ">=": "at least "}
IN_TIME = COMPARISONS | {"<": "before ", "<=": "no later than ", ">": "after ", ">=": "no earlier than "}
ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "divided by", "**": "to the power of"}
BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "**": 3}
CALLS = {
    ("count", 1): "the number of {}",
    ("sum", 1): "the sum of {}",
    ("mean", 1): "the average of {}",
    ("median", 1): "the median of {}",
    ("min", 1): "the lowest of {}",
    ("max", 1): "the highest of {}",
    ("stddev", 1): "the standard deviation of {}",
    ("abs", 1): "the size of {}",
    ("string", 1): "{}",
    ("date", 1): "the date of {}",
    ("distinct values", 1): "the different ones among {}",
    ("concatenate", 2): "{}, followed by {}",
    ("contains", 2): "{} contains {}",
    ("list contains", 2): "{1} is among {0}",
    ("starts with", 2): "{} starts with {}",
    ("ends with", 2): "{} ends with {}",
    ("distance", 2): "the distance in km between {} and {}",
    ("within", 2): "{} lies within {}",
}
LAST, FIRST = (Literal(-1), Negation(Literal(1))), Literal(1)
EVENT_ID = Path(Name("event"), "id")
EXISTENCE = re.compile(r"^(there is|there has been) an? ")
OWN = "\N{RIGHT SINGLE QUOTATION MARK}s"
AND = re.compile(r"\band\b")


class UnsayableError(Exception):
    pass


@dataclass(frozen=True)
class Speaker:
    """Speaks of one row, whose trigger is "it"."""

    rules: RuleFile
    row: Row
    local: Mapping[str, str] = field(default_factory=dict)
    """What the variables of the loops around are called."""
    in_filter: bool = False
    its: str = "its"

    @property
    def names(self) -> list[str]:
        functions = self.rules.rule_set.functions if self.rules.rule_set else ()
        return [
            "event",
            "now",
            *FUNCTIONS,
            *functions,
            *self.rules.parameters,
            *self.rules.windows,
            *dict(self.row.let),
        ]

    def tree(self, text: str) -> Node:
        return parse(text, self.names)

    def value(self, text: str) -> str:
        return self.or_written(self.tree(text), text)

    def conditions(self, text: str) -> Iterator[tuple[Node, str]]:
        """Those that must all hold, each with its words."""
        tree, start = self.tree(text), 0
        parts = list(tree.operands) if isinstance(tree, Logic) and tree.operator == "and" else [tree]
        # A tree keeps no text, so a part's own is the stretch up to an `and` that parses to it.
        for joint in AND.finditer(text):
            with suppress(ExpressionError):
                if len(parts) > 1 and self.tree(piece := text[start : joint.start()]) == parts[0]:
                    yield parts[0], self.or_written(parts.pop(0), piece, is_test=True)
                    start = joint.end()
        rest = parts[0] if len(parts) == 1 else Logic("and", tuple(parts))
        yield rest, self.or_written(rest, text[start:], is_test=True)

    def or_written(self, node: Node, text: str, is_test: bool = False) -> str:
        try:
            return self.test(node) if is_test else self.say(node)
        except (UnsayableError, RecursionError):
            return f"`{' '.join(text.split())}`"

    def window(self, node: Node) -> Window | None:
        return self.rules.windows.get(node.name) if isinstance(node, Name) and node.name not in self.local else None

    def constant(self, node: Node) -> Value:
        if isinstance(node, Name) and node.name in self.rules.parameters and node.name not in self.local:
            return self.rules.parameters[node.name].value
        return node.value if isinstance(node, Literal) else None

    def absence(self, node: Node) -> Window | None:
        """The window of `w[-1].id = event.id`, which says that nothing has come since the trigger."""
        if isinstance(node, Binary) and node.operator == "=" and EVENT_ID in (node.left, node.right):
            match node.left if node.right == EVENT_ID else node.right:
                case Path(Filter(base, index), "id") if index in LAST:
                    return self.window(base)
        return None

    def test(self, node: Node) -> str:
        return f"{self.say(node)} is true" if isinstance(node, Name | Path) else self.say(node)

    def say(self, node: Node) -> str:
        match node:
            case Literal(value):
                return said(value)
            case Name(name):
                return self.name(name)
            case Path(base, member):
                return self.path(base, member)
            case Binary(operator, left, right) if operator in COMPARISONS:
                return self.comparison(node)
            case Binary(operator, left, right):
                binding = BINDING[operator]
                return f"{self.operand(left, binding)} {ARITHMETIC[operator]} {self.operand(right, binding + 1)}"
            case Logic(operator, operands):
                parts = [f"({self.say(each)})" if isinstance(each, Logic) else self.test(each) for each in operands]
                return f"either {', or '.join(parts)}" if operator == "or" else " and ".join(parts)
            case Negation(operand):
                return f"minus {self.operand(operand, 4)}"
            case Between(value, low, high):
                return f"{self.say(value)} is between {self.say(low)} and {self.say(high)}"
            case In(value, tests):
                return f"{self.say(value)} is {listed(map(self.option, tests))}"
            case If(condition, then, otherwise):
                return f"{self.say(then)} if {self.test(condition)}, and otherwise {self.say(otherwise)}"
            case List(items):
                return listed(map(self.say, items), "and") or said([])
            case Filter(base, selector):
                return self.selection(base, selector)
            case Loop("some" | "every" as kind, (variable,), (source,), body):
                return self.quantified(kind, variable, source, body)
            case Call(Name("not"), (operand,), ()):
                return self.denial(operand)
            case Call(Name("count"), (rows,), ()) if self.window(rows.base if isinstance(rows, Filter) else rows):
                return f"the number of {self.say(rows).removeprefix('the ')}"
            case Call(Name(name), arguments, ()) if template := CALLS.get((name, len(arguments))):
                return template.format(*(self.operand(each, 4) for each in arguments))
        raise UnsayableError

    def denial(self, node: Node) -> str:
        claim = self.operand(node, 4) if isinstance(node, Logic) else self.test(node)
        denied, is_simple = EXISTENCE.subn(r"\1 no ", claim)
        return denied if is_simple else f"it is not so that {claim}"

    def operand(self, node: Node, binding: int) -> str:
        is_looser = (
            BINDING.get(node.operator, 0) < binding if isinstance(node, Binary) else isinstance(node, Logic | If)
        )
        return f"({self.say(node)})" if is_looser else self.say(node)

    def name(self, name: str) -> str:
        if name in self.local:
            return self.local[name]
        if name in self.rules.parameters:
            return said(self.rules.parameters[name].value)
        if name in self.rules.windows:
            window = self.rules.windows[name]
            return f"the {'summaries of ' * bool(window.bucket)}{contents(window)}"
        if name == "event":
            return f"the {noun(self.row.each) if len(self.row.each) == 1 else 'event'}"
        if name == "now":
            return "now"
        return f"the {field_words(name)}" if self.in_filter and name not in dict(self.row.let) else f"“{name}”"

    def path(self, base: Node, member: str) -> str:
        if base == Name("event") and not (self.local or self.in_filter):
            return f"{self.its} {field_words(member)}"
        if base == Name("now"):
            return f"the {words(member)}"
        if self.is_many(base):
            return f"the {plural(field_words(member))} of {self.say(base)}"
        return f"{self.operand(base, 4)}{OWN} {field_words(member)}"

    def is_many(self, node: Node) -> bool:
        match node:
            case Filter(_, selector):
                return isinstance(selector, Logic | In | Between) or getattr(selector, "operator", "") in COMPARISONS
            case Path(Name("event"), member):
                fields = (self.rules.event_types[name].fields.get(member) for name in self.row.each)
                return any(known and known.kind == "list" for known in fields)
            case Path(base, _):
                return self.is_many(base)
        return self.window(node) is not None

    def comparison(self, node: Binary) -> str:
        if window := self.absence(node):
            return f"no later {noun(window.of)} has come"
        match node:
            case Binary(operator, Call(Name("count"), (rows,), ()), right) if window := self.window(rows):
                bound = self.constant(right)
                if (operator, bound) in (("=", 0), ("<", 1), (">", 0), (">=", 1), ("!=", 0)):
                    one = noun(window.of) if window.count and not window.lag_us else contents(window, many=False)
                    return f"there has been {f'no {one}' if operator in ('=', '<') else a(one)}"
                if not window.count and not window.bucket:
                    amount = f"{COMPARISONS[operator].replace('less', 'fewer') or 'exactly '}{self.operand(right, 4)}"
                    return f"there have been {amount} {contents(window, many=bound != 1)}"
            case Binary("=" | "!=" as operator, left, Literal(None)):
                return f"{self.say(left)} is {'missing' if operator == '=' else 'given'}"
        return " is ".join(self.sides(node))

    def sides(self, node: Binary) -> tuple[str, str]:
        """Of a comparison: its subject, and what that is said to be."""
        left_words, right_words = self.operand(node.left, 1), self.operand(node.right, 1)
        is_time = right_words.startswith("now") or left_words.endswith((" time", " date", " month"))
        return left_words, (IN_TIME if is_time else COMPARISONS)[node.operator] + right_words

    def option(self, node: Node) -> str:
        match node:
            case List(items):
                return listed(map(self.say, items))
            case UnaryTest(operator, operand):
                return COMPARISONS[operator] + self.say(operand)
            case Interval(start, end, with_start, with_end):
                low, high = COMPARISONS[">=" if with_start else ">"], COMPARISONS["<=" if with_end else "<"]
                return f"{low}{self.say(start)} and {high}{self.say(end)}"
        return f"one of {self.say(node)}" if self.is_many(node) or type(self.constant(node)) is list else self.say(node)

    def selection(self, base: Node, selector: Node) -> str:
        window = self.window(base)
        if selector in (*LAST, FIRST):
            if isinstance(base, Name) and window and window.count == 1:
                return f"the {words(base.name)}"
            return f"the {'first' if selector == FIRST else 'latest'} of {self.say(base)}"
        if not (self.is_many(Filter(base, selector)) or (window and isinstance(selector, Name))):
            raise UnsayableError
        return f"{self.say(base)} (where {replace(self, in_filter=True).test(selector)})"

    def quantified(self, kind: str, variable: str, source: Node, body: Node) -> str:
        index = Name(variable)
        match source, body:
            case Steps(Literal(2), Call(Name("count"), (items,))), Binary(operator, Filter() as left, right):
                pair = Filter(items, index), Filter(items, Binary("-", index, Literal(1)))
                if kind == "every" and (left, right) == pair and operator in COMPARISONS:
                    return f"each of {self.say(items)} is {COMPARISONS[operator]}the one before"
        window = self.window(source)
        if window and not window.bucket:
            called, among = f"that {noun(window.of) if len(window.of) == 1 else 'event'}", contents(window, many=False)
        else:
            called, among = f"“{variable}”", f"“{variable}” among {self.say(source)}"
        test = replace(self, local={**self.local, variable: called}).test(body)
        if kind == "some" and test.startswith(called + OWN) and test.count(called) == 1:
            return f"there is {a(among)} whose{test.removeprefix(called + OWN)}"
        return f"for {kind} {among}, {test}"
