"""A draft as a whole: starting it, its list of files, and its findings."""

import json

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from orchestrator.catalog import browsing
from orchestrator.solutions.drafts import editing, publishing, starting
from orchestrator.solutions.drafts.models import SolutionDraft
from webapp.design.editors import STARTERS, starter
from webapp.design.element_templates import templates_for
from webapp.design.uploads import uploaded_solution
from webapp.pages import downloads, htmx
from webapp.pages.areas import DESIGN
from webapp.pages.entry import POST, Request, checked, page
from workers.handlers import load_handlers

FINDINGS_SHOWN = 200


class Start(forms.Form):
    solution = forms.CharField(required=False, max_length=150)
    blank = forms.CharField(required=False, max_length=150)
    example = forms.CharField(required=False)
    live = forms.IntegerField(required=False, min_value=0, max_value=2**62)


class Naming(forms.Form):
    name = forms.CharField(max_length=editing.NAME_LENGTH_MAX)
    suffix = forms.CharField(required=False)


def draft_page(request: Request, draft: SolutionDraft, template: str, **context: object) -> HttpResponse:
    frame = {
        "draft": draft,
        "files": list(editing.listed(draft)),
        "aside": list(editing.put_aside(draft)),
        "starters": STARTERS,
        "shown": f":{FINDINGS_SHOWN}",
    }
    return render(request, f"design/{template}.html", frame | context)


def go_to(request: Request, view: str, *ids: int) -> HttpResponse:
    path = reverse(f"design:{view}", args=ids)
    return htmx.go_to(path) if htmx.is_asking(request) else redirect(path)


def file_ids(draft: SolutionDraft) -> dict[str, int]:
    return dict(editing.listed(draft).values_list("name", "id"))


@page(DESIGN.roles, POST)
def start(request: Request) -> HttpResponse:
    asked, by = checked(Start(request.POST)), request.user.actor
    if name := asked["blank"]:
        draft = starting.from_nothing(name, dict([starter(name.replace("/", " ").lstrip("."), ".bpmn")]), by)
        return go_to(request, "file", draft.id, *file_ids(draft).values())
    if asked["example"]:
        draft = starting.from_example(asked["example"], by)
    elif asked["live"] is not None:
        draft = starting.from_live(browsing.find_deployment(asked["live"]).solution, by)
    else:
        draft = starting.from_upload(uploaded_solution(request, asked["solution"] or None), by)
    return go_to(request, "draft", draft.id)


@page(DESIGN.roles)
def overview(request: Request, id: int) -> HttpResponse:
    draft = editing.find_draft(id, request.user.actor)
    states = {change.name: change.verb for change in publishing.plan_of(draft).changes}
    return draft_page(request, draft, "draft", states=states, meanwhile=publishing.deployed_since(draft))


@page(DESIGN.roles)
def findings(request: Request, id: int) -> HttpResponse:
    draft = editing.find_draft(id, request.user.actor)
    found = publishing.check(draft, load_handlers())
    ids, here = file_ids(draft), request.GET.get("file")
    rows = [("error", each) for each in found.errors] + [("warning", each) for each in found.warnings]
    rows.sort(key=lambda row: str(ids.get(row[1].file)) != here)
    context = {"draft": draft, "found": found, "rows": rows[:FINDINGS_SHOWN], "more": rows[FINDINGS_SHOWN:], "ids": ids}
    return render(request, "design/draft_findings.html", context)


@page(DESIGN.roles, POST)
def add_file(request: Request, id: int) -> HttpResponse:
    asked = checked(Naming(request.POST))
    file = editing.add(id, *starter(asked["name"], asked["suffix"]), request.user.actor)
    return go_to(request, "file", id, file.id)


@page(DESIGN.roles, POST)
def add_uploads(request: Request, id: int) -> HttpResponse:
    editing.put(id, uploaded_solution(request).files, request.user.actor)
    return go_to(request, "draft", id)


@page(DESIGN.roles)
def download(request: Request, id: int) -> HttpResponse:
    draft = editing.find_draft(id, request.user.actor)
    return downloads.download(browsing.zipped(editing.contents(draft)), f"{draft.solution}.zip")


@page(DESIGN.roles, POST)
def discard(request: Request, id: int) -> HttpResponse:
    editing.discard(id, request.user.actor)
    messages.success(request, "The draft is discarded.")
    return go_to(request, "solutions")


@page(DESIGN.roles)
def element_templates(request: Request, camunda: int) -> HttpResponse:
    text = json.dumps(templates_for(camunda), indent=2)
    return downloads.download(text.encode(), f"casewright-camunda-{camunda}.json", "application/json")
