"""Which tasks a list holds: a queue, narrowed by filters."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any

import msgspec
from django.db.models import F, Q, QuerySet
from msgspec import Meta, Struct
from msgspec.structs import replace

from bpmn.errors import NotFound, Rejection
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import access
from orchestrator.processes.models import State, Task
from orchestrator.processes.models.tasks import Verdict
from orchestrator.processes.task_audiences import including

Text = Annotated[str, Meta(max_length=255, pattern=r"^[^\x00]*$")]
Hours = Annotated[int, Meta(ge=0, le=100_000)]
Least = Annotated[float, Meta(ge=-1e18, le=1e18)]
Moment = Annotated[datetime, Meta(tz=True)]
CASE_NUMBER = re.compile(r"(?:case\s*|#)?([0-9]{1,18})")


class Queue(StrEnum):
    MINE = "mine"
    APPROVALS = "approvals"
    SNOOZED = "snoozed"
    AVAILABLE = "available"
    OPEN = "open"
    DONE = "done"
    ALL = "all"
    """Ended ones too: the rows behind a lead's figures."""

    @property
    def has_ended_tasks(self) -> bool:
        return self in (Queue.DONE, Queue.ALL)


class Selection(Struct, frozen=True, omit_defaults=True):
    queue: Queue
    q: Text = ""
    team: Text = ""
    process: Text = ""
    assignee: Text = ""
    completed_by: Text = ""
    unassigned: bool = False
    overdue: bool = False
    news: bool = False
    escalated: bool = False
    snoozed: bool = False
    due_within_h: Hours | None = None
    older_than_h: Hours | None = None
    younger_than_h: Hours | None = None
    min_score: Least | None = None
    min_amount: Least | None = None
    began_from: Moment | None = None
    began_before: Moment | None = None
    ended_from: Moment | None = None
    ended_before: Moment | None = None
    rule: Text = ""
    model_version: Text = ""
    false_positive: bool = False

    @property
    def filters(self) -> dict[str, Any]:
        """Those that are set, as plain values."""
        return {name: value for name, value in msgspec.to_builtins(self).items() if name != "queue"}

    def but(self, **changes: object) -> "Selection":
        return replace(self, **changes)


def queues_of(actor: Actor) -> list[Queue]:
    if not actor.has(Role.HANDLER, Role.LEAD):
        return [Queue.MINE, Queue.DONE]
    return [queue for queue in Queue if queue != Queue.ALL or actor.has(Role.LEAD)]


def selection_for(actor: Actor, queue: str, filters: Mapping[str, object]) -> Selection:
    """A party gets no filters, as their results would tell it what the case holds."""
    if queue not in queues_of(actor):
        raise NotFound(f"you have no queue named {queue}")
    given = {name: value for name, value in filters.items() if value != "" and actor.has(Role.HANDLER, Role.LEAD)}
    try:
        selection = msgspec.convert(given | {"queue": queue}, Selection, strict=False)
    except msgspec.ValidationError as error:
        raise Rejection(f"a filter cannot be read: {error}") from None
    moments = selection.began_from, selection.began_before, selection.ended_from, selection.ended_before
    if any(moment and not 1900 < moment.year < 9000 for moment in moments):
        raise Rejection("a filter's time must lie between the years 1900 and 9000")
    return selection.but(q=selection.q.strip())


def asleep(now: datetime) -> Q:
    return Q(snoozed_until__isnull=False, snoozed_until__gt=now)


def awake(now: datetime) -> Q:
    return Q(snoozed_until=None) | Q(snoozed_until__lte=now)


def own_queues(actor: Actor, now: datetime) -> dict[Queue, Q]:
    """The parts of what they may work. An admin may work anything, but a colleague's task is in none of these."""
    mine, free = Q(assignee=actor.name, assignee__isnull=False), Q(assignee=None)
    return {
        # A party has no other place for a task that the diagram has snoozed.
        Queue.MINE: mine & awake(now) if actor.has(Role.HANDLER, Role.LEAD) else mine,
        Queue.APPROVALS: (mine | free) & awake(now) & ~Q(four_eyes=""),
        Queue.SNOOZED: (mine | free) & asleep(now),
        Queue.AVAILABLE: free & awake(now),
    }


def condition(selection: Selection, actor: Actor, now: datetime) -> Q:
    match selection.queue:
        case Queue.OPEN:
            queue = access.open_to(actor) & Q(suspended=False)
        case Queue.DONE:
            queue = Q(completed_by=actor.name, state=State.COMPLETED)
        case Queue.ALL:
            queue = access.overseen(actor) | Q(completed_by=actor.name) | Q(assignee=actor.name, state=State.ACTIVE)
        case _:
            queue = access.may_work(actor) & own_queues(actor, now)[selection.queue]
    return queue & narrowing(selection, now)


def tasks_in(selection: Selection, actor: Actor, now: datetime) -> QuerySet[Task]:
    return Task.objects.filter(condition(selection, actor, now))


def narrowing(by: Selection, now: datetime) -> Q:
    def from_now(hours: int | None, sign: int) -> datetime | None:
        return None if hours is None else now + sign * timedelta(hours=hours)

    lookups = {
        "process": by.process or None,
        "assignee": by.assignee or None,
        "completed_by": by.completed_by or None,
        "assignee__isnull": by.unassigned or None,
        "escalated": by.escalated or None,
        "snoozed_until__gt": now if by.snoozed else None,
        "evidence__gt": F("evidence_seen") if by.news else None,
        "audience__in": including(groups=[by.team]) if by.team else None,
        "due__range": None if by.due_within_h is None else (now, from_now(by.due_within_h, 1)),
        "due__lt": now if by.overdue else None,
        "created_at__lte": from_now(by.older_than_h, -1),
        "created_at__gt": from_now(by.younger_than_h, -1),
        "score__gte": by.min_score,
        "amount__gte": by.min_amount,
        "created_at__gte": by.began_from,
        "created_at__lt": by.began_before,
        "ended_at__gte": by.ended_from,
        "ended_at__lt": by.ended_before,
        "id__in": judging(by),
    }
    return Q(**{lookup: value for lookup, value in lookups.items() if value is not None}) & searching(by.q)


def searching(text: str) -> Q:
    """Every word must be in the subject or a business value, unless the text is the case's number."""
    found = Q(*(Q(words__contains=word) for word in text.casefold().split()))
    return found | Q(root=int(number[1])) if (number := CASE_NUMBER.fullmatch(text.lower())) else found


def judging(by: Selection) -> QuerySet[Verdict, Any] | None:
    wanted = {"rule": by.rule, "model_version": by.model_version, "false_positive": by.false_positive}
    if not any(wanted.values()):
        return None
    lookups = wanted | {"at__gte": by.ended_from}
    return Verdict.objects.filter(**{name: value for name, value in lookups.items() if value}).values("task")
