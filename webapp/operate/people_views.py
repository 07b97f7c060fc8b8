import re

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from orchestrator.audit.log import entries
from orchestrator.audit.models import AuditEntry
from orchestrator.people import accounts, administering
from orchestrator.people.actors import Role
from webapp.operate.acting import PAGE_SIZE, newest_page
from webapp.operate.report_forms import id_field, key_field, time_field
from webapp.pages import htmx
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, checked, page, read, telling

ROLES = {
    Role.HANDLER: "Works the tasks that are offered to them",
    Role.LEAD: "Also assigns tasks, and sees the team's figures",
    Role.DESIGNER: "Deploys solutions",
    Role.ADMIN: "Everything, these pages included",
    Role.SERVICE: "Calls the APIs with a token",
    Role.PARTY: "A customer, who sees only the tasks assigned to them",
}
LINKED = re.compile(r"(instance|batch) ([0-9]{1,18})")


class Rights(forms.Form):
    roles = forms.MultipleChoiceField(required=False, choices=[(role.value, role.value) for role in Role])
    groups = forms.CharField(required=False, max_length=10_000)

    def clean_groups(self) -> list[str]:
        return [name for line in self.cleaned_data["groups"].splitlines() if (name := line.strip())]


@page(OPERATE.roles)
def people(request: Request) -> HttpResponse:
    given = read(request.GET, text=key_field(), group=key_field(), role=key_field())
    users = administering.users(**given).annotate(token_count=Count("tokens", distinct=True))
    context = {
        "users": Paginator(users, PAGE_SIZE).get_page(request.GET.get("page")),
        "groups": administering.groups(),
        "roles": ROLES,
    }
    return render(request, "operate/people.html", given | context)


@page(OPERATE.roles, POST)
def add(request: Request) -> HttpResponse:
    name, rights = read(request.POST, name=forms.CharField(max_length=150))["name"], checked(Rights(request.POST))
    user = administering.add_user(name, rights["roles"], rights["groups"], request.user.actor)
    messages.success(request, f"{user.username} is added. Give them a sign-in link or a token.")
    return htmx.go_to(reverse("operate:person", args=[user.id]))


@page(OPERATE.roles)
def person(request: Request, id: int) -> HttpResponse:
    user = administering.find_user(id)
    return render(request, "operate/person.html", {"person": user, "rights": accounts.rights_of(user), "roles": ROLES})


@page(OPERATE.roles, POST)
def set_rights(request: Request, id: int) -> HttpResponse:
    rights = checked(Rights(request.POST))
    administering.set_rights(id, rights["roles"], rights["groups"], request.user.actor)
    messages.success(request, "Saved. It holds from their next request.")
    return htmx.go_to(reverse("operate:person", args=[id]))


@page(OPERATE.roles, POST)
def set_active(request: Request, id: int) -> HttpResponse:
    is_active = read(request.POST, active=forms.BooleanField(required=False))["active"]
    with telling(request, "Activated. They need a new sign-in link or token." if is_active else "Deactivated."):
        administering.set_active(id, is_active, request.user.actor)
    return redirect("operate:person", id)


@page(OPERATE.roles, POST)
def issue_token(request: Request, id: int) -> HttpResponse:
    """It is in this answer only: not in an address, a cookie or the session."""
    token = administering.issue_token(id, request.user.actor)
    return render(request, "operate/person_tokens.html", {"person": administering.find_user(id), "secret": token})


@page(OPERATE.roles, POST)
def revoke_token(request: Request, id: int) -> HttpResponse:
    user, label = administering.find_user(id), read(request.POST, token=forms.CharField(max_length=64))["token"]
    with telling(request, f"The token {label} is revoked."):
        accounts.revoke_token(label, user.username, request.user.actor)
    return redirect("operate:person", id)


@page(OPERATE.roles, POST)
def issue_link(request: Request, id: int) -> HttpResponse:
    path = administering.issue_link(id, request.user.actor)
    link = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    note = "This link signs them in for the next hour. Send it to nobody else."
    return render(request, "operate/secret.html", {"secret": link, "name": "Sign-in link", "note": note})


@page(OPERATE.roles)
def audit(request: Request) -> HttpResponse:
    since = time_field()
    given = read(request.GET, actor=key_field(), action=key_field(), text=key_field(), since=since, before=id_field())
    found, older = newest_page(entries(**given))
    context = {
        "wanted": given,
        "rows": [(entry, in_words(entry.action), link_of(entry), details_of(entry)) for entry in found],
        "older": older,
    }
    return render(request, "operate/audit.html", context)


def in_words(action: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", action).capitalize()


def details_of(entry: AuditEntry) -> list[tuple[str, str]]:
    return [(name, listed(content)) for name, content in entry.details.items() if content not in (None, "", [], {})]


def listed(content: object) -> str:
    if isinstance(content, dict):
        return "; ".join(f"{name}: {listed(each)}" for name, each in content.items())
    return (", ".join(map(listed, content)) or "none") if isinstance(content, list) else str(content)


def link_of(entry: AuditEntry) -> str:
    named = LINKED.fullmatch(entry.subject)
    return reverse(f"operate:{named[1]}", args=[named[2]]) if named else ""
