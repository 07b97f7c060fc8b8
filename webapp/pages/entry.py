"""The door of every page: who may enter, and how a rejection is answered."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from bpmn.errors import Rejection
from orchestrator.people.actors import Role
from orchestrator.people.models import User
from webapp.pages import errors, htmx
from webapp.pages.formats import sentence

View = Callable[..., HttpResponseBase]

GET = ("GET", "HEAD")
POST = ("POST",)


class Request(HttpRequest):
    """A request that `page` has let in."""

    user: User


def page(roles: tuple[Role, ...], methods: tuple[str, ...] = GET) -> Callable[[View], View]:
    """A view for signed-in users who have one of these roles."""

    def decorate(view: View) -> View:
        @never_cache
        @require_http_methods(methods)
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if not isinstance(request.user, User):
                return ask_to_sign_in(request)
            try:
                request.user.actor.require(*roles)
                return view(request, **arguments)
            except Rejection as rejection:
                return errors.rejected(request, rejection)

        return guarded

    return decorate


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if htmx.is_asking(request):
        # Leaving the page would lose what was typed into it.
        return errors.answer(request, 401, "You are signed out. Sign in again in another tab, then carry on here.")
    return redirect_to_login(request.get_full_path() if request.method in GET else "/")


def checked(form: forms.Form) -> dict[str, Any]:
    """The values of parameters that our own pages make, so that only an edited address can be wrong."""
    if not form.is_valid():
        raise Rejection(" ".join(f"{name}: {faults[0]}" for name, faults in form.errors.items()))
    return form.cleaned_data


def read(parameters: QueryDict, **fields: forms.Field) -> dict[str, Any]:
    """For a few parameters that need no form of their own."""
    form = forms.Form(parameters)
    form.fields.update(fields)
    return checked(form)


@contextmanager
def telling(request: HttpRequest, success: str) -> Iterator[None]:
    """The next page says how it went."""
    try:
        yield
    except Rejection as rejection:
        messages.error(request, sentence(rejection))
    else:
        messages.success(request, success)
