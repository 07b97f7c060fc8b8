"""Commands of one kind, applied together: locked at once, stepped in memory, and written at once."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.conf import settings
from django.db import Error as DatabaseFailure
from msgspec import Struct
from msgspec.structs import replace

from bpmn import engine
from bpmn.engine import commands as orders
from bpmn.engine import effects
from bpmn.errors import Conflict, NotFound
from bpmn.feel import Value, Variables
from orchestrator import catalog, clock
from orchestrator.audit.log import record
from orchestrator.database import look_up, reserve_ids, update_rows
from orchestrator.people.actors import SYSTEM, Role
from orchestrator.processes import freezing, history, links, trouble
from orchestrator.processes.commands import Command, Intervention, SendMessage, SendSignal, StartProcess
from orchestrator.processes.definitions import Definitions
from orchestrator.processes.growth import Shortener
from orchestrator.processes.models import Incident, Instance, Job, State, SuspendedVersion, Wait
from orchestrator.processes.writes import INSTANCE_READ, InstanceRow, Writes, storable

Address = tuple[str, str]
"""A message's name and correlation key."""
Account = Callable[[list[effects.Effect]], Variables]
"""What to note in the history, given what a step did."""

# Commands often return to an instance, and loading a large one costs far more than a step.
LOADED_MAX = 16


class Spoilt(Exception):
    """A crash, its cause, has left the wave's instances and rows at odds. The transaction must be undone."""


@dataclass(frozen=True, slots=True)
class Place:
    """Where in an instance something waits, or was sent from."""

    root: int
    instance: int
    token: int
    element: str


@dataclass(frozen=True, slots=True)
class FollowUp:
    """A command that another has caused. Nobody awaits its result, so its failure is an incident at `place`."""

    command: Command
    place: Place | None


