"""Who may see and work a task. Lists, pages and commands all ask here."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from orchestrator.people.actors import Actor, Role
from orchestrator.processes.models import Candidate, State, Task


def offered_to(actor: Actor) -> Q:
    """Tasks that name the actor or one of their groups as a candidate, or that name nobody."""
    candidates = Candidate.objects.filter(task=OuterRef("id"))
    named = candidates.filter(Q(is_group=False, name=actor.name) | Q(is_group=True, name__in=actor.groups))
    return Q(Exists(named)) | ~Q(Exists(candidates))


def workable_by(actor: Actor) -> QuerySet[Task]:
    tasks = Task.objects.filter(state=State.ACTIVE)
    if actor.is_trusted:
        return tasks
    if actor.has(Role.HANDLER, Role.LEAD):
        return tasks.filter(Q(assignee=actor.name) | Q(assignee=None) & offered_to(actor))
    return tasks.filter(assignee=actor.name) if actor.has(Role.PARTY) else tasks.none()


def visible_to(actor: Actor) -> QuerySet[Task]:
    """The open tasks that they may work, and those that they completed."""
    if actor.is_trusted:
        return Task.objects.all()
    return workable_by(actor) | Task.objects.filter(completed_by=actor.name)
