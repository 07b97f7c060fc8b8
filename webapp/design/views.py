from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import Finding, InvalidFiles, Rejection
from orchestrator import catalog
from orchestrator.catalog import browsing
from orchestrator.solutions import deploy, from_files
from orchestrator.solutions.sheets import stored_sheets
from webapp.design.previews import preview_of
from webapp.pages import downloads
from webapp.pages.areas import DESIGN
from webapp.pages.entry import POST, Request, checked, page
from webapp.statuses import status_of
from workers.handlers import load_handlers

FINDINGS_SHOWN = 200


class Upload(forms.Form):
    solution = forms.CharField(required=False, max_length=200)


@page(DESIGN.roles)
def solutions(request: Request) -> HttpResponse:
    return render(request, "design/solutions.html", {"shelves": browsing.shelves()})


@page(DESIGN.roles)
def solution(request: Request, deployment: int) -> HttpResponse:
    shelf = browsing.shelf_of(deployment)
    context = {"shelf": shelf, "deployments": browsing.deployments_of(shelf.name), "solution": shelf.name}
    return render(request, "design/solution.html", context)


@page(DESIGN.roles, POST)
def upload(request: Request) -> HttpResponse:
    name = checked(Upload(request.POST))["solution"]
    context = {"solution": name, "shown": f":{FINDINGS_SHOWN}"}
    try:
        deployed = deploy(from_files(uploaded(request), name or None), request.user.actor, topics=load_handlers())
    except InvalidFiles as invalid:
        return render(request, "design/refused.html", context | {"findings": invalid.findings}, status=422)
    except Rejection as rejection:
        status = status_of(rejection)
        return render(request, "design/refused.html", context | {"rejection": rejection}, status=status)
    return render(request, "design/deployed.html", context | {"deployed": deployed})


def uploaded(request: Request) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for file in request.FILES.getlist("files"):
        if file.name in files:
            raise InvalidFiles([Finding(str(file.name), "is given twice")])
        files[str(file.name)] = file.read()
    return files


@page(DESIGN.roles)
def version(request: Request, id: int) -> HttpResponse:
    shown = catalog.current().version(id)
    context = {"version": shown, "versions": browsing.versions_like(shown)}
    return render(request, "design/version.html", context | preview_of(shown))


@page(DESIGN.roles)
def download_version(request: Request, id: int) -> HttpResponse:
    stored = catalog.current().version(id)
    return downloads.download(stored.content(), stored.file)


@page(DESIGN.roles)
def download_solution(request: Request, deployment: int) -> HttpResponse:
    shelf = browsing.shelf_of(deployment)
    files = browsing.live_files(shelf) | stored_sheets(shelf.name)
    return downloads.download(browsing.zipped(files), f"{shelf.name}.zip")


@page(DESIGN.roles)
def download_deployment(request: Request, id: int) -> HttpResponse:
    deployment = browsing.find_deployment(id)
    return downloads.download(browsing.zipped(browsing.files_of(deployment)), f"{deployment.solution}.zip")
