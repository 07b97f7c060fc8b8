"""Answering a task from its page."""

from bpmn.errors import NotFound
from bpmn.feel import Variables
from orchestrator.cases.case import Case, Mark, lock_case, open_case, sees_cases
from orchestrator.cases.models import Draft
from orchestrator.cases.timeline import Timeline
from orchestrator.database import transactional
from orchestrator.people.actors import Actor
from orchestrator.processes import ClaimTask, CompleteTask, apply_one
from orchestrator.processes.models import Task
from orchestrator.processes.task_commands import SeeEvidence
from orchestrator.processes.tasks import NewEvidence

NOTHING_SEEN = Mark()


def submit(task: int, actor: Actor, answers: Variables, seen: Mark = NOTHING_SEEN, alerts_shown: int = 0) -> bool:
    """False if the actor had submitted it already; their first answers then stand."""
    try:
        complete(task, actor, answers, seen, alerts_shown)
    except NotFound:
        if Task.objects.filter(id=task, completed_by=actor.name).exists():
            return False
        raise
    return True


@transactional
def complete(task: int, actor: Actor, answers: Variables, seen: Mark, alerts_shown: int) -> None:
    lock_case(task, actor)
    if actor.is_trusted:
        # An admin may complete any task, but must not do so unawares to one that a colleague has taken.
        apply_one(ClaimTask(task, actor=actor))
    case, is_shown_case = open_case(task, actor), sees_cases(actor)
    # For a checker, any value that has changed is evidence, though it wakes no task.
    if is_shown_case and case.is_open and case.task.four_eyes and Timeline(case).news(seen, actor.name):
        raise NewEvidence("this case has changed; look at the news before you submit")
    shown = (alerts_shown if is_shown_case else 0) if case.alerts else None
    evidence = seen.evidence if is_shown_case else None
    apply_one(CompleteTask(task, answers, through_form=True, alerts_shown=shown, evidence_seen=evidence, actor=actor))
    Draft.objects.filter(task=task).delete()


def note_as_seen(case: Case, actor: Actor) -> None:
    """Puts out the queue's dot for new evidence."""
    if case.is_open and case.task.has_news and case.task.assignee == actor.name:
        apply_one(SeeEvidence(case.task.id, case.mark.evidence, actor=actor))
