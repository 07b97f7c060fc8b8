"""The numbers beside the queues."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Count, Q

from orchestrator.people.actors import Actor
from orchestrator.processes.models import Candidate, Task
from orchestrator.queues.selection import Queue, Selection, condition, queues_of, tasks_in


@dataclass
class Tally:
    total: int = 0
    overdue: int = 0


def count_own_queues(actor: Actor, now: datetime) -> dict[Selection, Tally]:
    """Their queues, and then their teams'. A query for each lets the small ones use their own indexes."""
    counters = {"total": Count("*"), "overdue": Count("due", filter=Q(due__lt=now))}
    small = (Selection(queue) for queue in (Queue.MINE, Queue.APPROVALS, Queue.SNOOZED) if queue in queues_of(actor))
    counts = {each: Tally(**tasks_in(each, actor, now).aggregate(**counters)) for each in small}
    if Queue.AVAILABLE not in queues_of(actor):
        return counts

    available = Selection(Queue.AVAILABLE)
    counts |= {available.but(team=team): Tally() for team in ("", *sorted(actor.groups))}
    teams = defaultdict(list)
    for member in Candidate.objects.filter(is_group=True, name__in=actor.groups):
        teams[member.audience].append(member.name)
    for offer in tasks_in(available, actor, now).values("audience").annotate(**counters):
        for team in ("", *teams[offer["audience"]]):
            tally = counts[available.but(team=team)]
            tally.total, tally.overdue = tally.total + offer["total"], tally.overdue + offer["overdue"]
    return counts


def count_each(selections: Sequence[Selection], actor: Actor, now: datetime) -> list[Tally]:
    """In one query, for selections of open tasks."""
    if not selections:
        return []
    conditions = [condition(selection, actor, now) for selection in selections]
    counters = {}
    for number, each in enumerate(conditions):
        counters[f"total{number}"] = Count("suspended", filter=each)
        counters[f"overdue{number}"] = Count("due", filter=Q(due__lt=now) & each)
    counts = Task.objects.filter(reduce(or_, conditions), state="active").aggregate(**counters)
    return [Tally(counts[f"total{number}"], counts[f"overdue{number}"]) for number in range(len(conditions))]
