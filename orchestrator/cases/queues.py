"""Lists of tasks."""

from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Max, Q, QuerySet

from orchestrator.cases.case import Case, cases_of, sees_cases
from orchestrator.people.actors import Actor
from orchestrator.processes import access
from orchestrator.processes.models import Task

PAGE_SIZE = 50
MOST_URGENT_FIRST = ("-priority", "id")


class Queue(StrEnum):
    MINE = "mine"
    AVAILABLE = "available"
    OTHERS = "others"
    DONE = "done"


def queues_of(actor: Actor) -> list[Queue]:
    if actor.is_trusted:
        return list(Queue)
    return [Queue.MINE, Queue.AVAILABLE, Queue.DONE] if sees_cases(actor) else [Queue.MINE, Queue.DONE]


def tasks_in(queue: Queue, actor: Actor, search: str = "") -> QuerySet[Task]:
    """In the order in which they are listed and taken."""
    workable = access.workable_by(actor).order_by(*MOST_URGENT_FIRST)
    tasks = {
        Queue.MINE: workable.filter(assignee=actor.name),
        Queue.AVAILABLE: workable.filter(assignee=None),
        Queue.OTHERS: workable.filter(assignee__isnull=False).exclude(assignee=actor.name),
        Queue.DONE: Task.objects.filter(completed_by=actor.name).order_by("-ended_at", "-id"),
    }[queue]
    if search and sees_cases(actor):
        return tasks.filter(Q(instance__business_key__icontains=search) | Q(root__business_key__icontains=search))
    return tasks


@dataclass(frozen=True)
class Page:
    cases: list[Case]
    counts: dict[Queue, int]
    number: int
    total: int
    newest_task: int
    """What arrives later has a higher id."""

    @property
    def first(self) -> int:
        return (self.number - 1) * PAGE_SIZE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.cases) - 1


def read_page(queue: Queue, actor: Actor, search: str = "", number: int = 1) -> Page:
    """A page past the end is the last one, as queues shrink while they are read."""
    newest = Task.objects.aggregate(id=Max("id"))["id"] or 0
    counts = counts_for(actor, search)
    total = counts.get(queue, 0)
    number = max(1, min(number, -(-total // PAGE_SIZE)))
    tasks = tasks_in(queue, actor, search)
    # Ids first, so that only one page of variables is read, not all that are sorted.
    ids = list(tasks.values_list("id", flat=True)[(number - 1) * PAGE_SIZE : number * PAGE_SIZE])
    return Page(cases_of(tasks.filter(id__in=ids)), counts, number, total, max([newest, *ids]))


def counts_for(actor: Actor, search: str = "") -> dict[Queue, int]:
    return {queue: tasks_in(queue, actor, search).count() for queue in queues_of(actor)}


def count_arrived(queue: Queue, actor: Actor, search: str, after: int) -> int:
    return tasks_in(queue, actor, search).filter(id__gt=after).count()
