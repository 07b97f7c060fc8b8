"""Turns a syntax tree into closures, once, so that evaluating it decides nothing that the text already settles."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import count

from bpmn.feel import closures, loops, syntax
from bpmn.feel.arithmetic import ARITHMETIC, negate
from bpmn.feel.comparison import COMPARISONS, at_most, one_sided, satisfies
from bpmn.feel.expression import Code, Expression
from bpmn.feel.library import BUILTINS
from bpmn.feel.library.signatures import resolve
from bpmn.feel.limits import ExpressionError, within_stack
from bpmn.feel.members import is_instance
from bpmn.feel.names import Place, reads
from bpmn.feel.parser import parse
from bpmn.feel.syntax import INPUT, Literal, Name, Node
from bpmn.feel.values import NOW, NUMBERS, Range

# A short expression made only of these does a bounded amount of work.
PLAIN = (Literal, Name, syntax.Path, syntax.Binary, syntax.Logic, syntax.If, syntax.Negation, syntax.Between)
PLAIN_NODES_MAX = 30
CLOCK_READERS = ("now", "today")


def compile_expression(text: str, names: Iterable[str] = ()) -> Expression:
    names = tuple(names)
    return compile_tree(parse(text, names), text, names)


@within_stack()
def compile_tree(node: Node, text: str = "", names: Iterable[str] = (), functions: Iterable[str] = ()) -> Expression:
    """`names` are the variables known to be in scope; one of them may hold a Function that the expression calls.

    `functions` are those that surely do, and so hide a built-in of the same name.
    """
    compiler = Compiler(frozenset(names), functions=frozenset(functions))
    code, uses = compiler.code(node), list(reads(node, Place()))
    nodes = list(syntax.walk(node))
    plain = len(nodes) <= PLAIN_NODES_MAX and all(isinstance(part, PLAIN) for part in nodes)
    return Expression(text, code, uses, slots=compiler.new_slot() - 1, metered=not plain)


@dataclass(frozen=True)
class Compiler:
    """Compiles the nodes at one place in an expression."""

    outer: frozenset[str]
    # The slots of the local variables, innermost last. A filter's item is there as None too, for its fields.
    local: tuple[tuple[str | None, int], ...] = ()
    # The context entries that are functions. Only these hide a built-in: `{count: count(a), more: count(b)}` works.
    functions: frozenset[str] = frozenset()
    slots: "count[int]" = field(default_factory=lambda: count(1))

    def new_slot(self) -> int:
        return next(self.slots)

    def binding(self, name: str | None, slot: int) -> "Compiler":
        return replace(self, local=(*self.local, (name, slot)))

    def codes(self, nodes: Iterable[Node]) -> list[Code]:
        return [self.code(node) for node in nodes]

    def code(self, node: Node) -> Code:
        match node:
            case Literal(value):
                return lambda _: value
            case Name(name):
                return self.variable(name)
            case syntax.Path(base, member):
                return closures.path(self.code(base), member)
            case syntax.Binary(symbol, left, Literal(value)) if symbol in COMPARISONS and type(value) in NUMBERS:
                if type(left) is Name and not self.local:
                    return closures.compare_variable_with_number(symbol, left.name, value)
                return closures.compare_with_number(symbol, self.code(left), value)
            case syntax.Binary(symbol, left, right):
                return closures.binary(ARITHMETIC.get(symbol) or COMPARISONS[symbol], *self.codes((left, right)))
            case syntax.Logic(word, operands):
                return closures.logic(self.codes(operands), decisive=word == "or")
            case syntax.Negation(operand):
                return closures.unary(negate, self.code(operand))
            case syntax.If(condition, then, otherwise):
                return closures.conditional(*self.codes((condition, then, otherwise)))
            case syntax.Between(value, low, high):
                return closures.binary(satisfies, *self.codes((value, syntax.Interval(low, high, True, True))))
            case syntax.In():
                return self.membership(node)
            case syntax.InstanceOf(value, wanted):
                return closures.unary(lambda found: is_instance(found, wanted), self.code(value))
            case syntax.Interval():
                return self.interval(node)
            case syntax.UnaryTest(symbol, operand):
                return closures.unary(lambda end: one_sided(symbol, end), self.code(operand))
            case syntax.List(items) if all(type(item) is Literal for item in items):
                return self.code(Literal([code([]) for code in self.codes(items)]))
            case syntax.List(items):
                codes = self.codes(items)
                return lambda frame: [code(frame) for code in codes]
            case syntax.Context():
                return self.context(node)
            case syntax.Filter():
                return self.filter(node)
            case syntax.Loop():
                return self.loop(node)
            case syntax.Lambda():
                return self.function(node)
            case syntax.Call():
                return self.call(node)
        raise TypeError(node)

    def variable(self, name: str) -> Code:
        code = closures.outer_variable(name)
        for bound, slot in self.local:
            if bound == name:
                code = closures.local_variable(slot)
            elif bound is None:
                code = closures.item_field(slot, name, code)
        return code

    def interval(self, node: syntax.Interval) -> Code:
        def make(start: object, end: object) -> Range | None:
            comparable = start is None or end is None or at_most(start, end) is not None
            return Range(start, end, node.start_included, node.end_included) if comparable else None

        if type(node.start) is Literal and type(node.end) is Literal:
            return self.code(Literal(make(node.start.value, node.end.value)))
        return closures.binary(make, *self.codes((node.start, node.end)))

    def membership(self, node: syntax.In) -> Code:
        slot = self.new_slot()
        tests = [self.binding(INPUT, slot).test(test) for test in node.tests]
        return closures.let(slot, self.code(node.value), closures.logic(tests, decisive=True))

    def test(self, node: Node) -> Code:
        if type(node) is syntax.UnaryTest:
            return self.code(syntax.Binary(node.operator, Name(INPUT), node.operand))
        if Name(INPUT) in syntax.walk(node):
            return self.code(node)
        return closures.binary(satisfies, *self.codes((Name(INPUT), node)))

    def context(self, node: syntax.Context) -> Code:
        if len(set(node.keys)) < len(node.keys):
            raise ExpressionError("a context has the same key twice; rename one")
        entries, before = [], self
        for key, value in zip(node.keys, node.values, strict=True):
            slot = self.new_slot()
            after = before.binding(key, slot)
            if type(value) is syntax.Lambda:
                after = replace(after, functions=after.functions | {key})
                entries.append((key, slot, after.function(value, own_slot=slot)))
            else:
                entries.append((key, slot, before.code(value)))
            before = after
        return closures.context(entries)

    def filter(self, node: syntax.Filter) -> Code:
        if type(node.selector) is Literal and type(node.selector.value) in NUMBERS:
            return loops.index(self.code(node.base), node.selector.value)
        slot = self.new_slot()
        selector = self.binding("item", slot).binding(None, slot).code(node.selector)
        return loops.select(self.code(node.base), slot, selector, cost(node.selector))

    def loop(self, node: syntax.Loop) -> Code:
        inner, sources = self, []
        for variable, source in zip(node.variables, node.sources, strict=True):
            if type(source) is syntax.Steps:
                items = closures.binary(loops.steps, *inner.codes((source.first, source.last)))
            else:
                items = closures.unary(loops.items_of, inner.code(source))
            slot = self.new_slot()
            sources.append((slot, items))
            inner = inner.binding(variable, slot)
        if node.kind != "for":
            return loops.quantify(sources, inner.code(node.body), cost(node), decisive=node.kind == "some")
        partial = self.new_slot() if Name("partial") in syntax.walk(node.body) else None
        body = (inner.binding("partial", partial) if partial else inner).code(node.body)
        return loops.collect(sources, body, cost(node), partial)

    def function(self, node: syntax.Lambda, own_slot: int | None = None) -> Code:
        inner, slots = self, [self.new_slot() for _ in node.parameters]
        for parameter, slot in zip(node.parameters, slots, strict=True):
            inner = inner.binding(parameter, slot)
        return closures.function(node, slots, own_slot, inner.code(node.body), cost(node))

    def call(self, node: syntax.Call) -> Code:
        arguments = self.codes(node.arguments)
        if type(node.function) is Name:
            name = node.function.name
            local = any(bound == name for bound, _ in self.local)
            if name in BUILTINS and name not in self.functions:
                clock = [closures.outer_variable(NOW)] if name in CLOCK_READERS else []
                return closures.builtin(resolve(name, len(arguments), node.keywords), clock + arguments)
            if not local and name not in self.outer:
                raise unknown_function(name)
        return closures.invoke(self.code(node.function), arguments, node.keywords)


def cost(node: Node) -> int:
    """The operations that one pass through the node takes."""
    return sum(1 for _ in syntax.walk(node))


def unknown_function(name: str) -> ExpressionError:
    similar = get_close_matches(name, BUILTINS, n=1)
    return ExpressionError(f"there is no function {name}()" + (f"; did you mean {similar[0]}()?" if similar else ""))
