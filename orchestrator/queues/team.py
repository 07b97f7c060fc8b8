"""A lead's figures. Each comes with the selection that lists its tasks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate

from orchestrator import clock
from orchestrator.people.actors import Actor, Role
from orchestrator.processes.models.tasks import Task, Verdict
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
    """Of one group's tasks, or of all that the lead oversees. Days begin at midnight in `zone`.

    Each query passes over many rows, so each is grouped to give several figures.
    """
    actor.require(Role.LEAD)
    now, backlog, everything = clock.now(), Selection(Queue.OPEN, team=team), Selection(Queue.ALL, team=team)
    today = now.astimezone(zone).date()
    midnights = [datetime.combine(today + timedelta(days=day), time(), zone) for day in range(1 - DAYS, 2)]
    lately_ended = everything.but(ended_from=midnights[0])
    parts = {label: backlog.but(**filters) for label, filters in HEADLINES.items()}
    parts |= {label: backlog.but(older_than_h=least, younger_than_h=most) for label, (least, most) in AGES_H.items()}

    held = count_by_assignee(tasks_in(backlog, actor, now), parts, now)
    figures = {label: Figure(held[label].total(), part) for label, part in parts.items()}
    beginnings = tasks_in(everything.but(began_from=midnights[0]), actor, now)
    began = Counter(dict(beginnings.values_list(TruncDate("created_at", tzinfo=zone)).annotate(n=Count("*"))))
    endings = tasks_in(lately_ended, actor, now)
    by_day_and_person = endings.values_list(TruncDate("ended_at", tzinfo=zone), "completed_by")
    ended, done = margins(by_day_and_person.annotate(n=Count("*")))
    verdicts = Verdict.objects.filter(at__gte=midnights[0], task__in=endings)
    judged = list(verdicts.values("rule", "model_version", "false_positive").annotate(count=Count("*")))
    days = [
        Day(
            start.date(),
            Figure(began[start.date()], everything.but(began_from=start, began_before=end)),
            Figure(ended[start.date()], everything.but(ended_from=start, ended_before=end)),
        )
        for start, end in pairwise(midnights)
    ]
    loads = [
        Load(
            name,
            Figure(held["Open"][name], backlog.but(assignee=name)),
            Figure(held["Overdue"][name], backlog.but(assignee=name, overdue=True)),
            Figure(done[name], lately_ended.but(completed_by=name)),
        )
        for name in filter(None, held["Open"] | done)
    ]
    return Team(
        headlines={label: figures[label] for label in HEADLINES},
        ages={label: figures[label] for label in AGES_H},
        days=days,
        loads=sorted(loads, key=lambda load: (-load.open.count, -load.completed.count, load.name))[:LINES_MAX],
        rules=rates_by("rule", judged, lately_ended),
        models=rates_by("model_version", judged, lately_ended),
    )


def count_by_assignee(tasks: QuerySet[Task], parts: dict[str, Selection], now: datetime) -> dict[str, Counter[str]]:
    counters = {
        f"part{number}": Count("suspended", filter=narrowing(part.but(team=""), now) or None)
        for number, part in enumerate(parts.values())
    }
    rows = list(tasks.values_list("assignee").annotate(**counters))
    return {label: Counter({row[0]: row[place] for row in rows}) for place, label in enumerate(parts, 1)}


def margins(rows: Iterable[tuple[Any, Any, int]]) -> tuple[Counter[Any], Counter[Any]]:
    """Counts by two columns, added up by each."""
    firsts, seconds = Counter[Any](), Counter[Any]()
    for first, second, count in rows:
        firsts[first] += count
        seconds[second] += count
    return firsts, seconds


def rates_by(column: str, judged: Sequence[Mapping[str, Any]], ended: Selection) -> list[Rate]:
    totals, false = Counter[str](), Counter[str]()
    for row in judged:
        totals[row[column]] += row["count"]
        false[row[column]] += row["count"] * row["false_positive"]
    names = sorted(filter(None, totals), key=lambda name: (-totals[name], name))[:LINES_MAX]
    selections = {name: ended.but(**{column: name}) for name in names}
    return [
        Rate(name, Figure(totals[name], of), Figure(false[name], of.but(false_positive=True)))
        for name, of in selections.items()
    ]
