"""What one evaluation carries along, what it gives, and what it does about a fault."""

from collections.abc import Sequence

from msgspec import Struct

from bpmn.feel import Expression, ExpressionError, Scope, Value, Variables
from bpmn.feel.names import missing_part

# Where a scope holds its Run. XML cannot spell this name.
RUN = "\0run"
FAULTS_MAX = 20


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
