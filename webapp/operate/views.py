from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from bpmn.errors import Rejection
from orchestrator import catalog
from orchestrator.catalog.models import Kind
from orchestrator.processes import (
    CancelInstance,
    Command,
    RetryIncident,
    apply_one,
    causes,
    listing,
    narration,
    standing,
)
from orchestrator.processes.models import State
from orchestrator.reports.finding import Search
from orchestrator.reports.following import freshen
from webapp.operate.report_forms import search_of
from webapp.pages import htmx, viewers
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, checked, page
from webapp.pages.formats import sentence

HISTORY_SHOWN = 200
# A list that grows is stored whole in every step, so all the values would make a page of many megabytes.
STEPS_WITH_VALUES = 20


class Cancellation(forms.Form):
    reason = forms.CharField(required=False, max_length=1000)


@page(OPERATE.roles)
def processes(request: Request) -> HttpResponse:
    return render(request, "operate/processes.html", {"tallies": listing.tallies(), "count_max": listing.COUNT_MAX})


@page(OPERATE.roles)
def instances(request: Request) -> HttpResponse:
    wanted = search_of(request.GET)
    freshen()
    rows, older = listing.read_page(wanted)
    context = {"wanted": wanted, "rows": rows, "older": older, "is_filtered": wanted != Search()}
    choices = {"processes": catalog.live(Kind.PROCESS), "states": State.choices}
    return render(request, "operate/instances.html", context | choices)


@page(OPERATE.roles)
def instance(request: Request, id: int) -> HttpResponse:
    mark = narration.mark_of(standing.find_instance(id).tree)
    return render(request, "operate/instance.html", about(id, mark))


@page(OPERATE.roles)
def instance_news(request: Request, id: int) -> HttpResponse:
    mark = narration.mark_of(standing.find_instance(id).tree)
    if str(mark) == request.GET.get("mark"):
        return htmx.unchanged()
    return render(request, "operate/standing.html", about(id, mark))


def about(id: int, mark: int) -> dict[str, object]:
    """`mark` is read before the rest, so that the next poll fetches a change in between."""
    instance = standing.find_instance(id)
    story = narration.story_of(instance)
    return {
        "instance": instance,
        "version": catalog.current().version(instance.version_id),
        "mark": mark,
        "diagram": viewers.instance_diagram(story),
        "stops": standing.stops_of(instance),
        "reasons": standing.reasons_of(instance),
        "called": standing.called_by(instance),
        "variables": standing.last_variables(story),
        "history": story.latest(HISTORY_SHOWN),
        "steps_with_values": STEPS_WITH_VALUES,
        "step_count": len(story.steps),
    }


@page(OPERATE.roles, POST)
def cancel(request: Request, id: int) -> HttpResponse:
    reason = checked(Cancellation(request.POST))["reason"]
    order(request, CancelInstance(id, reason=reason, actor=request.user.actor), "The instance is cancelled.")
    return redirect("operate:instance", id)


@page(OPERATE.roles, POST)
def retry(request: Request, id: int, incident: int) -> HttpResponse:
    order(request, RetryIncident(incident, actor=request.user.actor), "Retried. If its cause remains, it comes back.")
    return redirect("operate:instance", id)


def order(request: Request, command: Command, success: str) -> None:
    try:
        apply_one(command)
    except Rejection as rejection:
        messages.error(request, sentence(rejection))
    else:
        messages.success(request, success)


@page(OPERATE.roles)
def incidents(request: Request) -> HttpResponse:
    return render(request, "operate/incidents.html", {"groups": causes.groups(), "groups_max": causes.GROUPS_SHOWN})


@page(OPERATE.roles, POST)
def retry_group(request: Request, newest: int) -> HttpResponse:
    retried, refusals = causes.retry_group(newest, request.user.actor, settings.LIMITS.request_items)
    messages.success(request, f"Retried {retried:,} incident{pluralize(retried)}. Any whose cause remains come back.")
    if refusals:
        messages.error(request, sentence(f"{len(refusals):,} could not be retried; the first: {refusals[0]}"))
    return redirect("operate:incidents")
