from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import InvalidFiles, Rejection
from orchestrator import catalog
from orchestrator.catalog import browsing
from orchestrator.examples import examples
from orchestrator.solutions import deploy
from orchestrator.solutions.drafts.deployed import deployed_files
from orchestrator.solutions.drafts.editing import all_drafts
from webapp.design.draft_views import FINDINGS_SHOWN
from webapp.design.previews import preview_of
from webapp.design.uploads import uploaded_solution
from webapp.pages import downloads
from webapp.pages.areas import DESIGN
from webapp.pages.entry import POST, Request, page, read
from webapp.statuses import status_of
from workers.handlers import load_handlers


@page(DESIGN.roles)
def solutions(request: Request) -> HttpResponse:
    context = {"shelves": browsing.shelves(), "drafts": all_drafts(), "examples": list(examples())}
    return render(request, "design/solutions.html", context)


@page(DESIGN.roles)
def solution(request: Request, deployment: int) -> HttpResponse:
    shelf = browsing.shelf_of(deployment)
    context = {"shelf": shelf, "deployments": browsing.deployments_of(shelf.name), "solution": shelf.name}
    return render(request, "design/solution.html", context)


@page(DESIGN.roles, POST)
def upload(request: Request) -> HttpResponse:
    name = read(request.POST, solution=forms.CharField(required=False, max_length=200))["solution"]
    context = {"solution": name, "shown": f":{FINDINGS_SHOWN}"}
    try:
        deployed = deploy(uploaded_solution(request, name or None), request.user.actor, topics=load_handlers())
    except InvalidFiles as invalid:
        return render(request, "design/refused.html", context | {"findings": invalid.findings}, status=422)
    except Rejection as rejection:
        status = status_of(rejection)
        return render(request, "design/refused.html", context | {"rejection": rejection}, status=status)
    return render(request, "design/deployed.html", context | {"deployed": deployed})


@page(DESIGN.roles)
def version(request: Request, id: int) -> HttpResponse:
    shown = catalog.current().version(id)
    context = {"version": shown, "versions": browsing.versions_like(shown)}
    return render(request, "design/version.html", context | preview_of(shown))


@page(DESIGN.roles)
def download_version(request: Request, id: int) -> HttpResponse:
    stored = catalog.current().version(id)
    return downloads.download(stored.content(), f"{stored.key}.form" if stored.is_converted else stored.file)


@page(DESIGN.roles)
def download_solution(request: Request, deployment: int) -> HttpResponse:
    shelf = browsing.shelf_of(deployment)
    files = deployed_files(shelf.name)
    return downloads.download(browsing.zipped(files), f"{shelf.name}.zip")


@page(DESIGN.roles)
def download_deployment(request: Request, id: int) -> HttpResponse:
    deployment = browsing.find_deployment(id)
    return downloads.download(browsing.zipped(browsing.files_of(deployment)), f"{deployment.solution}.zip")
