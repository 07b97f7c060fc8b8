"""Commands, carried out. One that is refused changes nothing."""

from datetime import datetime

from msgspec import Struct

from bpmn.engine import scopes
from bpmn.engine.commands import (
    Assigned,
    Cancel,
    Command,
    Complete,
    Migrate,
    Modify,
    Retry,
    SetVariables,
    Start,
    ThrowError,
)
from bpmn.engine.context import Catalog
from bpmn.engine.effects import Effect
from bpmn.engine.instance import Instance
from bpmn.engine.snapshot import load, save
from bpmn.engine.specs.base import FAULTS
from bpmn.engine.specs.build import specs_of
from bpmn.engine.specs.hooks import assigned
from bpmn.engine.specs.raising import throw
from bpmn.engine.surgery import finishing
from bpmn.engine.surgery.migrating import Migration
from bpmn.engine.surgery.moving import Mover
from bpmn.engine.surgery.nesting import pass_start
from bpmn.engine.tokens import ARMED, WORKING, Fault, Token
from bpmn.errors import Blocked, Conflict, NotFound, Rejection, TooLarge
from bpmn.feel import Variables
from bpmn.limits import Limits

DEFAULT_LIMITS = Limits()


class Step(Struct, frozen=True):
    snapshot: str
    effects: list[Effect]


def step(
    snapshot: str | None, command: Command, now: datetime, catalog: Catalog, limits: Limits = DEFAULT_LIMITS
) -> Step:
    """Carry out one command, and run until every token waits. `snapshot` is None for a `Start`."""
    stepper = Stepper(snapshot, now, catalog, limits)
    effects = stepper.step(command)
    return Step(stepper.close(), effects)


class Stepper:
    """Several steps for one load and one save. A command that raises leaves no trace."""

    def __init__(self, snapshot: str | None, now: datetime, catalog: Catalog, limits: Limits = DEFAULT_LIMITS) -> None:
        self._snapshot = snapshot
        self._done: list[Command] = []
        self._instance = self._restored(Instance(now, catalog, limits))

    def step(self, command: Command) -> list[Effect]:
        try:
            effects = _carry_out(self._instance, command)
        except Exception as error:
            spoilt = self._instance
            if spoilt.effects or isinstance(command, Modify | Migrate) or not isinstance(error, Rejection):
                self._instance = self._restored(Instance(spoilt.now, spoilt.catalog, spoilt.limits))
            raise
        self._done.append(command)
        return effects

    def save(self) -> str:
        return save(self._instance)

    def close(self) -> str:
        """Save for the last time. Without their cycles, the tokens are freed at once and cost no garbage collection."""
        snapshot = self.save()
        for token in self._instance.tasks.values():
            del token.scope, token.workflow
        return snapshot

    def variables(self, number: int) -> Variables:
        """What `variables` reads from a snapshot for an open job, without the cost of making one."""
        token = _waiting(self._instance, number, "job")
        notes = token.internal_data
        headers: Variables = notes.get("headers", notes.get("properties", {}))
        return scopes.visible(token.scope) | headers | token.data

    def _restored(self, instance: Instance) -> Instance:
        """The engine is pure, so the same commands lead to the same state."""
        if self._snapshot is not None:
            load(self._snapshot, instance)
        for command in self._done:
            _carry_out(instance, command)
        return instance


def _carry_out(instance: Instance, command: Command) -> list[Effect]:
    if instance.completed:
        raise NotFound("this instance has ended")
    if isinstance(command, Start) == bool(instance.tasks):
        raise Conflict("an instance is started once, before any other command")
    match command:
        case Complete():
            token = _waiting(instance, command.token, "job", "task", "timer", "subscription")
            _admit(
                token,
                command.variables | command.local_variables,
                token.task_spec.element.keeps_results or bool(command.local_variables),
            )
            token.trigger(command.variables, command.local_variables)
        case Start():
            _start(instance, command)
            if command.moves:
                return _operate(instance, Modify(command.moves), is_new=True)
        case Modify() | Migrate():
            return _operate(instance, command)
        case ThrowError():
            _throw(_waiting(instance, command.token, "job", "task"), command)
        case SetVariables():
            _set_variables(instance, command)
        case Retry():
            token = _waiting(instance, command.token, "incident")
            token.end_wait()
            token._ready()
        case Assigned():
            assigned(_waiting(instance, command.token, "task"), command.user)
        case Cancel():
            instance.task_tree.cancel()
    return instance.run_to_rest()


