"""Where the tokens of an instance are, for someone who may want to move them."""

from datetime import UTC, datetime

from msgspec import Struct

from bpmn.engine.context import Catalog
from bpmn.engine.effects import WaitKind
from bpmn.engine.instance import Instance
from bpmn.engine.snapshot import load
from bpmn.feel import Variables
from bpmn.limits import Limits


class Position(Struct, frozen=True):
    call: int
    token: int
    scope: int
    """The token of the enclosing subprocess or multi-instance, else `call`."""
    element: str
    name: str
    is_body: bool
    """The whole of a loop or multi-instance."""
    wait: WaitKind | None
    variables: Variables
    """Its own."""


def positions(snapshot: str, catalog: Catalog) -> list[Position]:
    """Outer ones first, in all the processes of the tree."""
    instance = Instance(datetime.min.replace(tzinfo=UTC), catalog, Limits())
    load(snapshot, instance)
    return [
        Position(t.call, t.id, t.scope.shown_id, spec.element.id, spec.element.name, spec.is_body, t.wait, t.data)
        for t in instance.tasks.values()
        if (spec := t.task_spec).shown
    ]
