"""Boxed expressions: the code for each kind, given the boxes inside it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from bpmn.dmn.running import RUN, evaluate_defined, report
from bpmn.dmn.types import ItemType
from bpmn.feel import Expression, ExpressionError, Function, Literal, Node, Scope, Value, Variables
from bpmn.feel.limits import NESTING_MAX, meter, spend
from bpmn.feel.names import Route, route_of
from bpmn.feel.text import describe

# An expression that says what to do without a value has allowed for an operation that gives none.
EXPECTS_NULL = re.compile(r"=\s*null\b|\bnull\s*!?=|\b(?:get or else|is defined|instance of)\b")
BOX_OPERATIONS = 30
CALL_OPERATIONS = 100


@dataclass(frozen=True)
class Box:
    text: str
    """The logic, written out much as FEEL would have it."""
    run: Callable[[Scope], Value]
    names: frozenset[str] = frozenset()
    """The variables that it may read."""
    needed: frozenset[str] = frozenset()
    """Those of them that it does not allow to be missing."""
    constant: tuple[Value] | None = None
    route: Route | None = None
    """The variable or path that it is, if it is no more than that."""

    def given(self, *names: str) -> "Box":
        return replace(self, names=self.names.difference(names), needed=self.needed.difference(names))


def made_of(parts: Iterable[Box], text: str, run: Callable[[Scope], Value]) -> Box:
    names, needed = set[str](), set[str]()
    for part in parts:
        names |= part.names
        needed |= part.needed
    return Box(text, run, frozenset(names), frozenset(needed))


def constant(text: str, value: Value) -> Box:
    return Box(text, lambda _: value, constant=(value,))


NULL = constant("null", None)


def failing(reason: str) -> Box:
    def run(_: Scope) -> Value:
        raise ExpressionError(reason)

    return Box("", run)


def literal(expression: Expression, route: Route | None = None) -> Box:
    watchful = not EXPECTS_NULL.search(expression.text)

    def run(scope: Scope) -> Value:
        spend(BOX_OPERATIONS)
        outer, meter.fault = meter.fault, None
        value = evaluate_defined(expression, scope)
        fault, meter.fault = meter.fault, outer
        if fault and watchful:
            report(scope, f"`{expression.text[:200]}` fails{nulls_in(expression, scope)}: {fault}")
        return value

    return Box(expression.text, run, expression.names, frozenset(read[0] for read in expression.needed), route=route)


def of_tree(node: Node, expression: Expression) -> Box:
    return constant(expression.text, node.value) if type(node) is Literal else literal(expression, route_of(node))


def nulls_in(expression: Expression, scope: Scope) -> str:
    names = sorted(name for name in expression.names if scope.get(name, name) is None)
    return f" with {', '.join(names)} null" if names else ""


def typed(box: Box, wanted: ItemType | None, what: str) -> Box:
    return replace(box, run=lambda scope: wanted.fitted(box.run(scope), what, scope)) if wanted else box


def context(entries: Sequence[tuple[str, Box]], result: Box | None) -> Box:
    def run(scope: Scope) -> Value:
        spend(BOX_OPERATIONS + len(scope) + len(entries))
        inner, made = dict(scope), {}
        for name, box in entries:
            inner[name] = made[name] = box.run(inner)
        return result.run(inner) if result else made

    names, needed = (set(result.names), set(result.needed)) if result else (set(), set())
    for name, box in reversed(entries):
        names.discard(name)
        needed.discard(name)
        names |= box.names
        needed |= box.needed
    lines = [f"{name}: {box.text}" for name, box in entries] + ([result.text] if result else [])
    return Box(enclosed("{", lines, "}"), run, frozenset(names), frozenset(needed))


def enclosed(opening: str, parts: Sequence[str], closing: str) -> str:
    if sum(map(len, parts)) < 80:
        return opening + ", ".join(parts) + closing
    return opening + "\n  " + ",\n".join(parts).replace("\n", "\n  ") + "\n" + closing


def listed(items: Sequence[Box]) -> Box:
    def run(scope: Scope) -> Value:
        spend(len(items))
        return [item.run(scope) for item in items]

    return made_of(items, enclosed("[", [item.text for item in items], "]"), run)


def row(columns: Sequence[str], cells: Sequence[Box]) -> Box:
    """Unlike the entries of a context, its cells do not see one another."""
    values, pairs = listed(cells), zip(columns, cells, strict=True)
    text = enclosed("{", [f"{name}: {cell.text}" for name, cell in pairs], "}")
    return replace(values, text=text, run=lambda scope: dict(zip(columns, values.run(scope), strict=True)))


def invocation(callee: Box, arguments: dict[str, Box]) -> Box:
    def run(scope: Scope) -> Value:
        target = callee.run(scope)
        if type(target) is not Function:
            return report(scope, f"{callee.text} is {describe(target)}, which cannot be invoked")
        if unknown := arguments.keys() - target.parameters:
            return report(scope, f"{callee.text} has no parameter {min(unknown)}")
        values = [arguments.get(name, NULL).run(scope) for name in target.parameters]
        outer, meter.fault = meter.fault, None
        result = target.call(values)
        fault, meter.fault = meter.fault, outer
        if fault:
            report(scope, f"{callee.text} fails: {fault}")
        return result

    text = enclosed(f"{callee.text}(", [f"{name}: {box.text}" for name, box in arguments.items()], ")")
    return made_of([callee, *arguments.values()], text, run)


Parameters = dict[str, ItemType | None]


def function_of(parameters: Parameters, body: Callable[[Variables], Value], scope: Scope) -> Function:
    """It sees the scope as it is when it is called, so a context entry or a knowledge model can call itself."""

    def call(arguments: Sequence[Value]) -> Value:
        run, inner = scope[RUN], dict(scope)
        spend(CALL_OPERATIONS + len(inner))
        for (name, wanted), argument in zip(parameters.items(), arguments, strict=True):
            inner[name] = wanted.fitted(argument, f"the argument {name}", scope) if wanted else argument
            if inner[name] is None and argument is not None:
                return None
        if run.depth >= NESTING_MAX:
            raise ExpressionError(f"its calls are nested more than {NESTING_MAX} deep; does a recursion never end?")
        run.depth += 1
        result = body(inner)
        run.depth -= 1
        return result

    return Function(tuple(parameters), call)


def function(parameters: Parameters, body: Box) -> Box:
    text = f"function({', '.join(parameters)}) {body.text}"
    return replace(body.given(*parameters), text=text, run=lambda scope: function_of(parameters, body.run, scope))


def answer(condition: Box, scope: Scope) -> Value:
    value = condition.run(scope)
    if type(value) is bool:
        return value
    return report(scope, f"`{condition.text[:200]}` is {describe(value)}, where true or false is needed")


def conditional(condition: Box, then: Box, otherwise: Box) -> Box:
    def run(scope: Scope) -> Value:
        holds = answer(condition, scope)
        return None if holds is None else (then if holds else otherwise).run(scope)

    box = made_of([condition, then, otherwise], f"if {condition.text} then {then.text} else {otherwise.text}", run)
    return replace(box, needed=box.needed - (condition.names - condition.needed))


def iteration(kind: str, variable: str, source: Box, body: Box) -> Box:
    """`for`, `some`, `every`, or a `filter`, whose body also sees the fields of each item."""

    def run(scope: Scope) -> Value:
        items, results = source.run(scope), list[Value]()
        if type(items) is not list:
            return report(scope, f"`{source.text[:200]}` is {describe(items)}, where a list is needed")
        spend((BOX_OPERATIONS + len(scope)) * len(items))
        for item in items:
            inner = {**scope, variable: item}
            if kind == "filter" and type(item) is dict:
                spend(len(item))
                inner = {**inner, **item, RUN: scope[RUN]}
            if kind == "for" and "partial" in body.names:
                spend(len(results))
                inner["partial"] = results.copy()
            results.append(body.run(inner) if kind == "for" else answer(body, inner))
        if kind == "for":
            return results
        if None in results:
            return None
        if kind == "filter":
            return [item for item, kept in zip(items, results, strict=True) if kept]
        return any(results) if kind == "some" else all(results)

    if kind == "filter":
        return made_of([source, replace(body.given(variable), needed=frozenset())], f"{source.text}[{body.text}]", run)
    text = f"{kind} {variable} in {source.text} {'return' if kind == 'for' else 'satisfies'} {body.text}"
    return made_of([source, body.given(variable, "partial")], text, run)


def mapped(box: Box, change: Callable[[Value], Value]) -> Box:
    if box.constant:
        return constant(box.text, change(box.constant[0]))
    return replace(box, run=lambda scope: change(box.run(scope)))
