"""Variable edits and token moves, made together, and the difference that they make."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2s

from msgspec import Struct
from msgspec.structs import asdict, replace

from bpmn import engine
from bpmn.engine import commands as orders
from bpmn.engine import effects
from bpmn.errors import Conflict, NotFound, Rejection
from bpmn.feel import Value, Variables
from orchestrator.people.actors import Role
from orchestrator.processes.commands import RepairInstance
from orchestrator.processes.instances import locked_places
from orchestrator.processes.wave import Wave


class VariableChange(Struct, frozen=True):
    scope: int
    name: str
    kind: str
    """"added", "changed" or "removed"."""
    before: Value
    after: Value


class Difference(Struct, frozen=True):
    """All that a repair does, until everything waits again."""

    variables: list[VariableChange]
    cancelled: list[effects.ElementLeft]
    passed: list[effects.ElementLeft]
    started: list[effects.ElementEntered]
    """Those that it is in afterwards."""
    waits: list[effects.Wait]
    """The jobs, tasks, timers, subscriptions and incidents that are new."""
    sent: list[effects.Sent]
    ends: str | None
    """"completed" or "cancelled", if the root does."""


def mark_of(snapshot: str | None) -> str:
    """Changes when a token or a variable does, and not when a job fails or a task is claimed."""
    return blake2s((snapshot or "").encode(errors="replace"), digest_size=8).hexdigest()


def desk(wave: Wave, commands: list[RepairInstance]) -> Callable[[RepairInstance], Difference]:
    place_of = locked_places(wave, commands)

    def repair(command: RepairInstance) -> Difference:
        command.actor.require(Role.SERVICE)
        root, call = place_of(command)
        if not command.changes:
            raise Rejection("a repair needs at least one change")
        before = wave.snapshot(root)
        if command.mark not in (None, mark_of(before)):
            raise Conflict(f"the instance {command.id} has moved since this repair was staged; look at it again")
        changes = tuple(within(call, change) for change in command.changes)

        def account(done: Sequence[effects.Effect]) -> Variables:
            moves = [described(change, done) for change in changes if not isinstance(change, orders.SetVariables)]
            return {"moves": moves, "variables": [asdict(change) for change in variable_changes(before, done)]}

        return difference(before, wave.step(root, orders.Modify(changes), command, account))

    return repair


def within(call: int, change: orders.SetVariables | orders.Move) -> orders.SetVariables | orders.Move:
    """A change is to the instance that the command names, which may have been called."""
    if isinstance(change, orders.SetVariables):
        return replace(change, token=change.token or call)
    return change if isinstance(change, orders.CancelToken) else replace(change, call=change.call or call)


def described(move: orders.Move, done: Sequence[effects.Effect]) -> Variables:
    told = {name: value for name, value in asdict(move).items() if value and not name.endswith("variables")}
    for effect in done:
        if isinstance(effect, effects.ElementLeft) and effect.token == told.get("token"):
            told["element"] = effect.element
    return {"move": type(move).__name__} | told


def difference(before: str, done: Sequence[effects.Effect]) -> Difference:
    left = [effect for effect in done if isinstance(effect, effects.ElementLeft)]
    gone = {effect.token for effect in left}
    waits: dict[int, effects.Wait] = {}
    for effect in done:
        if isinstance(effect, effects.Wait):
            waits[effect.token] = effect
        elif isinstance(effect, effects.WaitEnded):
            waits.pop(effect.token, None)
    ends = [effect for effect in done if isinstance(effect, effects.ProcessEnded) and not effect.call]
    return Difference(
        variables=variable_changes(before, done),
        cancelled=[effect for effect in left if effect.cancelled],
        passed=[effect for effect in left if not effect.cancelled],
        started=[each for each in done if isinstance(each, effects.ElementEntered) and each.token not in gone],
        waits=list(waits.values()),
        sent=[effect for effect in done if isinstance(effect, effects.Sent)],
        ends=("completed" if ends[0].element else "cancelled") if ends else None,
    )


def variable_changes(before: str, done: Sequence[effects.Effect]) -> list[VariableChange]:
    changes: dict[tuple[int, str], VariableChange] = {}
    for effect in done:
        if isinstance(effect, effects.VariablesChanged):
            had: Variables = {}
            with suppress(NotFound):
                had = engine.variables(before, effect.scope, local=True, properties=False)
            for name in (*effect.variables, *effect.removed):
                kind = "removed" if name in effect.removed else "changed" if name in had else "added"
                changes[effect.scope, name] = VariableChange(
                    effect.scope, name, kind, had.get(name), effect.variables.get(name)
                )
    return list(changes.values())
