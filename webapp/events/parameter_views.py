"""Reading and changing thresholds."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from bpmn.errors import Rejection
from orchestrator.situations import tables
from orchestrator.situations.files import find_file
from orchestrator.situations.rewriting import as_typed
from orchestrator.solutions import tuning
from webapp.events.frame import ANALYSTS, show
from webapp.pages.entry import GET, POST, Request, checked, page
from webapp.statuses import status_of

CHANGES_SHOWN = 20


class Change(forms.Form):
    parameter = forms.CharField()
    value = forms.CharField(required=False)
    version = forms.IntegerField()
    reason = forms.CharField(required=False, max_length=tuning.REASON_MAX)


@page(ANALYSTS, GET + POST)
def parameters(request: Request, name: str) -> HttpResponse:
    if request.method in GET:
        return listing(request, name, {})
    change = checked(Change(request.POST))
    try:
        version = tuning.set_parameter(
            name, change["parameter"], change["value"], change["version"], request.user.actor, change["reason"]
        )
    except Rejection as rejection:
        return listing(request, name, {"change": change, "refusal": rejection}, status_of(rejection))
    if version.number == change["version"]:
        messages.info(request, "That is its value already, so nothing was changed.")
    else:
        messages.success(request, f"Version {version.number} is live. It applies from the next event on.")
    return redirect("events:parameters", name)


def listing(request: Request, name: str, refused: dict[str, object], status: int = 200) -> HttpResponse:
    file = find_file(name)
    used = {rule: tables.parameters_of(file, rule) for rule in file.situations}
    listed = [
        (key, parameter, as_typed(parameter.value), [rule for rule in used if key in used[rule]])
        for key, parameter in file.rules.parameters.items()
    ]
    context = {"parameters": listed, "changes": tuning.changes_to(name, CHANGES_SHOWN), **refused}
    return show(request, "parameters", file, context, status)
