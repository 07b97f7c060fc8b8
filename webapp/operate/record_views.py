"""Kafka records that were set aside, and what holds up the others."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from bpmn.errors import Rejection
from orchestrator import outbox
from orchestrator.streams import backlog, set_aside
from webapp.operate.acting import newest_page
from webapp.operate.report_forms import id_field
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, checked, page, read
from webapp.pages.formats import sentence


class Correction(forms.Form):
    value = forms.CharField(required=False, strip=False)


@page(OPERATE.roles)
def records(request: Request) -> HttpResponse:
    rows, older = newest_page(set_aside.listed(read(request.GET, before=id_field())["before"]))
    waiting, errors = backlog.count(), outbox.errors()
    unsent = [(topic, count, errors.get(topic)) for topic, count in sorted(waiting.records.items())]
    context = {"rows": rows, "older": older, "excess": waiting.excess and sentence(waiting.excess), "unsent": unsent}
    return render(request, "operate/records.html", context)


@page(OPERATE.roles)
def record(request: Request, id: int) -> HttpResponse:
    found = set_aside.find(id)
    return render(request, "operate/record.html", {"record": found, "value": found.text})


@page(OPERATE.roles, POST)
def resend(request: Request, id: int) -> HttpResponse:
    corrected = checked(Correction(request.POST))["value"] if "value" in request.POST else None
    try:
        set_aside.resend(id, request.user.actor, corrected)
    except Rejection as rejection:
        found = set_aside.find(id)
        context = {"record": found, "value": corrected or found.text, "refusal": sentence(rejection)}
        return render(request, "operate/record.html", context, status=400)
    messages.success(request, "The record is resent.")
    return redirect("operate:records")


@page(OPERATE.roles, POST)
def resend_all(request: Request, newest: int) -> HttpResponse:
    accepted, refusals = set_aside.resend_all(newest, request.user.actor, settings.LIMITS.request_items)
    if accepted:
        messages.success(request, f"Resent {accepted:,} record{pluralize(accepted)}.")
    if refusals:
        messages.error(request, sentence(f"{len(refusals):,} refused again; the first: {refusals[0]}"))
    return redirect("operate:records")


@page(OPERATE.roles, POST)
def discard(request: Request, id: int) -> HttpResponse:
    set_aside.discard(id, request.user.actor)
    messages.success(request, "The record is discarded.")
    return redirect("operate:records")
