"""Answers to htmx, which asks for a part of a page."""

from django.http import HttpRequest, HttpResponse


def is_asking(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def unchanged() -> HttpResponse:
    return HttpResponse(status=204)


def go_to(path: str) -> HttpResponse:
    return HttpResponse(status=204, headers={"HX-Redirect": path})


def reload() -> HttpResponse:
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})
