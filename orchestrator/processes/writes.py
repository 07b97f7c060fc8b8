"""What a wave of commands has changed, written with one statement for each table."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec import json

from bpmn.engine import effects
from orchestrator.database import delete_rows, insert_rows, look_up, together, update_rows
from orchestrator.processes.models import Incident, Instance, Job, State, Step, Subscription, Task, Timer
from orchestrator.processes.models.unread import Unread
from orchestrator.processes.task_audiences import Audience, store
from orchestrator.processes.task_rows import follow_cases

Token = tuple[int, int]
"""A root instance, and a token in it."""

WAIT = ("root_id", "token", "instance_id", "element", "created_at")
TASK = (
    *("name", "form", "state", "assignee", "audience", "personal", "four_eyes"),
    *("priority", "due", "due_explained", "snoozed_until", "escalate_to"),
)
MESSAGES = frozenset({"SendMessage", "Correlate", "ReleaseHeld"})
TABLES: dict[type[effects.Wait], tuple[effects.WaitKind, Any, tuple[str, ...]]] = {
    effects.JobCreated: ("job", Job, ("topic", "attempts_left", "available_at")),
    effects.TimerSet: ("timer", Timer, ("due",)),
    effects.Subscribed: ("subscription", Subscription, ("kind", "name", "key")),
    effects.IncidentRaised: ("incident", Incident, ("source", "cause")),
    effects.TaskCreated: ("task", Task, TASK),
}
KIND_OF_SOURCE = {Incident.Source.ELEMENT: "incident", Incident.Source.JOB: "job", Incident.Source.TIMER: "timer"}


@dataclass(slots=True)
class InstanceRow:
    id: int
    process: str
    version_id: int
    revision: int
    business_key: str
    state: str = State.ACTIVE.value
    snapshot: str | None = None
    call: int = 0
    start_key: str | None = None
    # The rest is only written.
    started_at: datetime | None = None
    ended_at: datetime | None = None
    end_element: str | None = None
    root_id: int | None = None
    caller_id: int | None = None
    request_id: str | None = None
    event: int | None = None

    @property
    def is_new(self) -> bool:
        return self.started_at is not None

    @property
    def is_active(self) -> bool:
        return self.state == "active"


INSTANCE = tuple(column.name for column in fields(InstanceRow))
INSTANCE_READ = ", ".join(INSTANCE[: INSTANCE.index("started_at")])
INSTANCE_MOVED = ("snapshot", "revision")
INSTANCE_ENDED = ("snapshot", "state", "ended_at", "end_element")


@dataclass
class Writes:
    instances: dict[int, InstanceRow] = field(default_factory=dict)
    steps: list[tuple[int, datetime, str, str, str]] = field(default_factory=list)
    begun: dict[str, dict[Token, tuple[int, Any]]] = field(default_factory=lambda: defaultdict(dict))
    ended: dict[str, set[Token]] = field(default_factory=lambda: defaultdict(set))

    def begin_wait(self, root: int, instance: int, wait: effects.Wait) -> None:
        self.begun[TABLES[type(wait)][0]][root, wait.token] = instance, wait

    def end_wait(self, root: int, wait: effects.WaitEnded) -> None:
        if self.begun[wait.kind].pop((root, wait.token), None) is None:
            self.ended[wait.kind].add((root, wait.token))

    def flush(self, now: datetime) -> None:
        with together():
            self.write_instances()
            insert_rows(Step, ("root_id", "at", "actor", "action", "facts"), self.steps)
            if self.steps:
                insert_rows(Unread, ("roots",), [(json.encode(list({step[0] for step in self.steps})).decode(),)])
            for kind, model, columns in TABLES.values():
                # What ends goes first: its token may wait again.
                self.end_waits(kind, model, now)
                rows = [
                    (root, token, instance, wait.element, now, *details_of(wait, now))
                    for (root, token), (instance, wait) in self.begun[kind].items()
                ]
                insert_rows(model, WAIT + columns, rows)
        self.write_tasks(now)

    def write_instances(self) -> None:
        # An instance that ends frees its key for a new one.
        old = [row for row in self.instances.values() if not row.is_new]
        for columns, active in ((INSTANCE_MOVED, True), (INSTANCE_ENDED, False)):
            values = attrgetter(*columns, "id")
            update_rows(Instance, columns, [values(row) for row in old if row.is_active == active])
        values = attrgetter(*INSTANCE)
        insert_rows(Instance, INSTANCE, [values(row) for row in self.instances.values() if row.is_new])

    def end_waits(self, kind: effects.WaitKind, model: Any, now: datetime) -> None:
        if model is Incident:
            self.resolve_incidents(now)
        elif model is not Task:
            delete_rows(model, ("root_id", "token"), self.ended[kind])
        elif tasks := self.ended[kind]:
            sql = "SELECT id, root_id, token FROM orchestrator_task WHERE root_id = ANY(%s) AND ended_at IS NULL"
            rows = look_up(sql, list({root for root, _ in tasks}))
            cancelled = [(State.CANCELLED.value, now, id) for id, root, token in rows if (root, token) in tasks]
            update_rows(Task, ("state", "ended_at"), cancelled)

    def resolve_incidents(self, now: datetime) -> None:
        if roots := {root for tokens in self.ended.values() for root, _ in tokens}:
            sql = "SELECT id, root_id, token, source, resolved_at FROM orchestrator_incident WHERE root_id = ANY(%s)"
            resolved = [
                (now, id)
                for id, root, token, source, resolved_at in look_up(sql, list(roots))
                if not resolved_at and source in KIND_OF_SOURCE and (root, token) in self.ended[KIND_OF_SOURCE[source]]
            ]
            update_rows(Incident, ("resolved_at",), resolved)

    def write_tasks(self, now: datetime) -> None:
        # A look at the text spares the query for all those instances in which nobody has work.
        rows = self.instances.values()
        if snapshots := {row.id: row.snapshot for row in rows if row.snapshot and '"task"' in row.snapshot}:
            store(audience_of(task) for _, task in self.begun["task"].values())
            messaged = {root for root, _, _, action, _ in self.steps if action in MESSAGES}
            follow_cases(snapshots, self.begun["task"], messaged, now)


def audience_of(task: effects.TaskCreated) -> Audience:
    return Audience().joined(task.candidate_users, task.candidate_groups)


def details_of(wait: effects.Wait, now: datetime) -> tuple[object, ...]:
    match wait:
        case effects.JobCreated():
            return wait.topic, wait.attempts_max, now
        case effects.TimerSet():
            return (wait.due,)
        case effects.Subscribed():
            return wait.kind, wait.name, wait.key
        case effects.IncidentRaised():
            return Incident.Source.ELEMENT.value, storable(wait.cause)
        case effects.TaskCreated():
            audience = audience_of(wait).id
            who = wait.assignee, audience, bool(wait.assignee and not audience), " ".join(wait.four_eyes)
            escalate_to = json.encode(wait.escalate_to).decode() if wait.escalate_to else None
            when = wait.priority, wait.due, wait.due_explained, wait.follow_up, escalate_to
            return wait.name, wait.form, State.ACTIVE.value, *who, *when
    raise TypeError(wait)


def storable(text: str) -> str:
    """Someone else's error text, as both databases can keep it."""
    return text[:100_000].replace("\0", "").encode(errors="replace").decode()