def _operate(instance: Instance, command: Modify | Migrate, is_new: bool = False) -> list[Effect]:
    before = finishing.markings(instance)
    try:
        if isinstance(command, Migrate):
            Migration(instance, command).carry_out()
        else:
            _modify(instance, command, is_new)
    except Fault as fault:
        raise Rejection(str(fault)) from None
    effects = instance.run_to_rest()
    if obstacles := finishing.obstacles(instance, before, command.mapping if isinstance(command, Migrate) else {}):
        raise Blocked(f"the instance could not finish: {obstacle}" for obstacle in obstacles)
    return effects


def _modify(instance: Instance, command: Modify, is_new: bool) -> None:
    mover = Mover(instance)
    if is_new:
        mover.unarmed.append((instance.task_tree, instance.task_tree.task_spec.listeners))
    for change in command.changes:
        if isinstance(change, SetVariables):
            _set_variables(instance, change)
        else:
            mover.move(change)
    mover.settle()


def _waiting(instance: Instance, number: int, *kinds: str) -> Token:
    token = instance.tasks.get(number)
    if token is None or token.wait not in kinds:
        raise NotFound(f"token {number} is not an open {' or '.join(kinds)}; it may have ended meanwhile")
    return token


def _admit(token: Token, variables: Variables, local: bool) -> scopes.Write:
    try:
        planned = scopes.Write(token, variables, local)
        scopes.make_room(token, planned.growth)
    except Fault as fault:
        raise TooLarge(str(fault)) from None
    return planned


def _start(instance: Instance, command: Start) -> None:
    process = instance.catalog.process(command.version)
    starts = [start for start in process.starts if command.element in (None, start.element)]
    if len(starts) > 1 and command.element is None:
        starts = [start for start in starts if start.kind == "plain"]
    if not starts and not command.moves:
        wanted = f"start event {command.element}" if command.element else "plain start event; name the one to use"
        raise NotFound(f"the process {process.key} has no {wanted}")
    instance.spec = specs_of(process)
    root = instance.task_tree = Token(instance, instance.spec.start, None, 0)
    root.version = command.version
    if process.asks_execution:
        root.internal_data["origin"] = [command.instance, command.started_by]
    planned = _admit(root, command.variables, local=True)
    by_event = not command.moves and starts[0].kind != "plain"
    if by_event:
        root.internal_data["start"] = [starts[0].element, {}, {}]
    if by_event and process.elements[starts[0].element].keeps_results:
        root.internal_data["start"][1] = command.variables
    else:
        planned.apply()
    if command.business_key:
        root.internal_data["key"] = command.business_key
    if command.moves:
        root.stage = WORKING
        pass_start(root)
    else:
        root._ready()


def _throw(token: Token, command: ThrowError) -> None:
    _admit(token, command.variables | {"": [command.code, command.message]}, local=True)
    token.end_wait()
    try:
        throw(token, "error", command.code, command.message, command.variables)
    except FAULTS as fault:
        # A retry offers the job or task again.
        token.stage, token.cause = ARMED, str(fault)
        token.error()


def _set_variables(instance: Instance, command: SetVariables) -> None:
    token = instance.tasks.get(-command.token) or instance.tasks.get(command.token)
    if token is None or command.token < 0:
        raise NotFound(f"token {command.token} has ended or never existed")
    _admit(token, command.variables, command.local).apply()
    scopes.remove(token, command.removed, command.local)
