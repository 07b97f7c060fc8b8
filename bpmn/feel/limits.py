"""What one evaluation may cost, and the error that an expression raises."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from bpmn.errors import Rejection

T = TypeVar("T")
R = TypeVar("R")

NESTING_MAX = 100
OPERATIONS_MAX = 10_000_000
TEXT_LENGTH_MAX = 4_000_000
SOURCE_LENGTH_MAX = 100_000
PARTS_MAX = 5_000
CHARACTERS_PER_OPERATION = 8


class ExpressionError(Rejection):
    """An expression that cannot be read, or cannot be evaluated."""


class Meter(threading.local):
    """The operations left to the evaluation that this thread is running; outside one there is no limit."""

    left: float = math.inf
    # Why an operation last gave null. FEEL carries on, and a caller that must not may ask.
    fault: str | None = None


meter = Meter()


def fault(reason: str) -> Any:
    """The null that a failed operation gives."""
    meter.fault = reason
    return None


def metered(work: Callable[[T], R], argument: T) -> R:
    """Runs the work on one allowance, which all the expressions that it calls share."""
    outermost = meter.left == math.inf
    if outermost:
        meter.left = OPERATIONS_MAX
    try:
        return work(argument)
    except RecursionError:
        raise too_deep() from None
    finally:
        if outermost:
            meter.left = math.inf


def spend(operations: int) -> None:
    meter.left = left = meter.left - operations
    if left < 0:
        raise ExpressionError(f"the expression takes more than {OPERATIONS_MAX:,} operations; give it less to do")


def spend_on_text(length: int) -> None:
    """Call this before building a text, so that a huge one is never allocated."""
    if length > TEXT_LENGTH_MAX:
        raise ExpressionError(f"the expression builds a text of more than {TEXT_LENGTH_MAX:,} characters")
    spend(length // CHARACTERS_PER_OPERATION)


def spend_on_value(container: Any, depth: int = 1) -> None:
    """Pay for a list or dict as it would be written out: `[a, a]` is cheap to build, yet twice the size of `a`."""
    if depth > NESTING_MAX:
        raise too_deep()
    characters = sum(map(len, container)) if type(container) is dict else 0
    for item in container.values() if type(container) is dict else container:
        kind = type(item)
        if kind is str or kind is bytes:
            characters += len(item)
        elif kind is list or kind is dict:
            spend_on_value(item, depth + 1)
    spend(2 * len(container) + characters // CHARACTERS_PER_OPERATION)


@contextmanager
def within_stack() -> Iterator[None]:
    """A chain such as `a + b + ...` has no brackets for the parser to count, yet makes a deep tree."""
    try:
        yield
    except RecursionError:
        raise too_deep() from None


def too_deep() -> ExpressionError:
    return ExpressionError(f"the expression or its value is nested more than {NESTING_MAX} deep; flatten it")
