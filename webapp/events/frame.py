"""What the pages of this area share."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from orchestrator.rules.series import Place
from orchestrator.rules.times import BEGINNING_US, END_US
from orchestrator.situations import firings
from orchestrator.situations.files import LiveFile, live_files
from webapp.pages.areas import EVENTS
from webapp.pages.entry import Request, checked

ANALYSTS = EVENTS.roles


class Paging(forms.Form):
    time = forms.IntegerField(required=False, min_value=BEGINNING_US, max_value=END_US)
    before = forms.IntegerField(required=False, min_value=0, max_value=END_US)


def place_asked(request: Request) -> Place:
    """Where a list of events goes on."""
    asked = checked(Paging(request.GET))
    return END_US if asked["time"] is None else asked["time"], asked["before"] or 0


def show(
    request: Request, template: str, file: LiveFile, context: dict[str, object], status: int = 200
) -> HttpResponse:
    shared = {
        "file": file,
        "files": live_files(),
        "set_aside_count": firings.set_aside_count(file),
        "count_max": firings.COUNT_MAX,
    }
    return render(request, f"events/{template}.html", shared | context, status=status)
