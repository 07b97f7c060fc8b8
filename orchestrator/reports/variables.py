"""An instance's variables as of any step, with who changed them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from bpmn.engine import effects
from bpmn.feel import Value
from orchestrator.processes.history import PastStep


@dataclass(frozen=True)
class Change:
    name: str
    value: Value
    before: Value
    removed: bool
    scope: int
    element: str | None
    """The one that it is local to; None for a variable of the process."""
    step: int
    at: datetime
    actor: str
    action: str


def changes_in(steps: Iterable[PastStep], call: int = 0) -> Iterator[Change]:
    """The oldest first. `steps` are those of the instance's root, and `call` is the instance's."""
    elements: dict[int, str] = {}
    values: dict[tuple[int, str], Value] = {}
    for step in steps:
        for fact in step.facts:
            if isinstance(fact, effects.ElementEntered):
                elements[fact.token] = fact.element
            elif isinstance(fact, effects.VariablesChanged) and fact.call == call:
                element = None if fact.scope == call else elements.get(fact.scope, "")
                for name in (*fact.variables, *fact.removed):
                    before, value = values.get((fact.scope, name)), fact.variables.get(name)
                    values[fact.scope, name] = value
                    made = step.id, step.at, step.actor, step.action
                    yield Change(name, value, before, name in fact.removed, fact.scope, element, *made)


def variables_at(steps: Iterable[PastStep], call: int = 0, step: int | None = None) -> list[Change]:
    """The last change of each variable that existed after that step, or does now. The process's own come first."""
    so_far = [each for each in steps if step is None or each.id <= step]
    left = {fact.token for each in so_far for fact in each.facts if isinstance(fact, effects.ElementLeft)} - {call}
    last = {(change.scope, change.name): change for change in changes_in(so_far, call)}
    return [change for _, change in sorted(last.items()) if not change.removed and change.scope not in left]
