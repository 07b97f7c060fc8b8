from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from bpmn.errors import Rejection
from orchestrator.people.accounts import user_with_link
from orchestrator.people.actors import Role
from webapp.pages import errors
from webapp.pages.entry import GET, POST, Request, page
from webapp.signin import attempts

CAME_BY_LINK = "came_by_link"
TOO_MANY = f"Too many tries. Wait {attempts.WINDOW_MINUTES} minutes, or ask an admin for a sign-in link."


class PasswordForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That name and password do not match."}

    def clean(self) -> dict[str, Any]:
        assert self.request is not None
        if self.errors:
            return self.cleaned_data
        name = self.cleaned_data["username"]
        if not attempts.admit(self.request, name):
            raise ValidationError(TOO_MANY, code="too_many")
        cleaned = super().clean()
        attempts.forget(name)
        return cleaned


class WithPassword(LoginView):
    form_class = PasswordForm
    template_name = "signin/password.html"
    next_page = "home"

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        status = 429 if form.has_error("__all__", "too_many") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


@never_cache
@require_GET
def with_link(request: HttpRequest, code: str) -> HttpResponse:
    user = user_with_link(code)
    if user is None:
        return errors.answer(request, 403, "This sign-in link has expired or is incomplete. Ask an admin for another.")
    auth.login(request, user)
    request.session[CAME_BY_LINK] = True
    return redirect("home")


@page(tuple(Role), POST)
def sign_out(request: Request) -> HttpResponse:
    auth.logout(request)
    return redirect("signin:password")


@page(tuple(Role), GET + POST)
def set_password(request: Request) -> HttpResponse:
    """A link is also the way back in for someone who has forgotten their password."""
    user = request.user
    if not user.is_local:
        raise Rejection("you sign in through your identity provider, so your password is set there")
    must_prove = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    form = (PasswordChangeForm if must_prove else SetPasswordForm)(user, request.POST or None)
    if form.is_bound and must_prove and not attempts.admit(request, user.username):
        raise Rejection(TOO_MANY)
    if "old_password" not in form.errors and form.is_bound:
        attempts.forget(user.username)
    if not form.is_valid():
        return render(request, "signin/set_password.html", {"form": form})
    auth.update_session_auth_hash(request, form.save())
    request.session.pop(CAME_BY_LINK, None)
    messages.success(request, "Your password is set. Earlier sign-in links no longer work.")
    return redirect("home")
