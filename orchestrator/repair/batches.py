"""Starting and steering batches. What a batch is for is fixed when it starts, whatever matches its query later."""

from collections.abc import Collection
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet, Value
from msgspec import to_builtins

from bpmn.errors import Conflict, NotFound, Rejection
from orchestrator import catalog, clock
from orchestrator.audit.log import record
from orchestrator.database import insert_rows, transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes.commands import MigrationPlan
from orchestrator.processes.instances import owned_by
from orchestrator.processes.migrating import full_mapping
from orchestrator.processes.models import Incident, Instance, Job
from orchestrator.processes.writes import storable
from orchestrator.repair.models import Batch, BatchItem

Kind, State = Batch.Kind, Batch.State
Selection = QuerySet[Instance] | QuerySet[Incident] | QuerySet[Job] | Collection[int]
"""A query, or ids: of incidents for a retry, of jobs for setting attempts, else of instances."""

TARGETS: dict[str, Any] = {Kind.RETRY: Incident, Kind.ATTEMPTS: Job}
NARROWED: dict[str, dict[str, object]] = {
    Kind.RETRY: {"resolved_at": None},
    Kind.ATTEMPTS: {},
    Kind.CANCEL: {"ended_at": None, "root": None},
    Kind.SUSPEND: {"ended_at": None, "suspended": False},
    Kind.RESUME: {"ended_at": None, "suspended": True},
    Kind.MIGRATE: {"ended_at": None},
}


def targets(kind: str, query: QuerySet[Any], plan: MigrationPlan | None = None) -> QuerySet[Any]:
    """What a batch would work on: count it first. A query for instances stands for their incidents or jobs too."""
    model = TARGETS.get(kind, Instance)
    if query.model is model:
        found = model.objects.filter(id__in=query.values("id"))
    elif query.model is Instance:
        found = model.objects.filter(owned_by(Instance.objects.filter(id__in=query.values("id"))))
    elif model is Instance:
        found = model.objects.filter(id__in=query.values("instance"))
    else:
        raise TypeError(f"a {kind} batch cannot be chosen by {query.model.__name__}")
    narrowed: QuerySet[Any] = found.filter(**NARROWED[kind], **({"version": plan.source} if plan else {}))
    return narrowed


@transactional
def start(
    kind: str,
    selection: Selection,
    actor: Actor,
    reason: str = "",
    described: str = "",
    plan: MigrationPlan | None = None,
    attempts_left: int | None = None,
) -> Batch:
    """An id that names nothing, or nothing that it can be done to, gets that as its result."""
    actor.require(Role.SERVICE)
    if kind not in Kind.values:
        raise Rejection(f"a batch is one of {', '.join(Kind.values)}, not {kind!r}")
    if (kind == Kind.MIGRATE) != (plan is not None) or (kind == Kind.ATTEMPTS) != (attempts_left is not None):
        raise Rejection("a migration needs a plan, setting attempts needs a number, and no other batch takes either")
    if plan:
        full_mapping(catalog.current(), plan)
    parameters = to_builtins(
        {"plan": plan} if plan else {} if attempts_left is None else {"attempts_left": attempts_left}
    )
    batch = Batch.objects.create(
        kind=kind,
        parameters=parameters,
        selection=storable(described),
        reason=storable(reason),
        actor=actor.name,
        state=State.RUNNING,
        created_at=clock.now(),
        total=0,
    )
    if isinstance(selection, QuerySet):
        batch.total = _add_query(batch, targets(kind, selection, plan))
    else:
        batch.total = _add_ids(batch, sorted(set(selection)))
    if not batch.total:
        raise Rejection("nothing matches, so there is nothing to do")
    batch.save(update_fields=["total"])
    record(actor.name, "StartBatch", f"batch {batch.id}", batch.reason, kind=kind, total=batch.total, **parameters)
    return batch


def _owner_column(batch: Batch) -> str:
    return "instance" if batch.kind in TARGETS else "id"


def _add_query(batch: Batch, query: QuerySet[Any]) -> int:
    """Inside the database, so a million items take no memory."""
    rows = query.annotate(of_batch=Value(batch.id), item=F("id"), owner=F(_owner_column(batch)))
    if not rows.exists():
        return 0
    sql, parameters = rows.values("of_batch", "item", "owner").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {BatchItem._meta.db_table} (batch_id, target, instance_id) {sql}", parameters)
        return int(cursor.rowcount)


def _add_ids(batch: Batch, ids: list[int]) -> int:
    owners = dict(TARGETS.get(batch.kind, Instance).objects.filter(id__in=ids).values_list("id", _owner_column(batch)))
    insert_rows(BatchItem, ("batch_id", "target", "instance_id"), [(batch.id, id, owners.get(id)) for id in ids])
    return len(ids)


def find(id: int) -> Batch:
    batch = Batch.objects.filter(id=id).first()
    if batch is None:
        raise NotFound(f"there is no batch {id}")
    return batch


def results(id: int, outcome: str = BatchItem.Outcome.FAILED) -> QuerySet[BatchItem]:
    return BatchItem.objects.filter(batch=id, outcome=outcome).order_by("target")


def pause(id: int, actor: Actor) -> None:
    _steer(id, actor, State.PAUSED, "PauseBatch")


def resume(id: int, actor: Actor) -> None:
    _steer(id, actor, State.RUNNING, "ResumeBatch")


def stop(id: int, actor: Actor) -> None:
    """For good. What is done stays done, and the rest stay pending. Stopping a finished one dismisses its failures."""
    _steer(id, actor, State.STOPPED, "StopBatch")


@transactional
def _steer(id: int, actor: Actor, state: Batch.State, action: str) -> None:
    actor.require(Role.SERVICE)
    batch = Batch.objects.select_for_update().get(id=find(id).id)
    if batch.state == state:
        return
    if batch.ended_at and not (state == State.STOPPED and batch.failed):
        raise Conflict(f"the batch {id} has {batch.state}")
    batch.state, batch.ended_at = state, batch.ended_at or (clock.now() if state == State.STOPPED else None)
    batch.save(update_fields=["state", "ended_at"])
    record(actor.name, action, f"batch {id}")
