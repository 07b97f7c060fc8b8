"""The scopes that must be open around a token that is put somewhere."""

from functools import lru_cache

from bpmn.diagram.model import Element, Moment
from bpmn.engine import scopes
from bpmn.engine.specs.base import FAULTS, Spec
from bpmn.engine.specs.build import ProcessSpec
from bpmn.engine.specs.containers import AdHocSubprocess
from bpmn.engine.specs.loops import LoopBody, MultiInstanceBody
from bpmn.engine.tokens import WORKING, Token
from bpmn.errors import Rejection
from bpmn.feel import Variables


def label(element: Element) -> str:
    return f"“{element.name}” ({element.id})" if element.name else element.id


def parts_of(specs: ProcessSpec, element: Element) -> list[Spec]:
    """The spec that has its flows, and after it, for a loop, that of its items."""
    outer = specs.task_specs[element.id + ("#started" if element.tokens_needed > 1 else "")]
    return [outer, specs.task_specs[f"{element.id}#item"]] if element.loop else [outer]


@lru_cache(maxsize=64)
def enclosing(specs: ProcessSpec) -> dict[str, list[Spec]]:
    """For each element, the scopes between the process and it, outermost first."""
    found: dict[str, list[Spec]] = {}
    pending: list[tuple[Element, list[Spec]]] = [(specs.start.element, [])]
    for parent, around in pending:
        for child in parent.children:
            found[child.id] = around
            if child.children:
                pending.append((child, [*around, *parts_of(specs, child)]))
    return found


def spawn_in(scope: Token, spec: Spec, variables: Variables) -> Token:
    """A token with variables of its own. In a multi-instance it is one more item, ahead of any yet to start."""
    token, body, notes = scope.spawn(spec), scope.task_spec, scope.internal_data
    if isinstance(body, MultiInstanceBody):
        loop, index = body.loop, notes["started"]
        if loop.sequential and len(scope.inner) > 1:
            raise Rejection(f"{label(body.element)} takes its items one at a time; cancel the current one first")
        own: Variables = dict.fromkeys(filter(None, (None if loop.needs_output else loop.output_variable, loop.item)))
        variables = own | {loop.index: index + loop.first_index} | variables
        for name, value in (("items", variables.get(loop.item or "")), ("outputs", None)):
            if name in notes:
                notes[name] = [*notes[name][:index], value, *notes[name][index:]]
                scopes.charge(scope, scopes.weigh(value))
        notes.update(started=index + 1, total=notes["total"] + 1)
        token.internal_data["index"] = index
    elif isinstance(body, LoopBody) and len(scope.inner) > 1:
        raise Rejection(f"{label(body.element)} is in a round already; cancel that first")
    scopes.write(token, variables, local=True)
    return token


def open_scope(parent: Token, spec: Spec) -> Token:
    """Enter a subprocess or a loop, and start nothing inside. Arm it once it holds a token."""
    token = spawn_in(parent, spec, {})
    spec.enter(token)
    try:
        spec._map_inputs(token)
    except FAULTS as fault:
        raise Rejection(f"{label(spec.element)} cannot be entered: {fault}") from None
    token.stage = WORKING
    pass_start(token)
    if isinstance(spec, MultiInstanceBody):
        token.internal_data.update(
            {"total": 0, "started": 0, "completed": 0} | ({"outputs": []} if spec.loop.output else {})
        )
    elif isinstance(spec, LoopBody):
        token.data["loopCounter"] = 0
    elif isinstance(spec, AdHocSubprocess):
        token.internal_data["left"] = []
    return token


def pass_start(token: Token) -> None:
    """Its start listeners count as run."""
    token.internal_data.pop("hooks", None)
    if count := sum(1 for spec in token.task_spec.hooks if spec.hook and spec.hook.moment <= Moment.START):
        token.internal_data["hooks"] = count


def arm(token: Token, listeners: list[Spec]) -> None:
    """A condition that holds already may interrupt the token, or have taken it away before its turn."""
    for spec in listeners:
        if token.alive and token.stage <= WORKING and (spec.is_boundary or "interrupted" not in token.internal_data):
            token.spawn(spec).run()
