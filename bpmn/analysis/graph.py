"""Where a token can go."""

from collections.abc import Callable, Iterable, Iterator

from bpmn.diagram import Element, Process


def first_inside(scope: Element, process: Process) -> list[Element]:
    """The children that can begin with no flow leading to them."""
    first = scope.start_events + scope.entries + [child for child in scope.children if child.triggered_by_event]
    if scope is process.body:
        first += [process.elements[start.element] for start in process.starts]
    return first


def next_to(element: Element, process: Process) -> Iterator[Element]:
    """Those of the same scope that can follow it directly."""
    yield from (process.elements[flow.target] for flow in element.outgoing)
    yield from element.boundaries
    if element.undone_by:
        yield element.undone_by


def reach(first: Iterable[Element], neighbours: Callable[[Element], Iterable[Element]]) -> set[Element]:
    pending = list(first)
    found = set(pending)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found
