"""One file of a draft: its editor, and what that sends."""

from dataclasses import asdict

from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse

from orchestrator.solutions.drafts import editing
from orchestrator.solutions.drafts.differences import FileChange
from orchestrator.solutions.drafts.models import DraftFile
from orchestrator.solutions.files import kind_of
from webapp.design.draft_views import Naming, draft_page, go_to
from webapp.design.editors import opened
from webapp.design.element_templates import templates_for
from webapp.pages import downloads
from webapp.pages.areas import DESIGN
from webapp.pages.entry import POST, Request, checked, page


class Save(forms.Form):
    base = forms.CharField(max_length=64)
    window = forms.CharField(max_length=64)
    sequence = forms.IntegerField(min_value=1, max_value=2**62)
    keeps_original = forms.BooleanField(required=False)


class News(forms.Form):
    copy = forms.IntegerField(required=False, min_value=0, max_value=2**62)


def file_in(request: Request, id: int, file: int) -> DraftFile:
    return editing.find_file(editing.find_draft(id, request.user.actor), file)


@page(DESIGN.roles)
def editor(request: Request, id: int, file: int) -> HttpResponse:
    found = file_in(request, id, file)
    if found.aside:
        return go_to(request, "draft", id)
    content = bytes(found.content)
    shown = opened(found.name, content, as_text="text" in request.GET)
    setup = asdict(shown) | {
        "file": found.id,
        "name": found.name,
        "address": request.path,
        "findings": f"{reverse('design:findings', args=[id])}?file={found.id}",
        "base": editing.digest(content),
        "templates": templates_for(shown.camunda) if shown.camunda else [],
    }
    is_drawable = kind_of(found.name) in ("process", "decision", "form")
    return draft_page(request, found.draft, "editor", file=found, opened=shown, setup=setup, is_drawable=is_drawable)


@page(DESIGN.roles, POST)
def save(request: Request, id: int, file: int) -> HttpResponse:
    saved = editing.save(id, file, editing.Saving(request.body, **checked(Save(request.GET))), request.user.actor)
    return JsonResponse({"copy": saved.copy.id} if saved.copy else {"base": saved.file.sha256})


@page(DESIGN.roles)
def state(request: Request, id: int, file: int) -> HttpResponse:
    found = file_in(request, id, file)
    return JsonResponse({"base": None if found.aside else found.sha256})


@page(DESIGN.roles, POST)
def news(request: Request, id: int, file: int) -> HttpResponse:
    """Who has changed what, since the text in the body, which is what the asking window started from."""
    found = file_in(request, id, file)
    changes = [] if found.aside else FileChange(found.name, request.body, bytes(found.content)).changes
    context = {"file": found, "changes": changes, "copy": checked(News(request.GET))["copy"]}
    return render(request, "design/news.html", context)


@page(DESIGN.roles)
def download(request: Request, id: int, file: int) -> HttpResponse:
    found = file_in(request, id, file)
    return downloads.download(bytes(found.content), found.name)


@page(DESIGN.roles, POST)
def rename(request: Request, id: int, file: int) -> HttpResponse:
    editing.rename(id, file, checked(Naming(request.POST))["name"], request.user.actor)
    return go_to(request, "file", id, file)


@page(DESIGN.roles, POST)
def delete(request: Request, id: int, file: int) -> HttpResponse:
    editing.delete(id, file, request.user.actor)
    return go_to(request, "draft", id)


@page(DESIGN.roles, POST)
def restore(request: Request, id: int, file: int) -> HttpResponse:
    return go_to(request, "file", id, editing.restore(id, file, request.user.actor, request.POST.get("replaces")).id)


@page(DESIGN.roles, POST)
def forget(request: Request, id: int, file: int) -> HttpResponse:
    editing.forget(id, file, request.user.actor)
    return go_to(request, "draft", id)
