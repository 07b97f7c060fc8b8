"""History keeps only what a long list has gained, or a case's history would grow with the square of its alerts."""

from contextlib import suppress
from operator import is_
from typing import TypeGuard

from msgspec import Struct

from bpmn import engine
from bpmn.engine.effects import VariablesChanged
from bpmn.errors import NotFound
from bpmn.feel import Value, Variables, dumps

LONG = 16


class ListGrown(Struct, frozen=True):
    """Stands for the change of one variable of a process."""

    call: int
    name: str
    length_before: int
    added: list[Value]


def is_long(value: Value) -> TypeGuard[list[Value]]:
    return type(value) is list and len(value) >= LONG


def begins_with(items: list[Value], first: list[Value]) -> bool:
    # Not by `==`, which takes true for 1.
    return len(items) >= len(first) and (all(map(is_, items, first)) or dumps(items[: len(first)]) == dumps(first))


class Shortener:
    """Must be shown, in order, every fact that follows the snapshot."""

    def __init__(self, snapshot: str) -> None:
        self._snapshot = snapshot
        self._changed: dict[int, Variables] = {}

    def shortened(self, fact: VariablesChanged) -> VariablesChanged | ListGrown:
        if fact.scope != fact.call:
            return fact
        grown = self._growth(fact) if len(fact.variables) == 1 else None
        self._changed.setdefault(fact.call, {}).update(fact.variables)
        return grown or fact

    def _growth(self, fact: VariablesChanged) -> ListGrown | None:
        [(name, value)] = fact.variables.items()
        if not is_long(value) or not is_long(before := self._before(fact.call, name)):
            return None
        return ListGrown(fact.call, name, len(before), value[len(before) :]) if begins_with(value, before) else None

    def _before(self, call: int, name: str) -> Value:
        if name in self._changed.get(call, ()):
            return self._changed[call][name]
        # A process that has only just been called is not in the snapshot.
        with suppress(NotFound):
            return engine.variables(self._snapshot, call).get(name)
        return None


class Restorer:
    """Must be shown, in order, every fact of a root instance."""

    def __init__(self) -> None:
        self._lists: dict[tuple[int, str, int], list[Value]] = {}

    def restored(self, fact: Struct) -> Struct:
        if isinstance(fact, ListGrown):
            before = self._lists[fact.call, fact.name, fact.length_before]
            fact = VariablesChanged(fact.call, fact.call, {fact.name: before + fact.added})
        if isinstance(fact, VariablesChanged) and fact.scope == fact.call:
            self._lists |= {
                (fact.call, name, len(each)): each for name, each in fact.variables.items() if is_long(each)
            }
        return fact
