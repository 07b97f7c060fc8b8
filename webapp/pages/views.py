from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from bpmn.errors import Forbidden
from orchestrator.database import query
from orchestrator.people.actors import Role
from webapp.pages import areas
from webapp.pages.entry import Request, page


@page(tuple(Role))
def home(request: Request) -> HttpResponse:
    if allowed := areas.open_to(request.user.actor):
        return redirect(allowed[0].path)
    raise Forbidden("your role is for the APIs, and has no pages; an admin can give you another with `casewright user`")


@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        query("SELECT number FROM orchestrator_revision")
    except DatabaseError:
        return HttpResponse("the database does not answer\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")
