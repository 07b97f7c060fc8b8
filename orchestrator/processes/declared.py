"""The types that callers declare for variables. They are kept beside the instance, so the engine sees plain values."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from msgspec.structs import replace

from bpmn.feel import Variables, dumps, loads
from orchestrator.database import delete_rows, insert_rows, look_up
from orchestrator.processes.commands import Command, Deliver
from orchestrator.processes.models import DeclaredType
from orchestrator.processes.wave import FollowUp, Wave


def keeping_types(wave: Wave, carry_out: Callable[[Any], Any], command: Command) -> Any:
    """Carry out a command, and note its types for each root instance that it reached."""
    steps_before, follow_ups_before = len(wave.writes.steps), len(wave.follow_ups)
    result = carry_out(command)
    roots = {root for root, *_ in wave.writes.steps[steps_before:]}
    types = command.types or {}
    old_roots = [root for root in roots if not wave.roots[root].is_new]
    delete_rows(DeclaredType, ("root_id", "name"), [(root, name) for root in old_roots for name in types])
    rows = [(root, name, dumps(declaration)) for root in roots for name, declaration in types.items() if declaration]
    insert_rows(DeclaredType, ("root_id", "name", "declaration"), rows)
    # A signal reaches its subscribers in a later wave.
    wave.follow_ups[follow_ups_before:] = [
        FollowUp(replace(each.command, types=types), each.place) if isinstance(each.command, Deliver) else each
        for each in wave.follow_ups[follow_ups_before:]
    ]
    return result


def types_in(roots: Collection[int]) -> dict[int, Variables]:
    """By root and name. The last declaration of a name stands for all the scopes of a root."""
    found: dict[int, Variables] = defaultdict(dict)
    sql = "SELECT root_id, name, declaration FROM orchestrator_declaredtype WHERE root_id = ANY(%s)"
    for root, name, declaration in look_up(sql, list(roots)):
        found[root][name] = loads(declaration)
    return found
