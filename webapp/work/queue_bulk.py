"""Actions on the selected rows. Those that need an answer first show a dialog."""

import re

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import Rejection
from orchestrator.queues import bulk
from webapp.pages.entry import GET, POST, Request, checked, page, read
from webapp.work.parts import STAFF
from webapp.work.queue_questions import answers_to, questions_of
from webapp.work.queue_times import moment_in, snooze_choices, zone_of

ITEM = re.compile(r"([0-9]{1,18}):([0-9]{1,9})")


class Snooze(forms.Form):
    until = forms.CharField()
    time = forms.CharField(required=False)
    reason = forms.CharField(required=False, max_length=255)


def items_in(request: Request) -> list[bulk.Item]:
    given = request.POST if request.method in POST else request.GET
    matches = [ITEM.fullmatch(each) for each in dict.fromkeys(given.getlist("task"))]
    if not (matches and all(matches)):
        raise Rejection("select a task first: j and k move, x selects")
    return [bulk.Item(int(match[1]), int(match[2])) for match in matches if match]


def dialog(request: Request, template: str, **context: object) -> HttpResponse:
    return render(request, f"work/queue_bulk_{template}.html", {"items": items_in(request), **context})


def report(request: Request, results: list[bulk.Result], outcome: str, ended: bool = False) -> HttpResponse:
    refused = sum(result.refusal is not None for result in results)
    counts = {"done": len(results) - refused, "refused": refused}
    refusals_first = sorted(results, key=lambda result: result.refusal is None)
    context = {"results": refusals_first, "outcome": outcome, "ended": ended, **counts}
    return render(request, "work/queue_bulk_results.html", context)


@page(STAFF, POST)
def claim(request: Request) -> HttpResponse:
    return report(request, bulk.claim(items_in(request), request.user.actor), "Claimed")


@page(STAFF, GET + POST)
def assign(request: Request) -> HttpResponse:
    items, actor = items_in(request), request.user.actor
    if request.method in GET:
        return dialog(request, "assign", people=bulk.assignees_for(items, actor))
    user = read(request.POST, user=forms.CharField(required=False, strip=False, max_length=255))["user"] or None
    return report(request, bulk.assign(items, actor, user), f"To {user}" if user else "Released")


@page(STAFF, GET + POST)
def snooze(request: Request) -> HttpResponse:
    zone = zone_of(request)
    choices = snooze_choices(zone)
    if request.method in GET:
        return dialog(request, "snooze", choices=list(choices))
    given = checked(Snooze(request.POST))
    until = choices.get(given["until"]) or moment_in(zone, given["time"])
    return report(request, bulk.snooze(items_in(request), request.user.actor, until, given["reason"]), "Snoozed")


@page(STAFF, POST)
def wake(request: Request) -> HttpResponse:
    return report(request, bulk.snooze(items_in(request), request.user.actor, None), "Woken")


@page(STAFF, GET + POST)
def complete(request: Request) -> HttpResponse:
    items, actor = items_in(request), request.user.actor
    if request.method in GET:
        task, form = bulk.form_for(items, actor)
        return dialog(request, "complete", task=task, questions=questions_of(form))
    like = read(request.POST, like=forms.IntegerField(min_value=0, max_value=2**62))["like"]
    task, form = bulk.form_for([bulk.Item(like)], actor)
    answers = answers_to(questions_of(form), request.POST)
    results = bulk.complete(items, actor, task, answers)
    if any(result.refusal is None for result in results):
        return report(request, results, "Completed", ended=True)
    # The dialog stays open, with what was typed.
    response = render(request, "work/queue_bulk_items.html", {"results": results}, status=422)
    response["HX-Retarget"] = "#bulk-refusals"
    return response
