"""What Camunda and Flowable give an expression besides its variables: `execution`, `task` and `variables:`."""

from collections.abc import Callable

from bpmn.expressions.methods import find_method
from bpmn.expressions.operators import BINARY, is_empty, to_string
from bpmn.expressions.programs import EXECUTION, Changes
from bpmn.feel import ExpressionError, Scope, Value, Variables
from bpmn.feel.expression import Code, Frame

CHANGES = "`changes`"
SHARED_FACTS = {name: name for name in ("processInstanceId", "eventName", "tenantId")}
FACTS = {
    "execution": SHARED_FACTS
    | {name: name for name in ("id", "rootProcessInstanceId", "currentActivityId", "currentActivityName")}
    | dict.fromkeys(("businessKey", "processBusinessKey", "processInstanceBusinessKey"), "businessKey")
    | {"activityId": "currentActivityId", "activityInstanceId": "id"},
    "task": SHARED_FACTS
    | {"name": "currentActivityName", "taskDefinitionKey": "currentActivityId", "executionId": "id"}
    | {"assignee": "assignee"},
}
"""By object and property, the name of the fact."""


def fact(name: str) -> Code:
    def run(frame: Frame) -> Value:
        facts = frame[0].get(EXECUTION, {})
        if name not in facts:
            raise ExpressionError(f"{name} is not known here; pass it in a variable, or use the business key")
        return facts[name]

    return run


def all_variables(frame: Frame) -> Variables:
    return {name: value for name, value in frame[0].items() if not name.startswith("`")}


def _own(scope: Scope) -> Variables:
    return scope.get(EXECUTION, {}).get("local", {})  # type: ignore[no-any-return]


READERS: dict[str, Callable[[Scope, str], Value]] = {
    "getVariable": lambda scope, name: scope.get(name),
    "hasVariable": lambda scope, name: name in scope,
    "getVariableLocal": lambda scope, name: _own(scope).get(name),
    "hasVariableLocal": lambda scope, name: name in _own(scope),
}


def _set(scope: Variables, changes: Changes, name: Value, value: Value) -> None:
    scope[to_string(name)] = changes.variables[to_string(name)] = value


def _set_local(scope: Variables, changes: Changes, name: Value, value: Value) -> None:
    scope[to_string(name)] = changes.local_variables[to_string(name)] = value


def _remove(scope: Variables, changes: Changes, name: Value) -> None:
    scope.pop(to_string(name), None)
    changes.removed.append(to_string(name))


WRITERS: dict[tuple[str, int], Callable[..., None]] = {
    ("setVariable", 2): _set,
    ("setVariableLocal", 2): _set_local,
    ("removeVariable", 1): _remove,
}
TASK_SETTERS = {"setAssignee": "assignee", "setPriority": "priority", "setDueDate": "dueDate"}
TASK_SETTERS |= {f"addCandidate{kind}{s}": f"candidate{kind}s" for kind in ("User", "Group") for s in ("", "s")}


def writing(write: Callable[..., None], arguments: list[Code]) -> Code:
    return lambda frame: write(frame[0], frame[0][CHANGES], *[argument(frame) for argument in arguments])


def task_setter(method: str) -> Callable[..., None]:
    def write(scope: Variables, changes: Changes, value: Value) -> None:
        adds_one = method.startswith("add") and type(value) is not list
        changes.task[TASK_SETTERS[method]] = [value] if adds_one else value

    return write


def _compare(symbol: str) -> Callable[[Value, Value], Value]:
    return lambda value, other: value is not None and BINARY[symbol](value, other)


_contains = find_method("contains", 1)
VARIABLE_FUNCTIONS: dict[tuple[str, int], Callable[..., Value]] = {
    (name, count): function
    for names, count, function in (
        ("get", 0, lambda value: value),
        ("getOrDefault", 1, lambda value, default: default if value is None else value),
        ("exists exist", 0, lambda value: value is not None),
        ("isEmpty empty", 0, is_empty),
        ("isNotEmpty notEmpty", 0, lambda value: not is_empty(value)),
        ("contains", 1, lambda value, part: bool(_contains(value, part))),
        ("equals eq", 1, _compare("==")),
        ("notEquals ne", 1, _compare("!=")),
        ("lowerThan lessThan lt", 1, _compare("<")),
        ("lowerThanOrEquals lessThanOrEquals lte", 1, _compare("<=")),
        ("greaterThan gt", 1, _compare(">")),
        ("greaterThanOrEquals gte", 1, _compare(">=")),
    )
    for name in names.split()
}
"""Flowable's, whose first argument names a variable that may be missing. By name and number of further arguments."""
