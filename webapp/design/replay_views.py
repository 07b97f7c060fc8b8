"""Replaying a draft, and what that found."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import Rejection
from orchestrator.replay import kept
from orchestrator.replay.models import Replay
from orchestrator.solutions.drafts import editing
from orchestrator.solutions.drafts.models import SolutionDraft
from webapp.design.draft_views import draft_page, go_to
from webapp.design.try_views import obstacle
from webapp.pages.areas import DESIGN
from webapp.pages.entry import GET, POST, Request, checked, page
from workers.replay import background


class Asking(forms.Form):
    start = forms.DateTimeField(required=False, label="From")
    end = forms.DateTimeField(required=False, label="To")
    replays_live = forms.BooleanField(required=False)


def latest(draft: SolutionDraft) -> dict[str, object]:
    found = kept.latest_of(draft)
    is_stale = found and found.fingerprint != kept.fingerprint_of(draft)
    return {"replay": found, "report": kept.report_in(found), "is_stale": is_stale}


@page(DESIGN.roles, GET + POST)
def replay(request: Request, id: int) -> HttpResponse:
    draft = editing.find_draft(id, request.user.actor)
    if request.method != "POST":
        shown = latest(draft)
        return draft_page(request, draft, "replay", asked=shown["replay"], **shown)
    asked = checked(Asking(request.POST))
    try:
        background.start(id, by=request.user.actor, **asked)
    except Rejection as rejection:
        response = draft_page(request, draft, "replay", asked=asked, **latest(draft), **obstacle(rejection))
        response.status_code = 422
        return response
    return go_to(request, "replay", id)


@page(DESIGN.roles)
def progress(request: Request, id: int) -> HttpResponse:
    draft = editing.find_draft(id, request.user.actor)
    found = kept.latest_of(draft)
    if found is None or found.state != Replay.State.RUNNING:
        return go_to(request, "replay", id)
    return render(request, "design/replay_progress.html", {"draft": draft, "replay": found})


@page(DESIGN.roles, POST)
def cancel(request: Request, id: int) -> HttpResponse:
    kept.cancel(id, request.user.actor)
    return go_to(request, "replay", id)
