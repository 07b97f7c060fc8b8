"""Training as a job. A run is a row; the scheduler gives one at a time to a process, which reports here."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from msgspec import to_builtins

from bpmn.errors import Conflict, NotFound
from orchestrator import clock
from orchestrator.audit.log import record
from orchestrator.database import lock_names, transactional
from orchestrator.learning.models import TrainingRun
from orchestrator.people.actors import Actor, Role

State = TrainingRun.State
OPEN = (State.WAITING, State.RUNNING)
# A process that has been silent for so long has died with its machine.
SILENCE_MAX = timedelta(minutes=1)
ATTEMPTS_MAX = 3


def start_run(model: str, changes: Mapping[str, Any], by: Actor) -> TrainingRun:
    """`changes` are settings as under `training` in a rule file, such as `{"algorithm": "drf", "gap": "P7D"}`."""
    # It brings numpy, which the scheduler should not wait for.
    from orchestrator.learning.recipes import deployed_recipe

    by.require(Role.DESIGNER, Role.SERVICE)
    changes = {name: value for name, value in changes.items() if value is not None}
    changes = to_builtins(changes)
    deployed_recipe(model).changed(changes)
    return queue(model, changes, by)


@transactional
def queue(model: str, changes: Mapping[str, Any], by: Actor) -> TrainingRun:
    lock_runs()
    if other := TrainingRun.objects.filter(model=model, state__in=OPEN).first():
        raise Conflict(f"{model} is already being trained, in run {other.id}; wait for it, or cancel it")
    run = TrainingRun.objects.create(
        model=model,
        changes=changes,
        state=State.WAITING,
        stage="Waiting for the scheduler",
        started_by=by.name,
        started_at=clock.now(),
    )
    record(by.name, "StartTraining", f"model {model}", run=run.id, **changes)
    return run


@transactional
def cancel_run(id: int, by: Actor) -> TrainingRun:
    """Its process stops at its next report, within seconds, and registers nothing."""
    by.require(Role.DESIGNER, Role.SERVICE)
    if not TrainingRun.objects.filter(id=id, state__in=OPEN).update(state=State.CANCELLED, ended_at=clock.now()):
        raise Conflict(f"the training run {id} has already ended: it is {find_run(id).state}")
    run = find_run(id)
    record(by.name, "CancelTraining", f"model {run.model}", run=id)
    return run


def find_run(id: int) -> TrainingRun:
    if run := TrainingRun.objects.filter(id=id).first():
        return run
    raise NotFound(f"there is no training run {id}")


def runs_of(model: str) -> QuerySet[TrainingRun]:
    """The newest first."""
    return TrainingRun.objects.filter(model=model if model.isprintable() else "").order_by("-id")


def claim_run() -> TrainingRun | None:
    """It writes nothing unless there is a run to begin."""
    return claim(run) if (run := next_run()) else None


def next_run() -> TrainingRun | None:
    runs = list(TrainingRun.objects.filter(state__in=OPEN).order_by("id"))
    is_busy = any(
        run.state == State.RUNNING and run.seen_at and clock.now() - run.seen_at < SILENCE_MAX for run in runs
    )
    return None if is_busy else next(iter(runs), None)


@transactional
def claim(run: TrainingRun) -> TrainingRun | None:
    lock_runs()
    if (still := next_run()) is None or (still.id, still.attempts) != (run.id, run.attempts):
        return None
    if run.attempts >= ATTEMPTS_MAX:
        error = f"it was interrupted {ATTEMPTS_MAX} times, by restarts or for lack of memory"
        held(run).update(state=State.FAILED, error=error, ended_at=clock.now())
        return None
    begun = {"stage": "Starting", "progress": 0, "seen_at": clock.now()}
    return find_run(run.id) if held(run).update(state=State.RUNNING, attempts=run.attempts + 1, **begun) else None


@transactional
def report_on(run: TrainingRun, **facts: object) -> bool:
    """Returns whether the run is still this attempt's to work on."""
    return bool(held(run).filter(state=State.RUNNING).update(seen_at=clock.now(), **facts))


def fail(run: TrainingRun, error: str) -> None:
    report_on(run, state=State.FAILED, error=error, ended_at=clock.now())


def put_back(run: TrainingRun) -> None:
    report_on(run, state=State.WAITING, stage="Interrupted; waiting to start again", progress=0)


def held(run: TrainingRun) -> QuerySet[TrainingRun]:
    return TrainingRun.objects.filter(id=run.id, attempts=run.attempts, state__in=OPEN)


def lock_runs() -> None:
    lock_names(["training runs"])
