"""The latest documents, those of one party, and one version beside another."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestrator.documents import drafts, lanes, rights, versions
from orchestrator.documents.differences import changes
from orchestrator.monitors.causes import origins_of
from orchestrator.rules.event_types import KEY_LENGTH_MAX
from webapp.documents.sheets import sheet_of
from webapp.pages.areas import DOCUMENTS
from webapp.pages.entry import Request, checked, page

LISTED, SHEETS = 50, 20
ROWS_IN_BRIEF, ROWS_MAX = 12, 2000


class Asked(forms.Form):
    type = forms.CharField(required=False)
    party = forms.CharField(required=False, max_length=KEY_LENGTH_MAX)
    before = forms.IntegerField(required=False, min_value=1)
    against = forms.CharField(required=False, strip=False, empty_value=None)


@page(DOCUMENTS.roles)
def latest(request: Request) -> HttpResponse:
    reader, asked = rights.reader(request.user.actor), checked(Asked(request.GET))
    if name := reader.party or asked["party"]:
        return redirect("documents:party", name)
    found = lanes.older(reader, lanes.lane_for(reader, asked["type"], None), asked["before"], LISTED)
    types = sorted(name for name, known in reader.types.items() if known.heading)
    context = {"page": found, "types": types, "type": asked["type"], "drafts": drafts.of_owner(request.user.actor)}
    return render(request, "documents/latest.html", context)


@page(DOCUMENTS.roles)
def party(request: Request, party: str) -> HttpResponse:
    actor, asked = request.user.actor, checked(Asked(request.GET))
    reader = rights.reader(actor)
    found = lanes.older(reader, lanes.lane_for(reader, asked["type"], party), asked["before"], SHEETS)
    latest_of_each = versions.standing(reader, [entry.about for entry in found.entries])
    context = {
        "party": party,
        "page": found,
        "sheets": [sheet_of(entry, ROWS_IN_BRIEF) for entry in found.entries if entry.about in latest_of_each],
        "types": lanes.types_of(reader, party),
        "type": asked["type"],
        "reader": reader,
        "drafts": drafts.of_owner(actor) if reader.party else [],
        "writable": sorted(name for name, known in reader.types.items() if rights.may_write(actor, known)),
    }
    return render(request, "documents/party.html", context)


@page(DOCUMENTS.roles)
def version(request: Request, cursor: int) -> HttpResponse:
    actor, against = request.user.actor, checked(Asked(request.GET))["against"]
    reader = rights.reader(actor)
    found = versions.only(reader, versions.at_cursors(reader, [min(cursor, lanes.CURSOR_MAX)]), "version here")
    shown, about = versions.Compared.of(reader, found, against), found.about
    differences = changes(shown.other.body, found.body) if shown.other else []
    known = reader.types.get(about.type)
    # A rule's words are written for the staff, and may tell of other parties.
    origin = None if reader.party else origins_of([about.position], only_triggers=True).get(about.position)
    context = {
        "shown": shown,
        "about": about,
        "sheet": sheet_of(found, ROWS_MAX),
        "changes": differences[:ROWS_MAX],
        "changes_left_out": len(differences[ROWS_MAX:]),
        "because": origin and origin.because,
        "reader": reader,
        "may_correct": shown.is_current and known and rights.may_correct(actor, known, about.header),
    }
    return render(request, "documents/version.html", context)
