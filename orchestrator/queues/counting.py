"""The numbers beside the queues."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import BooleanField, Count, ExpressionWrapper, Q

from orchestrator.people.actors import Actor
from orchestrator.processes import access
from orchestrator.processes.models import Candidate, Task
from orchestrator.queues.selection import Queue, Selection, condition, own_queues, queues_of


@dataclass
class Tally:
    total: int = 0
    overdue: int = 0


def count_own_queues(actor: Actor, now: datetime) -> dict[Selection, Tally]:
    """Their queues, and then their teams', from one pass over the open tasks."""
    parts = {queue: part for queue, part in own_queues(actor, now).items() if queue in queues_of(actor)}
    flags = {queue.value: ExpressionWrapper(part, BooleanField()) for queue, part in parts.items()}
    kinds = access.workable_by(actor).values("audience", **flags)
    teams = defaultdict(list)
    for audience, team in Candidate.objects.filter(is_group=True, name__in=actor.groups).values_list(
        "audience", "name"
    ):
        teams[audience].append(Selection(Queue.AVAILABLE, team=team))

    counts = {Selection(queue): Tally() for queue in parts}
    if Queue.AVAILABLE in parts:
        counts |= {Selection(Queue.AVAILABLE, team=team): Tally() for team in sorted(actor.groups)}
    for kind in kinds.annotate(total=Count("*"), overdue=Count("due", filter=Q(due__lt=now))):
        selections = [Selection(queue) for queue in parts if kind[queue]]
        for selection in selections + (teams[kind["audience"]] if kind.get(Queue.AVAILABLE) else []):
            counts[selection].total += kind["total"]
            counts[selection].overdue += kind["overdue"]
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
