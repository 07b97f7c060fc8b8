from datetime import timedelta

from django import forms
from django.db.models import Count, Max, Min
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestrator import clock
from orchestrator.repair import batches
from orchestrator.repair.models import Batch, BatchItem
from orchestrator.reports.following import freshen
from webapp.operate.acting import PAGE_SIZE, newest_page, reason_in
from webapp.operate.report_forms import id_field
from webapp.operate.selections import Selection
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, page, read, telling

CAUSES_SHOWN = 5
PATIENCE = timedelta(seconds=30)
Kind = Batch.Kind
EXPLAINED = {
    Kind.RETRY: "Mend the cause first: an incident whose cause remains comes back.",
    Kind.CANCEL: "Their tasks, jobs and called instances end too. This cannot be undone. "
    "An instance that was called by another is left out; cancel its root.",
    Kind.SUSPEND: "No job is handed out, no timer fires and no task is offered until they are resumed. "
    "Each is suspended together with its root and all that it calls.",
    Kind.RESUME: "Timers that fell due meanwhile fire, and held messages are delivered.",
}
STEERING = {
    "pause": (batches.pause, "The batch is paused."),
    "resume": (batches.resume, "The batch goes on."),
    "stop": (batches.stop, "The batch is stopped. What was done stays done."),
}


def kind_field() -> forms.Field:
    return forms.ChoiceField(choices=[(kind, kind) for kind in EXPLAINED])


@page(OPERATE.roles)
def listing(request: Request) -> HttpResponse:
    before = read(request.GET, before=id_field())["before"]
    found, older = newest_page((Batch.objects.filter(id__lt=before) if before else Batch.objects).order_by("-id"))
    return render(request, "operate/batches.html", {"batches": found, "older": older})


@page(OPERATE.roles)
def count(request: Request) -> HttpResponse:
    kind, is_fresh = read(request.GET, kind=kind_field())["kind"], freshen()
    selection = Selection.named_in(request.GET)
    targets = selection.targets(kind)
    context = {"kind": kind, "selection": selection, "explained": EXPLAINED[kind], "is_behind": not is_fresh}
    context |= targets.aggregate(count=Count("id"), up_to=Max("id"))
    context["noun"] = "incident" if kind == Kind.RETRY else "instance"
    if kind == Kind.RETRY:
        by_cause = targets.values("cause").annotate(count=Count("id"), example=Min("instance"))
        context["causes"] = by_cause.order_by("-count")[:CAUSES_SHOWN]
    return render(request, "operate/batch_count.html", context)


@page(OPERATE.roles, POST)
def start(request: Request) -> HttpResponse:
    """`up_to` keeps out what has come since the count."""
    given = read(request.POST, kind=kind_field(), up_to=id_field())
    freshen()
    selection = Selection.named_in(request.POST)
    targets = selection.targets(given["kind"]).filter(id__lte=given["up_to"] or 0)
    started = batches.start(given["kind"], targets, request.user.actor, reason_in(request), selection.described)
    return redirect("operate:batch", started.id)


@page(OPERATE.roles)
def batch(request: Request, id: int) -> HttpResponse:
    outcomes = forms.ChoiceField(required=False, choices=BatchItem.Outcome.choices)
    given, found = read(request.GET, outcome=outcomes, after=id_field()), batches.find(id)
    outcome = given["outcome"] or ("failed" if found.failed else "done" if found.done else "pending")
    items = list(batches.results(id, outcome).filter(target__gt=given["after"] or 0)[: PAGE_SIZE + 1])
    context = {
        "batch": found,
        "outcome": outcome,
        "target": model.__name__ if (model := batches.TARGETS.get(found.kind)) else "",
        "counts": [("done", found.done), ("failed", found.failed), ("pending", found.left)],
        "items": items[:PAGE_SIZE],
        "later": items[PAGE_SIZE - 1].target if len(items) > PAGE_SIZE else None,
        "is_unserved": found.state == "running" and not found.begun_at and clock.now() - found.created_at > PATIENCE,
    }
    return render(request, "operate/batch.html", context)


@page(OPERATE.roles, POST)
def steer(request: Request, id: int) -> HttpResponse:
    order, success = STEERING[read(request.POST, do=forms.ChoiceField(choices=[(do, do) for do in STEERING]))["do"]]
    with telling(request, success):
        order(id, request.user.actor)
    return redirect("operate:batch", id)
