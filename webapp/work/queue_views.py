from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from bpmn.errors import NotFound
from orchestrator.cases import queues, working
from orchestrator.cases.case import sees_cases
from orchestrator.cases.queues import Queue
from webapp.pages import htmx
from webapp.pages.areas import WORK
from webapp.pages.entry import POST, Request, checked, page

TITLES = {Queue.MINE: "Mine", Queue.AVAILABLE: "Available", Queue.OTHERS: "With others", Queue.DONE: "Done by me"}


class Search(forms.Form):
    q = forms.CharField(required=False, max_length=255)
    page = forms.IntegerField(required=False)


class Seen(Search):
    newest = forms.IntegerField()
    arrived = forms.IntegerField()


def queue_named(request: Request, name: str) -> Queue:
    if name not in queues.queues_of(request.user.actor):
        raise NotFound(f"you have no queue named {name}")
    return Queue(name)


@page(WORK.roles)
def start(request: Request) -> HttpResponse:
    actor = request.user.actor
    is_idle = sees_cases(actor) and not queues.tasks_in(Queue.MINE, actor).exists()
    return redirect("work:queue", Queue.AVAILABLE if is_idle else Queue.MINE)


@page(WORK.roles)
def queue(request: Request, name: str) -> HttpResponse:
    chosen, actor, search = queue_named(request, name), request.user.actor, checked(Search(request.GET))
    listed = queues.read_page(chosen, actor, search["q"], search["page"] or 1)
    context = {
        "queue": chosen,
        "title": TITLES[chosen],
        "tabs": [(queue, TITLES[queue], count) for queue, count in listed.counts.items()],
        "q": search["q"],
        "page": listed,
        "newest": listed.newest_task,
        "arrived": 0,
        "sees_cases": sees_cases(actor),
        "has_alerts": sees_cases(actor) and any(case.alerts for case in listed.cases),
        "has_due": any(case.task.due for case in listed.cases),
    }
    return render(request, "work/queue.html", context)


@page(WORK.roles)
def news(request: Request, name: str) -> HttpResponse:
    chosen, seen = queue_named(request, name), checked(Seen(request.GET))
    arrived = queues.count_arrived(chosen, request.user.actor, seen["q"], seen["newest"])
    if arrived == seen["arrived"]:
        return htmx.unchanged()
    return render(request, "work/queue_news.html", seen | {"queue": chosen, "arrived": arrived})


@page(WORK.roles, POST)
def take_next(request: Request) -> HttpResponse:
    if task := working.take_next(request.user.actor, checked(Search(request.POST))["q"]):
        return redirect("work:task", task)
    messages.info(request, "There is no task to take right now.")
    return redirect("work:start")
