"""Taking a task, and answering it."""

from contextlib import suppress

from bpmn.errors import Conflict, NotFound
from bpmn.feel import Variables
from orchestrator.cases.case import open_case, sees_cases
from orchestrator.cases.queues import Queue, tasks_in
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.processes import ClaimTask, CompleteTask, apply_one
from orchestrator.processes.models import Task


def take_next(actor: Actor, search: str = "") -> int | None:
    """Claim the most urgent task that is available. Whoever loses the race for one gets the next."""
    available = tasks_in(Queue.AVAILABLE, actor, search).values_list("id", flat=True)
    lost: list[int] = []
    while (task := available.exclude(id__in=lost).first()) is not None:
        with suppress(Conflict, NotFound):
            apply_one(ClaimTask(task, actor=actor))
            return task
        lost.append(task)
    return None


def next_for(actor: Actor) -> int | None:
    """Their own tasks come before new ones."""
    return tasks_in(Queue.MINE, actor).values_list("id", flat=True).first() or take_next(actor)


def submit(task: int, actor: Actor, answers: Variables, alerts_shown: int = 0) -> bool:
    """False if the actor had submitted it already; their first answers then stand."""
    has_alerts = open_case(task, actor).alerts is not None
    shown = (alerts_shown if sees_cases(actor) else 0) if has_alerts else None
    try:
        complete(CompleteTask(task, answers, through_form=True, alerts_shown=shown, actor=actor))
    except NotFound:
        if Task.objects.filter(id=task, completed_by=actor.name).exists():
            return False
        raise
    return True


@transactional
def complete(command: CompleteTask) -> None:
    if command.actor.is_trusted:
        # An admin may complete any task, but must not do so unawares to one that a colleague has taken.
        apply_one(ClaimTask(command.id, actor=command.actor))
    apply_one(command)
