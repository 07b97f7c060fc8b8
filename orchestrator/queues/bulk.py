"""One action on several tasks. Each succeeds or is refused on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bpmn.errors import Conflict, NotFound, Rejection, TooLarge
from bpmn.feel import Variables
from bpmn.forms import Form
from orchestrator import catalog
from orchestrator.people.actors import Actor
from orchestrator.processes import AssignTask, ClaimTask, CompleteTask, access, apply, apply_all, tasks
from orchestrator.processes.alerts import OPEN_SHOWN_MAX
from orchestrator.processes.commands import OnTask
from orchestrator.processes.models import Task
from orchestrator.processes.task_commands import SnoozeTask
from orchestrator.processes.task_four_eyes import is_barred

ITEMS_MAX = 200
PEOPLE_MAX = 1000


@dataclass(frozen=True)
class Item:
    """A task, as its row showed it."""

    id: int
    evidence: int = 0


@dataclass(frozen=True)
class Result:
    id: int
    task: Task | None
    """As it was before. None if the actor could not see it."""
    refusal: str | None


def visible(items: Sequence[Item], actor: Actor) -> dict[int, Task]:
    if len(items) > ITEMS_MAX:
        raise TooLarge(f"select {ITEMS_MAX} tasks at most")
    return {task.id: task for task in access.visible_to(actor).filter(id__in=[item.id for item in items])}


def reported(items: Sequence[Item], before: dict[int, Task], outcomes: Sequence[object]) -> list[Result]:
    def refusal(outcome: object) -> str | None:
        if isinstance(outcome, Rejection):
            return str(outcome)
        return "something went wrong on the server, and was logged" if isinstance(outcome, Exception) else None

    return [Result(item.id, before.get(item.id), refusal(each)) for item, each in zip(items, outcomes, strict=True)]


def carried_out(items: Sequence[Item], actor: Actor, commands: Sequence[OnTask]) -> list[Result]:
    return reported(items, visible(items, actor), apply(commands))


def claim(items: Sequence[Item], actor: Actor) -> list[Result]:
    return carried_out(items, actor, [ClaimTask(item.id, actor=actor) for item in items])


def assign(items: Sequence[Item], actor: Actor, user: str | None) -> list[Result]:
    return carried_out(items, actor, [AssignTask(item.id, user, actor=actor) for item in items])


def snooze(items: Sequence[Item], actor: Actor, until: datetime | None, reason: str = "") -> list[Result]:
    return carried_out(items, actor, [SnoozeTask(item.id, until, reason, actor=actor) for item in items])


def assignees_for(items: Sequence[Item], actor: Actor) -> list[str]:
    """Those who may work at least one of the tasks."""
    unlike = {(task.audience, task.barred): task for task in visible(items, actor).values()}.values()
    users = (access.possible_assignees(task).values_list("username", flat=True)[:PEOPLE_MAX] for task in unlike)
    return sorted({name for names in users for name in names})


def form_for(items: Sequence[Item], actor: Actor) -> tuple[Task, Form | None]:
    """The first task's, which then stands for them all."""
    found = visible(items, actor)
    if first := next((found[item.id] for item in items if item.id in found), None):
        return first, tasks.form_of_task(catalog.current(), first)
    raise NotFound("none of these tasks is open to you any more")


def complete(items: Sequence[Item], actor: Actor, like: Task, answers: Variables) -> list[Result]:
    """With the same answers, which were given for the step of the task `like`."""
    before = visible(items, actor)

    def attempt(item: Item) -> object:
        try:
            return complete_one(before.get(item.id) or tasks.workable(item.id, actor), item, actor, like, answers)
        except Rejection as rejection:
            return rejection

    return reported(items, before, [attempt(item) for item in items])


def complete_one(task: Task, item: Item, actor: Actor, like: Task, answers: Variables) -> object:
    if (task.process, task.element, task.form) != (like.process, like.element, like.form):
        raise Conflict(f"the answers were for the step {like.name!r}, and this is another")
    # Whoever is barred is told that instead, by the claim.
    if task.four_eyes and not is_barred(actor.name, task):
        raise Conflict("this is a four-eyes check; read the proposal and answer it on its own page")
    if task.evidence > min(item.evidence, task.evidence_seen):
        raise tasks.NewEvidence("this case has new evidence; answer it on its own page")
    # No more alerts are closed at a stroke than a case's page would show.
    shown = None if task.alert_count is None else task.alert_total - max(0, task.alert_count - OPEN_SHOWN_MAX)
    submit = CompleteTask(task.id, answers, True, alerts_shown=shown, evidence_seen=task.evidence, actor=actor)
    # The claim stops an admin from completing, unawares, what a colleague has taken.
    return apply_all(ClaimTask(task.id, actor=actor), submit)
