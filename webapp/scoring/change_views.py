"""What changes which version scores. Each leads back to the model, which says how it went."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from bpmn.errors import Rejection
from orchestrator.rollout import changes
from orchestrator.rollout.fitting import check_fit
from orchestrator.scoring import versions
from orchestrator.solutions.files import as_meant, stem_of
from webapp.pages.areas import SCORING
from webapp.pages.entry import POST, Request, page, read, telling
from webapp.pages.formats import sentence


@page(SCORING.roles, POST)
def shadow(request: Request, key: str, number: int) -> HttpResponse:
    with telling(request, f"Version {number} is in shadow: it scores what the live one decides, and decides nothing."):
        changes.shadow(versions.find_version(key, number), request.user.actor)
    return redirect("scoring:model", key)


@page(SCORING.roles, POST)
def share(request: Request, key: str, number: int) -> HttpResponse:
    percent = read(request.POST, percent=forms.FloatField())["percent"]
    with telling(request, f"Version {number} now decides {percent:g}% of the traffic."):
        changes.share(versions.find_version(key, number), percent, request.user.actor)
    return redirect("scoring:model", key)


@page(SCORING.roles, POST)
def promote(request: Request, key: str, number: int) -> HttpResponse:
    with telling(request, f"Version {number} is live."):
        changes.promote(versions.find_version(key, number), request.user.actor)
    return redirect("scoring:model", key)


@page(SCORING.roles, POST)
def stop(request: Request, key: str) -> HttpResponse:
    with telling(request, "The trial has ended. The live version decides alone."):
        changes.stop(key, request.user.actor)
    return redirect("scoring:model", key)


@page(SCORING.roles, POST)
def roll_back(request: Request, key: str) -> HttpResponse:
    seen = read(request.POST, seen=forms.IntegerField())["seen"]
    with telling(request, "Rolled back. The earlier version is live again."):
        changes.roll_back(key, request.user.actor, seen=seen)
    return redirect("scoring:model", key)


@page(SCORING.roles, POST)
def upload(request: Request) -> HttpResponse:
    key, file = read(request.POST, model=forms.CharField(required=False))["model"], request.FILES.get("file")
    try:
        if file is None:
            raise Rejection("choose the MOJO: the .zip file that H2O exports")
        name = key or stem_of(as_meant(file.name or ""))
        known = versions.versions_of(name) if name in versions.model_names() else []
        version = versions.register(name, file.read(), by=request.user.actor)
    except Rejection as rejection:
        messages.error(request, sentence(f"not added: {rejection}"))
        return redirect("scoring:model", key) if key in versions.model_names() else redirect("scoring:models")
    if version in known:
        messages.success(request, f"This file is version {version.number} already.")
    else:
        try:
            check_fit(version)
        except Rejection as misfit:
            messages.warning(request, sentence(f"added as version {version.number}, but it cannot run yet: {misfit}"))
        else:
            messages.success(request, f"Added as version {version.number}. Nothing that is live has changed.")
    return redirect("scoring:version", version.key, version.number)
