from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from bpmn.errors import Rejection
from orchestrator.retention import erasure, policies
from orchestrator.retention.models import Policy
from orchestrator.retention.subjects import LENGTH_MAX, Subject
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, checked, page
from webapp.pages.formats import sentence

RUNNING_SHOWN = 20


class PeriodForm(forms.Form):
    of = forms.ChoiceField(choices=Policy.Of.choices)
    key = forms.CharField(max_length=255, strip=False)
    days = forms.IntegerField(required=False, min_value=1, max_value=policies.DAYS_MAX)
    confirmed = forms.BooleanField(required=False)


class ErasureForm(forms.Form):
    subject = forms.CharField(max_length=LENGTH_MAX)
    named_by = forms.CharField(required=False, max_length=1000)
    reason = forms.CharField(required=False, max_length=1000)
    everywhere = forms.BooleanField(required=False)
    cancel_running = forms.BooleanField(required=False)
    confirmed = forms.BooleanField(required=False)


@page(OPERATE.roles)
def retention(request: Request) -> HttpResponse:
    return render(request, "operate/retention.html", {"standings": policies.standings(), "days_max": policies.DAYS_MAX})


@page(OPERATE.roles, POST)
def set_period(request: Request) -> HttpResponse:
    """A period deletes at once and for good, so it is shown first what that will be."""
    given = checked(PeriodForm(request.POST))
    of, key, days = given["of"], given["key"], given["days"]
    if days and not given["confirmed"]:
        needs = policies.needs_beyond(key, days) if of == Policy.Of.EVENT else []
        overdue = {"overdue": policies.count_older(of, key, days), "count_max": policies.COUNT_MAX}
        return render(request, "operate/retention_period.html", given | overdue | {"needs": needs})
    policies.set_period(of, key, days, request.user.actor, shorten_windows="shorten_windows" in request.POST)
    messages.success(request, f"{key} is kept for {f'{days:,} days' if days else 'ever'}.")
    return redirect("operate:retention")


@page(OPERATE.roles, POST)
def erase(request: Request) -> HttpResponse:
    """The subject travels only in a body, and so stays out of addresses, logs and the session."""
    given = checked(ErasureForm(request.POST))
    fields = frozenset(filter(None, map(str.strip, given["named_by"].split(","))))
    try:
        subject = Subject(given["subject"], fields, given["everywhere"])
        if given["confirmed"]:
            findings = erasure.erase(subject, request.user.actor, given["reason"], given["cancel_running"])
        else:
            findings = erasure.preview(subject, request.user.actor)
    except Rejection as rejection:
        messages.error(request, sentence(rejection))
        return redirect("operate:retention")
    counts = {name: sorted(getattr(findings, name).items()) for name in ("deleted", "blotted", "left")}
    shown = {"findings": findings, "running": findings.running[:RUNNING_SHOWN]}
    return render(request, "operate/retention_erasure.html", given | counts | shown)
