"""Starting, changing and cancelling instances."""

from collections.abc import Callable, Sequence

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from bpmn import engine
from bpmn.engine import commands as orders
from bpmn.engine import effects
from bpmn.errors import NotFound, Rejection
from bpmn.feel import Variables
from bpmn.feel.comparison import equal
from orchestrator.catalog.models import Kind, Version
from orchestrator.database import lock_names, look_up
from orchestrator.people.actors import Role
from orchestrator.processes import history
from orchestrator.processes.commands import CancelInstance, OnInstance, Placed, SetVariables, Started, StartProcess
from orchestrator.processes.keys import check_keys
from orchestrator.processes.models import Instance
from orchestrator.processes.wave import Wave


def starting(wave: Wave, commands: list[StartProcess]) -> Callable[[StartProcess], Placed]:
    earlier: dict[tuple[str, str], int] = {}
    if ids := [command.id for command in commands if command.id]:
        lock_names(ids)
        sql = "SELECT process, request_id, id FROM orchestrator_instance WHERE request_id = ANY(%s)"
        earlier = {(process, id): instance for process, id, instance in look_up(sql, ids)}

    def start(command: StartProcess) -> Placed:
        command.actor.require(Role.SERVICE, Role.DESIGNER)
        check_keys(business_key=command.business_key, id=command.id)
        version = version_named(wave, command.process)
        if command.id and (version.key, command.id) in earlier:
            return Placed(earlier[version.key, command.id], started=True, repeated=True)
        wave.require_startable(version.id)
        if command.moves:
            command.actor.require(Role.SERVICE)
        order = orders.Start(version.id, command.variables, command.business_key, command.element, command.moves)
        root, done = wave.start(order, command)
        if command.id:
            root.request_id = command.id
            earlier[version.key, command.id] = root.id
        if any(isinstance(effect, effects.Sent | effects.Subscribed) for effect in done):
            return Placed(root.id, started=True)
        ended = not root.is_active
        return Started(root.id, True, process=version.key, number=version.number, version=version.id, has_ended=ended)

    return start


def version_named(wave: Wave, process: str | int) -> Version:
    version = wave.catalog.version(process) if isinstance(process, int) else wave.catalog.newest(Kind.PROCESS, process)
    if version is None or version.kind != Kind.PROCESS:
        raise NotFound(f"no process {process!r} is deployed")
    return version


def locked_places(wave: Wave, commands: Sequence[OnInstance]) -> Callable[[OnInstance], tuple[int, int]]:
    """Locks their roots, and returns the function that gives a command's root and call."""
    sql = "SELECT id, coalesce(root_id, id), call FROM orchestrator_instance WHERE id = ANY(%s)"
    places = {id: (root, call) for id, root, call in look_up(sql, [command.id for command in commands])}
    wave.lock({root for root, _ in places.values()})

    def place_of(command: OnInstance) -> tuple[int, int]:
        if command.id not in places or places[command.id][0] not in wave.roots:
            raise NotFound(f"there is no instance {command.id}")
        return places[command.id]

    return place_of


def changing(wave: Wave, commands: list[SetVariables | CancelInstance]) -> Callable[..., None]:
    place_of = locked_places(wave, commands)

    def change(command: SetVariables | CancelInstance) -> None:
        command.actor.require(Role.SERVICE)
        root, call = place_of(command)
        if isinstance(command, SetVariables):
            order = orders.SetVariables(command.variables, command.removed, command.token or call, command.local)
            wave.step(root, order, command)
        elif call:
            raise Rejection(f"the instance {command.id} was called by another; cancel their root, {root}")
        else:
            wave.step(root, orders.Cancel(), command)

    return change


def variables_of(instance: Instance, token: int | None = None, local: bool = False) -> Variables:
    """As they are now, or as a root left them. A called instance that has ended keeps them only in its history."""
    snapshot = (instance.root or instance).snapshot
    assert snapshot is not None
    return engine.variables(snapshot, token or instance.call, local)


def last_variables(snapshot: str, root: int, call: int) -> Variables:
    """Those of a process itself, even if it was called and has ended."""
    try:
        return engine.variables(snapshot, call)
    except NotFound:
        past = history.variables_in(history.steps_of(root))
        return {each.name: each.value for each in past if each.call == each.scope == call and not each.removed}


def has_values(snapshot: str, token: int, wanted: Variables) -> bool:
    """Whether all of these are visible from a token."""
    variables = engine.variables(snapshot, token) if wanted else {}
    return all(name in variables and equal(variables[name], value) for name, value in wanted.items())


def owned_by(instances: QuerySet[Instance]) -> Q:
    """The waits of these instances. It names their roots too, as waits are indexed by those alone."""
    return Q(root__in=instances.values(tree=Coalesce("root", "id")), instance__in=instances)
