"""Working off batches. Items and their results commit together, so a restart or a second scheduler repeats nothing."""

from collections.abc import Callable

from django.db import DatabaseError
from django.db.models import F
from msgspec import convert

from orchestrator import clock
from orchestrator.database import query, transactional, update_rows
from orchestrator.database.transactions import is_deadlock, is_outage
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import apply
from orchestrator.processes import commands as c
from orchestrator.processes.writes import storable
from orchestrator.repair.models import Batch, BatchItem

# Few enough that other work never waits long for these instances, or for SQLite's one writer.
ITEMS_PER_TRANSACTION = 200

PENDING = """SELECT id, target FROM orchestrator_batchitem WHERE batch_id = %s AND outcome = 'pending'
             ORDER BY target LIMIT %s FOR UPDATE SKIP LOCKED"""


def work_on_batches() -> bool:
    """A few items of each running batch; says whether there were any. Where there is no batch, it only reads."""
    running = query("SELECT id FROM orchestrator_batch WHERE state = 'running' ORDER BY id")
    return sum(work_on(id) for (id,) in running) > 0


@transactional
def work_on(id: int) -> int:
    """Returns the number of items that it took."""
    batch = Batch.objects.get(id=id)
    items = query(PENDING, id, ITEMS_PER_TRANSACTION) if batch.state == Batch.State.RUNNING else []
    if items:
        command_for = commands_of(batch)
        errors = [
            each if isinstance(each, Exception) else None for each in _results([command_for(t) for _, t in items])
        ]
        rows = [
            ("failed", storable(str(error) or type(error).__name__), item) if error else ("done", None, item)
            for (item, _), error in zip(items, errors, strict=True)
        ]
        update_rows(BatchItem, ("outcome", "error"), rows)
        done = errors.count(None)
        counts = {"done": F("done") + done, "failed": F("failed") + len(items) - done}
        Batch.objects.filter(id=id).update(begun_at=batch.begun_at or clock.now(), **counts)
    # By the items and not by the counts, as an item is erased with its instance.
    if len(items) < ITEMS_PER_TRANSACTION and not BatchItem.objects.filter(batch=id, outcome="pending").exists():
        Batch.objects.filter(id=id, ended_at=None).update(state=Batch.State.FINISHED, ended_at=clock.now())
    return len(items)


def _results(commands: list[c.Command]) -> list[object]:
    """`apply` keeps apart all failures but the database's own, and one such item must not stop the batch either."""
    try:
        return list(transactional(apply)(commands))
    except DatabaseError as error:
        if is_outage(error) or is_deadlock(error):
            raise
        return [error] if len(commands) == 1 else [_results([command])[0] for command in commands]


def commands_of(batch: Batch) -> Callable[[int], c.Command]:
    # Their right to do it was checked when they started it.
    actor, reason = Actor(batch.actor, frozenset({Role.SERVICE})), batch.reason
    match batch.kind:
        case Batch.Kind.RETRY:
            return lambda id: c.RetryIncident(id, actor=actor, reason=reason, batch=batch.id)
        case Batch.Kind.ATTEMPTS:
            left = batch.parameters["attempts_left"]
            return lambda id: c.SetJobAttempts(id, left, actor=actor, reason=reason, batch=batch.id)
        case Batch.Kind.CANCEL:
            return lambda id: c.CancelInstance(id, actor=actor, reason=reason, batch=batch.id)
        case Batch.Kind.MIGRATE:
            plan = convert(batch.parameters["plan"], c.MigrationPlan)
            return lambda id: c.MigrateInstance(id, plan, actor=actor, reason=reason, batch=batch.id)
    suspended = batch.kind == Batch.Kind.SUSPEND
    return lambda id: c.SuspendInstance(id, suspended, actor=actor, reason=reason, batch=batch.id)
