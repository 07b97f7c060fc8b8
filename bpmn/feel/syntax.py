"""The syntax tree of a FEEL expression."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from bpmn.feel.limits import within_stack
from bpmn.feel.values import Value

# The name of the value that a unary test, such as a cell of a decision table, is applied to.
INPUT = "?"


@dataclass(frozen=True)
class Node:
    pass


@dataclass(frozen=True)
class Literal(Node):
    value: Value


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Path(Node):
    base: Node
    member: str


@dataclass(frozen=True)
class Call(Node):
    """`keywords` is empty, or names each of the arguments."""

    function: Node
    arguments: tuple[Node, ...]
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True)
class Negation(Node):
    operand: Node


@dataclass(frozen=True)
class Binary(Node):
    """Arithmetic or a comparison."""

    operator: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Logic(Node):
    """A run of `and`, or a run of `or`."""

    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Between(Node):
    value: Node
    low: Node
    high: Node


@dataclass(frozen=True)
class In(Node):
    value: Node
    tests: tuple[Node, ...]


@dataclass(frozen=True)
class Type:
    """`members` holds a context's entries, or the one element type of a list or range under an empty name."""

    name: str
    members: tuple[tuple[str, "Type"], ...] = ()
    # For a type that a model defines.
    check: Callable[[Value], bool] | None = None


@dataclass(frozen=True)
class InstanceOf(Node):
    value: Node
    type: Type


@dataclass(frozen=True)
class If(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True)
class Steps(Node):
    """`first..last`, as the source of a loop."""

    first: Node
    last: Node


@dataclass(frozen=True)
class Loop(Node):
    """`for`, `some` or `every`, with one source for each of its variables."""

    kind: str
    variables: tuple[str, ...]
    sources: tuple[Node, ...]
    body: Node


@dataclass(frozen=True)
class Filter(Node):
    """`base[selector]`: an index or a condition, which only the selector's value can tell."""

    base: Node
    selector: Node


@dataclass(frozen=True)
class List(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True)
class Context(Node):
    keys: tuple[str, ...]
    values: tuple[Node, ...]


@dataclass(frozen=True)
class Interval(Node):
    start: Node
    end: Node
    start_included: bool
    end_included: bool


@dataclass(frozen=True)
class UnaryTest(Node):
    """A comparison that lacks its left side, such as `< 5`."""

    operator: str
    operand: Node


@dataclass(frozen=True)
class Lambda(Node):
    parameters: tuple[str, ...]
    types: tuple[Type, ...]
    body: Node


def children(node: Node) -> Iterator[Node]:
    for field in vars(node).values():
        for part in field if type(field) is tuple else (field,):
            if isinstance(part, Node):
                yield part


def walk(node: Node) -> Iterator[Node]:
    """The node and everything under it, in the order of the text."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(list(children(node))))


@within_stack()
def rewrite(node: Node, replace: Callable[[Node], Node | None]) -> Node:
    """A tree in which each node that `replace` answers for is swapped for that answer, from the top down."""

    def visit(field: Any) -> Any:
        if type(field) is tuple:
            return tuple(map(visit, field))
        if not isinstance(field, Node):
            return field
        return replace(field) or type(field)(*map(visit, vars(field).values()))

    rewritten: Node = visit(node)
    return rewritten
