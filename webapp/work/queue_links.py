"""Selections as addresses and as words, and the list of queues beside every page that shows them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from django.urls import reverse

from orchestrator import clock
from orchestrator.people.actors import Role
from orchestrator.queues import notices, saved
from orchestrator.queues.counting import Tally, count_own_queues
from orchestrator.queues.selection import Queue, Selection
from webapp.pages.entry import Request
from workers.task_mail import can_mail

TITLES = {
    Queue.MINE: "Mine",
    Queue.APPROVALS: "Awaiting my approval",
    Queue.SNOOZED: "Snoozed",
    Queue.AVAILABLE: "Available",
    Queue.OPEN: "All open",
    Queue.DONE: "Done by me",
    Queue.ALL: "Open and ended",
}
FILTERS = {
    "team": "Team",
    "process": "Process",
    "assignee": "Assignee",
    "completed_by": "Completed by",
    "unassigned": "Unassigned",
    "overdue": "Overdue",
    "news": "New evidence",
    "escalated": "Escalated",
    "snoozed": "Snoozed",
    "due_within_h": "Due within",
    "older_than_h": "Older than",
    "younger_than_h": "Younger than",
    "min_score": "Score from",
    "min_amount": "Amount from",
    "began_from": "Began from",
    "began_before": "Began before",
    "ended_from": "Ended from",
    "ended_before": "Ended before",
    "rule": "Rule",
    "model_version": "Model",
    "false_positive": "False positive",
}


def parameters_of(selection: Selection) -> dict[str, str]:
    def written(value: object) -> str:
        return "1" if value is True else str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    return {name: written(value) for name, value in selection.filters.items()}


def link_to(selection: Selection) -> str:
    return f"{reverse('work:queue', args=[selection.queue])}?{urlencode(parameters_of(selection))}".removesuffix("?")


@dataclass(frozen=True)
class Chip:
    name: str
    label: str
    parameter: str
    is_set: bool = True
    shown: str = ""
    moment: datetime | None = None

    @property
    def has_field(self) -> bool:
        """In the dialog of further filters."""
        return self.name in ("process", "assignee", "min_score", "min_amount")


def chips_for(selection: Selection) -> Iterator[Chip]:
    """The usual filters, and then any other that is set."""
    given = parameters_of(selection)
    usual = {"overdue": "1", "due_within_h": "4", "news": "1", "escalated": "1"}
    if selection.queue == Queue.OPEN:
        usual["unassigned"] = "1"
    for name, parameter in (({} if selection.queue.has_ended_tasks else usual) | given).items():
        value = getattr(selection, name)
        if isinstance(value, datetime):
            yield Chip(name, FILTERS[name], parameter, moment=value)
        elif name != "q":
            shown = "" if isinstance(value, bool) else f"{parameter} h" if name.endswith("_h") else parameter
            yield Chip(name, FILTERS[name], parameter, name in given, shown)


@dataclass(frozen=True)
class Entry:
    title: str
    selection: Selection
    tally: Tally | None = None
    view: saved.View | None = None

    @property
    def link(self) -> str:
        return link_to(self.selection)


@dataclass(frozen=True)
class Sidebar:
    own: list[Entry]
    teams: list[Entry]
    views: list[Entry]
    others: list[Entry]
    leads: bool
    mail_address: str | None
    """None where no mail can be sent."""

    def entry_for(self, selection: Selection) -> Entry:
        """The one that it is, or else the one that it narrows."""
        entries = [*self.own, *self.teams, *self.views, *self.others]
        wider = Selection(selection.queue, team=selection.team), Selection(selection.queue)
        found = (entry for wanted in (selection, *wider) for entry in entries if entry.selection == wanted)
        return next(found, Entry(TITLES[selection.queue], wider[-1]))


def sidebar_for(request: Request) -> Sidebar:
    actor = request.user.actor
    counts = count_own_queues(actor, clock.now())
    others = [Queue.OPEN, Queue.DONE] if actor.has(Role.HANDLER, Role.LEAD) else [Queue.DONE]
    return Sidebar(
        own=[Entry(TITLES[each.queue], each, tally) for each, tally in counts.items() if not each.team],
        teams=[Entry(each.team, each, tally) for each, tally in counts.items() if each.team],
        views=[Entry(view.name, view.selection, view=view) for view in saved.views_of(actor)],
        others=[Entry(TITLES[queue], Selection(queue)) for queue in others],
        leads=actor.has(Role.LEAD),
        mail_address=notices.address_of(request.user) if can_mail() else None,
    )
