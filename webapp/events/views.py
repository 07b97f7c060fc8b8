"""A rule file's situations, its glossary, and its monitor."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from bpmn.feel import to_text
from orchestrator.monitors import failures
from orchestrator.situations import firings, tables
from orchestrator.situations.files import LiveFile, find_file, live_files
from orchestrator.situations.graph import parts_below
from orchestrator.situations.looking import Lookout
from orchestrator.situations.windows import windows_now
from orchestrator.situations.wording import counted
from webapp.events.diagram import draw
from webapp.events.frame import ANALYSTS, place_asked, show
from webapp.events.maps import map_of
from webapp.pages.entry import POST, Request, checked, page, read

FIRINGS_SHOWN = 15
FAILURES_SHOWN = 50
MAP_WIDTH = 1020


class Chosen(forms.Form):
    ids = forms.RegexField(r"^\d{1,18}(,\d{1,18}){0,999}$")
    action = forms.ChoiceField(choices=[("retry", ""), ("dismiss", "")])


@page(ANALYSTS)
def start(request: Request) -> HttpResponse:
    if files := live_files():
        return redirect("events:situations" if files[0].situations else "events:entities", files[0].name)
    return render(request, "events/nothing.html")


def summary_of(file: LiveFile, name: str) -> dict[str, object]:
    rows = file.rows_of(name)
    return {
        "name": name,
        "description": file.rules.event_types[name].description,
        "rows": [tables.row_in_words(file.rules, row) for row in rows],
        "destinations": file.destinations(name),
        "count": firings.count_of(name),
        "last_at": firings.last_time(file, name),
        "set_aside": firings.set_aside_count(file, name),
        "seconds": file.seconds_in(name),
    }


@page(ANALYSTS)
def situations(request: Request, name: str) -> HttpResponse:
    file = find_file(name)
    listed = [summary_of(file, situation) for situation in file.situations]
    return show(request, "situations", file, {"situations": listed, "windows": windows_now(Lookout(file, {}))})


@page(ANALYSTS)
def situation(request: Request, name: str, rule: str) -> HttpResponse:
    file = find_file(name)
    summary = summary_of(file, rule)
    places = firings.latest_places(rule, FIRINGS_SHOWN + 1, place_asked(request))
    latest = firings.firings_at(file, [position for _, position in places[:FIRINGS_SHOWN]])
    by = next((by for by, types in file.entity_kinds.items() if rule in types and by.isidentifier()), "")
    context = {
        "situation": summary,
        "diagram": draw(parts_below(file.rules, rule)),
        "parameters": {name: file.rules.parameters[name] for name in tables.parameters_of(file, rule)},
        "firings": [(firing, to_text(firing.event.get(by))) for firing in latest],
        "by": by,
        "older": places[FIRINGS_SHOWN - 1] if len(places) > FIRINGS_SHOWN else None,
        "map": map_of({e["position"]: e for f in latest for e in (f.event, *f.causes)}.values(), MAP_WIDTH),
    }
    return show(request, "situation", file, context)


@page(ANALYSTS)
def glossary(request: Request, name: str) -> HttpResponse:
    file = find_file(name)
    return show(request, "glossary", file, {"glossary": tables.glossary(file.rules)})


@page(ANALYSTS)
def monitor(request: Request, name: str) -> HttpResponse:
    file, rule = find_file(name), read(request.GET, rule=forms.CharField(required=False))["rule"]
    found = firings.set_aside(file, FAILURES_SHOWN + 1, rule, place_asked(request)[1])
    rules = [summary_of(file, situation) for situation in file.situations]
    context = {
        "rules": rules,
        "seconds_max": max(map(file.seconds_in, file.situations), default=0),
        "failures": found[:FAILURES_SHOWN],
        "ids": ",".join(str(failure.id) for failure in found[:FAILURES_SHOWN]),
        "older": found[FAILURES_SHOWN - 1].id if len(found) > FAILURES_SHOWN else None,
        "rule": rule,
    }
    return show(request, "monitor", file, context)


@page(ANALYSTS, POST)
def settle(request: Request, name: str) -> HttpResponse:
    file, chosen = find_file(name), checked(Chosen(request.POST))
    ids = [int(id) for id in chosen["ids"].split(",")]
    if chosen["action"] == "retry":
        count = failures.retry(ids, request.user.actor)
        messages.success(request, f"{counted(count, 'event')} will be tried again. One that fails again comes back.")
    else:
        messages.success(request, f"Dismissed {counted(failures.dismiss(ids, request.user.actor), 'event')}.")
    return redirect("events:monitor", file.name)
