"""One page of a queue, and what has arrived since it was read."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import F, Max, Q, QuerySet

from bpmn.feel import Value, loads
from orchestrator import clock
from orchestrator.people.actors import Actor
from orchestrator.processes.models import Task
from orchestrator.queues.selection import Queue, Selection, tasks_in

PAGE_SIZE = 50
PAGES_MAX = 200
COUNTED_MAX = 1000
BY_URGENCY = ("-priority", F("due").asc(nulls_last=True), "id")


@dataclass(frozen=True)
class Row:
    task: Task
    columns: dict[str, Value]

    @property
    def title(self) -> str:
        return self.task.subject or f"Case {self.task.root_id}"

    @property
    def step(self) -> str:
        return self.task.name or self.task.element

    @property
    def score(self) -> Decimal | None:
        return None if self.task.score is None else Decimal(repr(self.task.score))

    @property
    def amount(self) -> Decimal | None:
        return None if self.task.amount is None else Decimal(repr(self.task.amount))


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    number: int
    has_more: bool
    found: int
    """Counted only to just past COUNTED_MAX."""
    read_at: datetime
    newest_task: int
    """What is created later has a higher id."""

    @property
    def first(self) -> int:
        return (self.number - 1) * PAGE_SIZE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for row in self.rows for label in row.columns))


def most_urgent(tasks: QuerySet[Task], now: datetime, count: int) -> list[int]:
    """Overdue first, then by priority and due time. As two walks of an index, this sorts nothing."""
    ordered = tasks.order_by(*BY_URGENCY).values_list("id", flat=True)
    overdue = list(ordered.filter(due__lt=now)[:count])
    return [*overdue, *ordered.filter(Q(due=None) | Q(due__gte=now))[: count - len(overdue)]]


def read_page(selection: Selection, actor: Actor, number: int = 1) -> Page:
    """A page past the end is the last one, as queues shrink while they are read."""
    now, newest = clock.now(), Task.objects.aggregate(id=Max("id"))["id"] or 0
    tasks = tasks_in(selection, actor, now)
    # Matches that are few take a pass over all tasks to find, so that is done once. Many are quickly found again.
    found = list(tasks.values_list("id", flat=True)[: COUNTED_MAX + 1])
    among = tasks if len(found) > COUNTED_MAX else Task.objects.filter(id__in=found)
    number = max(1, min(number, PAGES_MAX))
    wanted = number * PAGE_SIZE + 1
    if selection.queue.has_ended_tasks:
        latest_first = ("-ended_at", "-id") if selection.queue == Queue.DONE else ("-id",)
        ids = list(among.order_by(*latest_first).values_list("id", flat=True)[:wanted])
    else:
        ids = most_urgent(among, now, wanted)
    number = max(1, min(number, -(-len(ids) // PAGE_SIZE)))
    shown = ids[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    by_id = {task.id: task for task in tasks.filter(id__in=shown)}
    rows = [Row(by_id[id], loads(by_id[id].columns)) for id in shown if id in by_id]
    return Page(rows, number, len(ids) == wanted and number < PAGES_MAX, len(found), now, max([newest, *shown]))


def count_arrived(selection: Selection, actor: Actor, newest_task: int, read_at: datetime) -> int:
    """New tasks, and those that were handed over or have woken."""
    now, arrived = clock.now(), Q(id__gt=newest_task)
    if selection.queue != Queue.OPEN:
        arrived |= Q(moved_at__gt=read_at) | Q(snoozed_until__gt=read_at, snoozed_until__lte=now)
    return tasks_in(selection, actor, now).filter(arrived)[: COUNTED_MAX + 1].count()
