"""What one evaluation carries along, what it gives, and what it does about a fault."""

from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from bpmn.feel import Expression, ExpressionError, Function, Scope, Value, Variables
from bpmn.feel.names import missing_part
from bpmn.feel.text import describe, to_literal

# Where a scope holds its Run. XML cannot spell this name.
RUN = "\0run"
FAULTS_MAX = 20
TOLD_LENGTH_MAX = 100


class Evaluation(Struct, frozen=True):
    """What one decision or knowledge model read, matched and gave."""

    address: str
    """The `Decision.address` of what was evaluated."""
    inputs: list[Value] | Variables
    """A table's value for each column; for other logic, the variables that it read."""
    rules: Sequence[str]
    result: Value


class Outcome(Struct):
    result: Value
    rules: tuple[str, ...]
    """The ids of the rules that count."""
    rows: list[Variables]
    inputs: list[Value] | Variables
    required: Sequence[Evaluation] = ()
    """The decisions that it required and the knowledge models that were called, as each finished."""


class Run(Struct):
    faults: list[str] | None
    """Where faults are noted, if they give null as the standard says. Without it they raise."""
    evaluations: list[Evaluation] = []
    calls: int = 0
    depth: int = 0


def report(scope: Scope, fault: str) -> Value:
    faults = scope[RUN].faults
    if faults is None:
        raise ExpressionError(fault)
    if len(faults) < FAULTS_MAX:
        faults.append(fault)
    return None


def evaluate_defined(expression: Expression, scope: Scope) -> Value:
    """Unlike in FEEL, a missing variable is an error: `if score > 0.9 then ... else "approve"` must not approve."""
    for route in expression.needed:
        if missing := missing_part(route, scope):
            raise ExpressionError(f"{missing} is not defined; set it first, or allow for that with `get or else`")
    return expression(scope)


def briefly(value: Value, depth: int = 0) -> str:
    """For a message. It looks at no more than it shows, as the value may be why a limit was passed."""
    if type(value) is dict and depth < 2:
        members = (f"{name[:TOLD_LENGTH_MAX]}: {briefly(item, depth + 1)}" for name, item in islice(value.items(), 20))
        text = "{" + ", ".join(members) + (", ...}" if len(value) > 20 else "}")
    elif type(value) in (list, dict, bytes, Function):
        text = f"({describe(value)})"
    else:
        text = to_literal(value[:TOLD_LENGTH_MAX] if type(value) is str else value)
    return text if len(text) <= TOLD_LENGTH_MAX else f"{text[:TOLD_LENGTH_MAX]}..."
