"""Finding an entity, and its page."""

from django import forms
from django.http import HttpResponse

from orchestrator.situations import entities
from orchestrator.situations.files import find_file
from orchestrator.situations.firings import firings_at
from webapp.events.frame import ANALYSTS, place_asked, show
from webapp.events.maps import map_of
from webapp.pages.entry import Request, checked, page
from workers.rule_functions import functions_for

EVENTS_SHOWN = 30
EVENTS_MAPPED = 200
MAP_WIDTH = 680


class Asked(forms.Form):
    q = forms.CharField(required=False)
    by = forms.CharField(required=False)
    key = forms.CharField(required=False, strip=False)


@page(ANALYSTS)
def search(request: Request, name: str) -> HttpResponse:
    file, text = find_file(name), checked(Asked(request.GET))["q"]
    context = {"found": entities.search(file, text), "q": text, "searched_max": entities.SEARCHED_MAX}
    return show(request, "entities", file, context)


@page(ANALYSTS)
def entity(request: Request, name: str) -> HttpResponse:
    file, asked = find_file(name), checked(Asked(request.GET))
    found = entities.look_up(file, asked["by"], asked["key"], functions_for(file.version))
    events = entities.timeline(file, found.by, found.key, EVENTS_MAPPED, place_asked(request))
    shown = events[:EVENTS_SHOWN]
    firings = {firing.event["position"]: firing for firing in firings_at(file, [event.position for event in shown])}
    context = {
        "entity": found,
        "timeline": [(event.as_variables(file.zone), firings.get(event.position)) for event in shown],
        "older": shown[-1] if len(events) > EVENTS_SHOWN else None,
        "map": map_of((event.as_variables(file.zone) for event in events), MAP_WIDTH),
        "may_have_more_timers": any(timer.may_be_more for timer in found.timers),
        "firing_timers": [timer for timer in found.timers if timer.row],
        "idle_timers": [timer for timer in found.timers if not timer.row],
    }
    return show(request, "entity", file, context)
