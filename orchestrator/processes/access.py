"""Who may see, work and hand over a task. Lists, pages and commands all ask here."""

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from orchestrator.people.actors import Actor, Role
from orchestrator.people.models import User
from orchestrator.processes.models import State, Task
from orchestrator.processes.task_audiences import EMPTY, HANDLERS, LEADS, folded, including, read_audience


def groups_of(actor: Actor) -> frozenset[str]:
    """Of a handler or a lead."""
    return actor.groups | ({HANDLERS, LEADS} if actor.has(Role.LEAD) else {HANDLERS})


def offered_to(actor: Actor) -> Q:
    """Tasks that name the actor or one of their groups as a candidate, or that name nobody."""
    return Q(audience=EMPTY, personal=False) | Q(audience__in=including(actor.name, groups_of(actor)))


def barring(user: str) -> Q:
    """Tasks that four-eyes keeps from this user."""
    return Q(barred__in=including(folded(user)))


def within_reach(actor: Actor) -> Q:
    """What their role and groups let them work, whatever four-eyes says."""
    if actor.is_trusted:
        return Q(state=State.ACTIVE)
    theirs = Q(assignee=actor.name)
    if actor.has(Role.HANDLER, Role.LEAD):
        return Q(theirs | Q(assignee=None) & offered_to(actor), state=State.ACTIVE)
    return Q(theirs, state=State.ACTIVE) if actor.has(Role.PARTY) else Q(id__in=())


def overseen(actor: Actor) -> Q:
    """Tasks, open or not, that they may see and give to others. A lead has their groups', whoever holds them."""
    if actor.is_trusted:
        return ~Q(id__in=())
    if not actor.has(Role.LEAD):
        return Q(id__in=())
    members = User.objects.filter(groups__name__in=sorted(actor.groups)).values("username")
    return offered_to(actor) | Q(personal=True, assignee__in=members)


def may_work(actor: Actor) -> Q:
    return Q(within_reach(actor), ~barring(actor.name), suspended=False)


def workable_by(actor: Actor) -> QuerySet[Task]:
    return Task.objects.filter(may_work(actor))


def open_to(actor: Actor) -> Q:
    """The open tasks that they may see."""
    return Q(within_reach(actor) & ~barring(actor.name) | overseen(actor), state=State.ACTIVE)


def visible_to(actor: Actor) -> QuerySet[Task]:
    """The open tasks that they may work, those that they oversee, and those that they completed."""
    return Task.objects.filter(open_to(actor) | overseen(actor) | Q(completed_by=actor.name))


def may_know_of(actor: Actor) -> Q:
    """Tasks that they have or could have had, and so may be told the fate of."""
    if actor.has(Role.HANDLER, Role.LEAD, Role.SERVICE):
        # One that the diagram gave to a person, and that has stayed with them, was never anyone else's.
        anyones = Q(audience=EMPTY) & ~Q(personal=True, assigned_by=None)
        return anyones | Q(assignee=actor.name) | offered_to(actor) | overseen(actor)
    return within_reach(actor)


def possible_assignees(task: Task) -> QuerySet[User]:
    """The users who could work it, and so to whom a handler or lead may hand it."""
    barred = read_audience(task.barred).users
    users = User.objects.alias(lower=Lower("username")).filter(is_active=True).exclude(lower__in=barred)
    audience = read_audience(task.audience)
    if task.audience == EMPTY or HANDLERS in audience.groups:
        return users.filter(holding(Role.HANDLER, Role.LEAD, Role.ADMIN)).order_by("username")
    named = Q(username__in=audience.users) | Q(id__in=User.objects.filter(groups__name__in=audience.groups))
    if LEADS in audience.groups:
        named |= holding(Role.LEAD)
    return users.filter(named & holding(Role.HANDLER, Role.LEAD) | holding(Role.ADMIN)).order_by("username")


def holding(*roles: Role) -> Q:
    # SQLite cannot ask what a JSON list contains, but no role's name is part of another's.
    return Q(*(Q(roles__icontains=role.value) for role in roles), _connector=Q.OR)
