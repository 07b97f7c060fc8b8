"""A queue's page, and what is done from it to the queue as a whole."""

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from orchestrator import catalog, clock
from orchestrator.catalog.models import Kind
from orchestrator.queues import listing, notices, saved, taking
from orchestrator.queues.counting import count_each
from orchestrator.queues.selection import Queue, Selection, selection_for, tasks_in
from webapp.pages import htmx
from webapp.pages.areas import WORK
from webapp.pages.entry import POST, Request, checked, page, read
from webapp.work.parts import STAFF, filled_in
from webapp.work.queue_links import chips_for, link_to, parameters_of, sidebar_for

COLUMNS_MAX = 3


class Seen(forms.Form):
    newest = forms.IntegerField(min_value=0, max_value=2**62)
    read_at = forms.DateTimeField()
    arrived = forms.IntegerField()


class NewView(forms.Form):
    name = forms.CharField(max_length=60)
    group = forms.CharField(required=False, strip=False)


def selection_in(request: Request, queue: str, given: QueryDict) -> Selection:
    return selection_for(request.user.actor, queue, given.dict())


@page(WORK.roles)
def start(request: Request) -> HttpResponse:
    actor = request.user.actor
    if not actor.has(*STAFF):
        return redirect("work:queue", Queue.MINE)
    if request.GET.get("q"):
        return redirect(link_to(selection_in(request, Queue.OPEN, request.GET)))
    has_work = tasks_in(Selection(Queue.MINE), actor, clock.now()).exists()
    return redirect("work:queue", Queue.MINE if has_work else Queue.AVAILABLE)


@page(WORK.roles)
def queue(request: Request, name: str) -> HttpResponse:
    actor, selection = request.user.actor, selection_in(request, name, request.GET)
    number = read(request.GET, page=forms.IntegerField(required=False))["page"]
    listed = listing.read_page(selection, actor, number or 1)
    sidebar, is_staff = sidebar_for(request), actor.has(*STAFF)
    entry = sidebar.entry_for(selection)
    tally = entry.tally if entry.selection == selection else None
    context = {
        "selection": selection,
        "query": urlencode(parameters_of(selection)),
        "parameters": parameters_of(selection),
        "sidebar": sidebar,
        "entry": entry,
        "is_narrowed": entry.selection != selection,
        "chips": list(chips_for(selection)),
        "processes": catalog.live(Kind.PROCESS) if is_staff else [],
        "everywhere": link_to(Selection(Queue.OPEN, q=selection.q)),
        "page": listed,
        "total": f"{tally.total:,}" if tally else None,
        "counted_max": listing.COUNTED_MAX,
        "seen": {"newest": listed.newest_task, "read_at": listed.read_at.isoformat(), "arrived": 0},
        "is_staff": is_staff,
        **columns_of(listed, is_staff),
    }
    return render(request, "work/queue.html", context)


def columns_of(listed: listing.Page, is_staff: bool) -> dict[str, object]:
    """Business values get columns where all rows have the same and there is room, and else a second line."""
    facts = ("due", "score", "amount", "reason", "alert_count") if is_staff else ("due",)
    has = filled_in([row.task for row in listed.rows], facts)
    if not is_staff:
        return {"has": has}
    labels = listed.labels
    has_room = len(labels) + has["score"] + has["alert_count"] <= COLUMNS_MAX
    if has_room and all(len(row.columns) == len(labels) for row in listed.rows):
        return {"has": has, "labels": labels}
    return {"has": has, "second_line": True}


@page(WORK.roles)
def news(request: Request, name: str) -> HttpResponse:
    selection, seen = selection_in(request, name, request.GET), checked(Seen(request.GET))
    arrived = listing.count_arrived(selection, request.user.actor, seen["newest"], seen["read_at"])
    if arrived == seen["arrived"]:
        return htmx.unchanged()
    context = {
        "selection": selection,
        "query": urlencode(parameters_of(selection)),
        "seen": seen | {"arrived": arrived, "read_at": seen["read_at"].isoformat()},
        "counted_max": listing.COUNTED_MAX,
    }
    return render(request, "work/queue_news.html", context)


@page(STAFF, POST)
def take_next(request: Request) -> HttpResponse:
    selection = selection_in(request, request.GET.get("queue", Queue.AVAILABLE), request.GET)
    if task := taking.take_next(request.user.actor, selection):
        return redirect("work:task", task)
    messages.info(request, f"There is no task to take right now{' with these filters' if selection.filters else ''}.")
    return redirect(link_to(selection))


@page(STAFF)
def view_counts(request: Request) -> HttpResponse:
    """Asked for after the page, which so never waits for a costly filter."""
    views = saved.views_of(request.user.actor)
    tallies = count_each([view.selection for view in views], request.user.actor, clock.now())
    return render(request, "work/queue_view_counts.html", {"counts": zip(views, tallies, strict=True)})


@page(STAFF, POST)
def save_view(request: Request, name: str) -> HttpResponse:
    selection, given = selection_in(request, name, request.GET), checked(NewView(request.POST))
    group = given["group"].removeprefix("group:") if given["group"] else None
    saved.save_view(request.user.actor, given["name"], selection, group)
    return htmx.go_to(link_to(selection))


@page(STAFF, POST)
def remove_view(request: Request, id: int) -> HttpResponse:
    saved.remove_view(request.user.actor, id)
    messages.success(request, "The view has been removed.")
    return redirect("work:start")


@page(WORK.roles, POST)
def wish_mail(request: Request) -> HttpResponse:
    address = read(request.POST, address=forms.CharField(required=False, max_length=254))["address"]
    notices.wish_mail(request.user, address)
    messages.success(request, f"Mail will go to {address}." if address else "You will get no mail.")
    return htmx.reload()
