"""Looking at what would change, and then publishing or rolling back."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import InvalidFiles
from bpmn.pictures import with_layout
from orchestrator.catalog import browsing
from orchestrator.catalog.models import Kind
from orchestrator.solutions import Deployed
from orchestrator.solutions.drafts import editing, publishing
from orchestrator.solutions.drafts.differences import FileChange
from orchestrator.solutions.files import is_sheet, kind_of
from webapp.design.draft_views import FINDINGS_SHOWN, draft_page, go_to
from webapp.design.replay_views import latest
from webapp.pages.areas import DESIGN
from webapp.pages.entry import GET, POST, Request, checked, page
from workers.handlers import load_handlers


class Consent(forms.Form):
    seen = forms.CharField()
    reason = forms.CharField(required=False, max_length=1000)
    overwrite = forms.BooleanField(required=False)


@page(DESIGN.roles, GET + POST)
def publish(request: Request, id: int) -> HttpResponse:
    if request.method == "POST":
        try:
            asked = checked(Consent(request.POST))
            deployed = publishing.publish(id, by=request.user.actor, topics=load_handlers(), **asked)
        except InvalidFiles as invalid:
            return refused(request, invalid)
        return done(request, deployed, "Published")
    draft = editing.find_draft(id, request.user.actor)
    plan = publishing.plan_of(draft)
    found, meanwhile = publishing.check(draft, load_handlers()), publishing.deployed_since(draft)
    context = {"plan": plan, "changes": shown(plan), "found": found, "meanwhile": meanwhile}
    return draft_page(request, draft, "publish", **context, **latest(draft))


@page(DESIGN.roles, POST)
def catch_up(request: Request, id: int) -> HttpResponse:
    publishing.catch_up(id, request.user.actor)
    messages.success(request, "The files that the draft had not changed are now the live ones.")
    return go_to(request, "publish", id)


@page(DESIGN.roles, GET + POST)
def roll_back(request: Request, id: int) -> HttpResponse:
    deployment = browsing.find_deployment(id)
    if request.method == "POST":
        asked, by = checked(Consent(request.POST)), request.user.actor
        try:
            deployed = publishing.roll_back(deployment, asked["seen"], by, reason=asked["reason"])
        except InvalidFiles as invalid:
            return refused(request, invalid)
        return done(request, deployed, "Rolled back")
    plan = publishing.plan_back_to(deployment)
    return render(request, "design/roll_back.html", {"deployment": deployment, "plan": plan, "changes": shown(plan)})


def refused(request: Request, invalid: InvalidFiles) -> HttpResponse:
    context = {"findings": invalid.findings, "shown": f":{FINDINGS_SHOWN}"}
    return render(request, "design/not_published.html", context, status=422)


def done(request: Request, deployed: Deployed, verb: str) -> HttpResponse:
    news = f"{verb}. New instances use these versions; running ones stay on theirs."
    messages.success(request, news if deployed.has_changed else "Nothing differed from the live versions.")
    return go_to(request, "solution", deployed.deployment.id)


def shown(plan: publishing.Plan) -> list[dict[str, Any]]:
    return [
        {"file": each, "pictures": list(pictures_of(each)), "stays": each.after is None and not is_sheet(each.name)}
        for each in plan.changes
    ]


def pictures_of(file: FileChange) -> Iterator[dict[str, object]]:
    if kind_of(file.name) != Kind.PROCESS or file.after is None:
        return
    for side, content, verbs in (("Live", file.before, "removed changed"), ("New", file.after, "added changed")):
        marks = {verb: {each.id: 1 for each in file.changes if each.verb == verb} for verb in verbs.split()}
        with suppress(InvalidFiles):
            if content is not None:
                description = f"{side} {file.name}. The changes are listed below it."
                yield {"side": side, "xml": with_layout(file.name, content), "marks": marks, "description": description}
