"""A lead's figures. Each comes with the selection that lists its tasks."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise

from django.contrib.auth.models import Group
from django.db.models import Count, Q
from django.db.models.functions import TruncDate

from orchestrator import clock
from orchestrator.people.actors import Actor, Role
from orchestrator.processes.models.tasks import Verdict
from orchestrator.queues.selection import Queue, Selection, narrowing, tasks_in

DAYS = 14
LINES_MAX = 100
HEADLINES: dict[str, dict[str, object]] = {
    "Open": {},
    "Overdue": {"overdue": True},
    "Due in 4 hours": {"due_within_h": 4},
    "Due in 24 hours": {"due_within_h": 24},
    "Unassigned": {"unassigned": True},
    "Snoozed": {"snoozed": True},
    "Escalated": {"escalated": True},
}
AGES_H = {
    "Under 4 hours": (None, 4),
    "4 to 24 hours": (4, 24),
    "1 to 3 days": (24, 72),
    "3 to 7 days": (72, 168),
    "Over 7 days": (168, None),
}


@dataclass(frozen=True)
class Figure:
    count: int
    selection: Selection


@dataclass(frozen=True)
class Day:
    date: date
    began: Figure
    ended: Figure


@dataclass(frozen=True)
class Load:
    name: str
    open: Figure
    overdue: Figure
    completed: Figure


@dataclass(frozen=True)
class Rate:
    """These count alerts. Their selections list the tasks that gave the verdicts."""

    name: str
    judged: Figure
    false: Figure

    @property
    def percent(self) -> int:
        return round(100 * self.false.count / self.judged.count)


@dataclass(frozen=True)
class Team:
    headlines: dict[str, Figure]
    ages: dict[str, Figure]
    days: list[Day]
    loads: list[Load]
    rules: list[Rate]
    models: list[Rate]


def teams_of(actor: Actor) -> list[str]:
    return sorted(Group.objects.values_list("name", flat=True) if actor.is_trusted else actor.groups)


def read_team(actor: Actor, team: str, zone: tzinfo) -> Team:
    """Of one group's tasks, or of all that the lead oversees. Days begin at midnight in `zone`."""
    actor.require(Role.LEAD)
    now, backlog, everything = clock.now(), Selection(Queue.OPEN, team=team), Selection(Queue.ALL, team=team)
    today = now.astimezone(zone).date()
    midnights = [datetime.combine(today + timedelta(days=day), time(), zone) for day in range(1 - DAYS, 2)]
    lately_ended = everything.but(ended_from=midnights[0])
    parts = {label: backlog.but(**filters) for label, filters in HEADLINES.items()}
    parts |= {label: backlog.but(older_than_h=least, younger_than_h=most) for label, (least, most) in AGES_H.items()}
    counters = {
        f"part{number}": Count("suspended", filter=narrowing(part.but(team=""), now) or None)
        for number, part in enumerate(parts.values())
    }
    counts = tasks_in(backlog, actor, now).aggregate(**counters)
    figures = {label: Figure(counts[name], part) for name, (label, part) in zip(counters, parts.items(), strict=True)}
    return Team(
        headlines={label: figures[label] for label in HEADLINES},
        ages={label: figures[label] for label in AGES_H},
        days=days_between(midnights, everything, actor, now),
        loads=loads_in(backlog, lately_ended, actor, now),
        rules=rates_by("rule", lately_ended, actor, now),
        models=rates_by("model_version", lately_ended, actor, now),
    )


def days_between(midnights: list[datetime], everything: Selection, actor: Actor, now: datetime) -> list[Day]:
    def by_day(column: str) -> dict[date, int]:
        tasks = tasks_in(everything, actor, now).filter(**{f"{column}__gte": midnights[0]})
        return dict(tasks.values_list(TruncDate(column, tzinfo=midnights[0].tzinfo)).annotate(Count("id")))

    began, ended = by_day("created_at"), by_day("ended_at")
    return [
        Day(
            start.date(),
            Figure(began.get(start.date(), 0), everything.but(began_from=start, began_before=end)),
            Figure(ended.get(start.date(), 0), everything.but(ended_from=start, ended_before=end)),
        )
        for start, end in pairwise(midnights)
    ]


def loads_in(backlog: Selection, ended: Selection, actor: Actor, now: datetime) -> list[Load]:
    held = tasks_in(backlog, actor, now).exclude(assignee=None).values_list("assignee")
    rows = held.annotate(total=Count("*"), overdue=Count("due", filter=Q(due__lt=now)))
    holding = {name: (total, overdue) for name, total, overdue in rows}
    done = dict(
        tasks_in(ended, actor, now).exclude(completed_by=None).values_list("completed_by").annotate(Count("id"))
    )
    loads = [
        Load(
            name,
            Figure(holding.get(name, (0, 0))[0], backlog.but(assignee=name)),
            Figure(holding.get(name, (0, 0))[1], backlog.but(assignee=name, overdue=True)),
            Figure(done.get(name, 0), ended.but(completed_by=name)),
        )
        for name in holding.keys() | done.keys()
    ]
    return sorted(loads, key=lambda load: (-load.open.count, -load.completed.count, load.name))[:LINES_MAX]


def rates_by(column: str, ended: Selection, actor: Actor, now: datetime) -> list[Rate]:
    verdicts = Verdict.objects.filter(at__gte=ended.ended_from, task__in=tasks_in(ended, actor, now))
    counted = verdicts.exclude(**{column: ""}).values_list(column)
    rows = counted.annotate(judged=Count("id"), false=Count("id", filter=Q(false_positive=True)))
    return [
        Rate(name, Figure(judged, of := ended.but(**{column: name})), Figure(false, of.but(false_positive=True)))
        for name, judged, false in rows.order_by("-judged", column)[:LINES_MAX]
    ]