class Wave:
    def __init__(self, size: int) -> None:
        self.catalog = catalog.current()
        self.roots: dict[int, InstanceRow] = {}
        self.suspended: set[int] = set()
        """Of the roots."""
        self.writes = Writes()
        self.beforehand: list[Callable[[], object]] = []
        self.afterwards: list[Callable[[], object]] = []
        """What a desk has gathered from its commands, to write at once before or after the rest."""
        self.follow_ups: list[FollowUp] = []
        self.opened: set[Address] = set()
        """Where a held message may now be taken."""
        self.ready_topics: set[str] = set()
        self.stepped: int | None = None
        """The root that the current command has come to, for the log of a crash."""
        self._size = size
        self._loaded: dict[int, tuple[engine.Stepper, Shortener]] = {}
        self._spare_ids: list[int] = []
        self._called: dict[int, dict[int, InstanceRow]] = {}
        self._limits = settings.LIMITS

    @cached_property
    def now(self) -> datetime:
        """Read only once the locks are held, or an instance's history could run backwards."""
        return clock.now()

    def lock(self, roots: Collection[int]) -> None:
        if wanted := [root for root in roots if root not in self.roots]:
            self._lock("= ANY(%s)", wanted)

    def lock_owners(self, model: type[Wait], ids: list[int]) -> None:
        self._lock(f"= ANY(ARRAY(SELECT root_id FROM {model._meta.db_table} WHERE id = ANY(%s)))", ids)

    def _lock(self, among: str, ids: list[int]) -> None:
        sql = f"SELECT {INSTANCE_READ}, suspended FROM orchestrator_instance WHERE id {among} ORDER BY id FOR UPDATE"
        rows = look_up(sql, ids)
        self.roots |= {row[0]: InstanceRow(*row[:-1]) for row in rows}
        self.suspended.update(row[0] for row in rows if row[-1])

    def require_running(self, root: int) -> None:
        if root in self.suspended:
            raise Conflict(f"the instance {root} is suspended; an admin must resume it first")

    def require_startable(self, version: int) -> None:
        if version in self._suspended_versions:
            raise Conflict(
                f"the process {self.catalog.version(version).key} is suspended; an admin must resume it first"
            )

    @cached_property
    def _suspended_versions(self) -> set[int]:
        return {id for (id,) in look_up(f"SELECT version_id FROM {SuspendedVersion._meta.db_table}")}

    def _definitions(self, revision: int) -> Definitions:
        return Definitions(self.catalog, revision, lambda: self._suspended_versions)

    def start(self, order: orders.Start, cause: Command) -> tuple[InstanceRow, list[effects.Effect]]:
        version = self.catalog.version(order.version)
        revision = max(self.catalog.revision, version.deployment_id)
        id, by_hand = self._new_id(), isinstance(cause, StartProcess) and cause.actor.name != SYSTEM.name
        order = replace(order, instance=str(id), started_by=cause.actor.name if by_hand else None)
        step = engine.step(None, order, self.now, self._definitions(revision), self._limits)
        root = InstanceRow(id, version.key, version.id, revision, order.business_key, started_at=self.now)
        root.snapshot = step.snapshot
        self.roots[root.id] = root
        self._record(root, step.effects, step.effects, cause)
        return root, step.effects

    def step(
        self, root_id: int, order: orders.Command, cause: Command, account: Account | None = None, /, **noted: Value
    ) -> list[effects.Effect]:
        root, self.stepped = self.roots.get(root_id), root_id
        if root is None or not root.is_active:
            raise NotFound(f"the instance {root_id} has ended")
        if not isinstance(cause, Intervention):
            self.require_running(root_id)
        stepper, shortener = self._loaded.get(root_id) or self._load(root)
        done = stepper.step(order)
        facts = (shortener.shortened(fact) if type(fact) is effects.VariablesChanged else fact for fact in done)
        self._record(root, done, facts, cause, **noted, **(account(done) if account else {}))
        return done

    def running(self, root: int, call: int) -> InstanceRow:
        instance = self._called_by(self.roots[root]).get(call) if call else self.roots[root]
        if instance is None or not instance.is_active:
            raise NotFound("this instance has ended")
        return instance

    @contextmanager
    def at_revision(self, root: int, revision: int) -> Iterator[None]:
        """The root takes its decisions and forms from this revision from now on, unless the block fails."""
        self._save(root)
        row = self.roots[root]
        before, row.revision = row.revision, revision
        try:
            yield
        except Exception:
            self._loaded.pop(root, None)
            row.revision = before
            raise

    def _load(self, root: InstanceRow) -> tuple[engine.Stepper, Shortener]:
        if len(self._loaded) == LOADED_MAX:
            self._save(next(iter(self._loaded)))
        stepper = engine.Stepper(root.snapshot, self.now, self._definitions(root.revision), self._limits)
        self._loaded[root.id] = stepper, Shortener(root.snapshot or "")
        return self._loaded[root.id]

    def _save(self, root: int) -> None:
        if loaded := self._loaded.pop(root, None):
            try:
                self.roots[root].snapshot = loaded[0].close()
            except Exception as bug:
                raise Spoilt from bug

    def variables(self, root: int, token: int) -> Variables:
        return engine.variables(self.snapshot(root), token)

    def snapshot(self, root: int) -> str:
        self._save(root)
        return self.roots[root].snapshot or ""

    def flush(self) -> None:
        for root in list(self._loaded):
            self._save(root)
        for write in self.beforehand:
            write()
        links.index_links(self.catalog, self.writes.instances.values())
        self.writes.flush(self.now)
        for write in self.afterwards:
            write()
        if self.suspended:
            self._keep_suspended()
        for instance, incident in self.writes.begun["incident"].values():
            trouble.log_incident(instance, incident.element, Incident.Source.ELEMENT)

    def _keep_suspended(self) -> None:
        """An intervention may have begun waits, called processes or ended them."""
        touched = self.suspended.intersection(step[0] for step in self.writes.steps)
        freezing.freeze(touched)
        rows = [row for row in self.writes.instances.values() if row.is_new or not row.is_active]
        flags = [(row.is_active, row.id) for row in rows if not row.is_new or row.root_id in touched]
        update_rows(Instance, ("suspended",), flags)

    def note(self, root: int, cause: Command, *facts: Struct, **noted: Value) -> None:
        """Put a command into the instance's history."""
        if isinstance(cause, Intervention):
            noted |= self._account_for(root, cause)
        encoded = history.encoded((history.Noted(noted), *facts) if noted else facts)
        self.writes.steps.append((root, self.now, cause.actor.name, type(cause).__name__, encoded))

    def _account_for(self, root: int, cause: Intervention) -> Variables:
        reason = storable(cause.reason)
        if cause.batch is None and cause.actor.has(Role.ADMIN) and cause.actor.name != SYSTEM.name:
            action = "ResumeInstance" if getattr(cause, "suspended", None) is False else type(cause).__name__
            record(cause.actor.name, action, f"instance {root}", reason, instance=root)
        return {name: value for name, value in (("reason", reason), ("batch", cause.batch)) if value}

    def raise_incident(
        self, place: Place, source: Incident.Source, cause: str, unsent: str | None = None, job: Job | None = None
    ) -> None:
        """For what fails outside the engine."""
        trouble.log_incident(place.instance, place.element, source, job)
        Incident.objects.create(
            root_id=place.root,
            instance_id=place.instance,
            token=place.token,
            element=place.element,
            created_at=self.now,
            source=source,
            cause=storable(cause),
            unsent=unsent,
        )

    def _record(
        self, root: InstanceRow, done: list[effects.Effect], facts: Iterable[Struct], cause: Command, **noted: Value
    ) -> None:
        self.writes.instances[root.id] = root
        try:
            self.note(root.id, cause, *facts, **noted)
            for effect in done:
                if type(effect) not in ONLY_HISTORY:
                    self._carry_out(root, effect)
        except DatabaseFailure:
            raise
        except Exception as bug:
            raise Spoilt from bug

    def _carry_out(self, root: InstanceRow, effect: effects.Effect) -> None:
        match effect:
            case effects.WaitEnded():
                self.writes.end_wait(root.id, effect)
            case effects.Wait():
                self.writes.begin_wait(root.id, self._instance(root, effect.call).id, effect)
                if isinstance(effect, effects.JobCreated):
                    self.ready_topics.add(effect.topic)
                elif isinstance(effect, effects.Subscribed) and effect.kind == "message":
                    self.opened.add((effect.name, effect.key))
            case effects.ProcessEnded():
                self._end(self._instance(root, effect.call), effect.element)
            case effects.ProcessCalled():
                self._call(root, effect)
            case effects.MessageSent():
                self._send(root, effect, SendMessage(effect.name, effect.key, effect.variables))
            case effects.SignalSent():
                self._send(root, effect, SendSignal(effect.name, effect.variables, sender=root.id))

    def _send(self, root: InstanceRow, sent: effects.Sent, command: Command) -> None:
        place = Place(root.id, self._instance(root, sent.call).id, sent.token, sent.element)
        self.follow_ups.append(FollowUp(command, place))

    def _end(self, instance: InstanceRow, element: str | None) -> None:
        instance.state = (State.CANCELLED if element is None else State.COMPLETED).value
        instance.ended_at, instance.end_element = self.now, element
        self.writes.instances[instance.id] = instance
        if instance.start_key and (newest := self.catalog.newest("process", instance.process)):
            starts = catalog.process_of(newest).starts
            self.opened |= {(start.name, instance.start_key) for start in starts if start.kind == "message"}

    def _call(self, root: InstanceRow, called: effects.ProcessCalled) -> None:
        key = self.catalog.version(called.version).key
        row = InstanceRow(self._new_id(), key, called.version, root.revision, called.business_key, call=called.call)
        row.started_at, row.root_id, row.caller_id = self.now, root.id, self._instance(root, called.caller).id
        self._called_by(root)[called.call] = self.writes.instances[row.id] = row

    def _instance(self, root: InstanceRow, call: int) -> InstanceRow:
        return self._called_by(root)[call] if call else root

    def _called_by(self, root: InstanceRow) -> dict[int, InstanceRow]:
        if root.id not in self._called:
            sql = f"SELECT {INSTANCE_READ} FROM orchestrator_instance WHERE root_id = %s AND ended_at IS NULL"
            rows = [] if root.is_new else [InstanceRow(*row) for row in look_up(sql, root.id)]
            self._called[root.id] = {row.call: row for row in rows}
        return self._called[root.id]

    def _new_id(self) -> int:
        if not self._spare_ids:
            self._spare_ids = reserve_ids(Instance, self._size)[::-1]
        return self._spare_ids.pop()


ONLY_HISTORY = frozenset({effects.ElementEntered, effects.ElementLeft, effects.FlowTaken, effects.VariablesChanged})
