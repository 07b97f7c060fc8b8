"""Variables: who sees them, where a write lands, and what they weigh."""

from collections.abc import Container, Iterable
from decimal import Decimal
from operator import is_

from bpmn.diagram.model import Assignment
from bpmn.engine.effects import VariablesChanged
from bpmn.engine.specs.facts import facts
from bpmn.engine.tokens import Fault, Token
from bpmn.expressions.programs import EXECUTION
from bpmn.feel import NOW, Value, Variables
from bpmn.feel.limits import NESTING_MAX
from bpmn.feel.values import Function, Range

# Writing this much counts as one more step, so that a loop over large values is stopped as soon as a tight one.
BYTES_PER_STEP = 4096
TAGGED_BYTES = 40


def visible(token: Token) -> Variables:
    if token.id <= 0:
        return token.data.copy()
    found = visible(token.scope)
    if token.data:
        found.update(token.data)
    return found


def view(token: Token, visit: Token | None = None) -> Variables:
    """What an expression sees. `visit` is the one that it speaks for, if that is inside the token."""
    scope = visible(token)
    scope[NOW] = token.workflow.now
    if token.task_spec.asks_execution:
        scope[EXECUTION] = facts(visit or token)
    return scope


def weigh(value: Value, depth: int = 0) -> int:
    """About the bytes that a value takes in a snapshot."""
    kind = type(value)
    if kind is str:
        return 3 + (len(value) if value.isascii() else len(value.encode(errors="replace")))
    if kind is int:
        return 2 + int(value.bit_length()) * 3 // 10
    if kind is Decimal or kind is bool or value is None:
        return 1 + len(str(value))
    if kind is dict or kind is list:
        if depth > NESTING_MAX:
            raise Fault(f"a variable may be nested {NESTING_MAX} deep at most")
        weight = 2 + (sum(map(len, value)) + 3 * len(value) if kind is dict else 0)
        for item in value.values() if kind is dict else value:
            weight += weigh(item, depth + 1)
        return weight
    if kind is Function:
        raise Fault("a function cannot be stored in a variable; store its result instead")
    if kind is Range:
        return TAGGED_BYTES + weigh([value.start, value.end], depth)
    return TAGGED_BYTES + (len(value) * 4 // 3 if kind is bytes else 0)


def make_room(token: Token, weight: int) -> None:
    instance = token.workflow
    if weight > 0 and instance.size + weight > instance.limits.variables_bytes:
        raise Fault(f"the variables of an instance may take {instance.limits.variables_bytes:,} bytes at most")


def charge(token: Token, weight: int) -> None:
    token.weight += weight
    token.workflow.size += weight


class Write:
    """Variables on their way to their scopes. Making one may raise a Fault; applying it cannot."""

    def __init__(self, token: Token, variables: Variables, local: bool = False) -> None:
        self.parts: list[tuple[Token, Variables, int]] = []
        growth = 0
        for owner, values in _by_owner(token, variables, local):
            weight, before = _weights(owner, values)
            token.workflow.steps_left -= weight // BYTES_PER_STEP
            weight -= before
            self.parts.append((owner, values, weight))
            growth += weight
        self.growth = growth

    def apply(self) -> None:
        for owner, values, weight in self.parts:
            instance = owner.workflow
            if instance.condition_listeners:
                instance.changes += [(owner, name, "update" if name in owner.data else "create") for name in values]
            owner.data.update(values)
            charge(owner, weight)
            instance.effects.append(VariablesChanged(owner.call, owner.shown_id, values))


def _weights(owner: Token, values: Variables) -> tuple[int, int]:
    """Of the values, and of those that they replace."""
    if owner.data.keys().isdisjoint(values):
        return weigh(values) - 2, 0
    replaced = {name: owner.data[name] for name in values if name in owner.data}
    if len(values) == 1:
        [old], [new] = replaced.values(), values.values()
        if type(old) is type(new) is list and len(new) >= len(old) and all(map(is_, new, old)):
            # A list that grows item by item would otherwise be weighed twice over for each.
            [name], (known, known_name, before) = values, owner.workflow.last_grown
            before = before if known is old and known_name == name else weigh(replaced) - 2
            weight = before + weigh(new[len(old) :], 1) - 2
            owner.workflow.last_grown = new, name, weight
            return weight, before
    return weigh(values) - 2, weigh(replaced) - 2


def _by_owner(token: Token, variables: Variables, local: bool) -> Iterable[tuple[Token, Variables]]:
    """A name belongs to the nearest scope that has it or reserves it, or else to the process."""
    parts = []
    while token.id > 0 and not local:
        reserved = token.task_spec.reserved
        owned = token.data | {reserved: None} if reserved else token.data
        if owned and not owned.keys().isdisjoint(variables):
            parts.append((token, {name: value for name, value in variables.items() if name in owned}))
            variables = {name: value for name, value in variables.items() if name not in owned}
        token = token.scope
    if variables:
        parts.append((token, variables))
    return parts


def write(token: Token, variables: Variables, local: bool = False) -> None:
    if variables:
        planned = Write(token, variables, local)
        make_room(token, planned.growth)
        planned.apply()


def put(token: Token, variables: Variables, local: bool = False) -> None:
    """Write what has been checked against the limits already."""
    if variables:
        Write(token, variables, local).apply()


def remove(token: Token, names: Iterable[str], local: bool = False) -> None:
    for owner, asked in _by_owner(token, dict.fromkeys(names), local):
        if gone := {name: owner.data.pop(name) for name in asked if name in owner.data}:
            charge(owner, 2 - weigh(gone))
            owner.workflow.changes += [(owner, name, "delete") for name in gone]
            owner.workflow.effects.append(VariablesChanged(owner.call, owner.shown_id, {}, tuple(gone)))


def evaluate(assignments: Iterable[Assignment], scope: Variables, in_use: Container[str]) -> Variables:
    """Each mapping sees those before it, but for the names `in_use` that they may not hide. `scope` is changed."""
    results: Variables = {}
    for assignment in assignments:
        name, *path = assignment.target
        value = assignment.source(scope)
        results[name] = _nested(scope.get(name), path, value) if path else value
        if assignment.hides or name not in in_use:
            scope[name] = results[name]
    return results


def _nested(context: Value, path: list[str], value: Value) -> Value:
    if not path:
        return value
    entries = context if type(context) is dict else {}
    return entries | {path[0]: _nested(entries.get(path[0]), path[1:], value)}
