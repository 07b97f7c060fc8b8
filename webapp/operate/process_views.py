"""Finding instances. With a process chosen, its diagram stands above them."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from urllib.parse import quote

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from bpmn.errors import NotFound, Rejection
from orchestrator import catalog
from orchestrator.catalog.browsing import versions_like
from orchestrator.catalog.models import Kind, Version
from orchestrator.processes import causes, listing
from orchestrator.processes.models import State
from orchestrator.processes.narration import name_in
from orchestrator.repair import switches
from orchestrator.reports import figures, finding
from orchestrator.reports.finding import Search
from orchestrator.reports.following import freshen
from orchestrator.reports.models import Stay
from orchestrator.reports.tallies import Total
from webapp.operate.acting import reason_in
from webapp.operate.report_forms import PERIODS, key_field, period_of, search_of
from webapp.operate.report_views import in_words
from webapp.operate.selections import Selection, rows_link
from webapp.pages.areas import OPERATE
from webapp.pages.entry import POST, Request, page, read, telling
from webapp.pages.formats import sentence
from webapp.pages.viewers import plain_diagram

LAYERS = {"live": "Now", "frequency": "Frequency", "duration": "Duration"}
HEAT_LEVELS = 4
KEPT = ("version", "layer", "period", "business_key", "where")


@page(OPERATE.roles)
def instances(request: Request) -> HttpResponse:
    context: dict[str, object] = {"is_behind": not freshen()}
    plain = request.GET.copy()
    written = [each for each in plain.pop("where", []) if each.strip()]
    selection, status = Selection.named_in(plain), 200
    if version := version_shown(selection.search):
        context |= about_process(version, selection.search, request.GET)
    try:
        wanted, selection = search_of(request.GET), Selection.named_in(request.GET)
        found = finding.read_page(wanted)
        context |= vars(found) | {"whereabouts": whereabouts(found.rows)}
    except NotFound:
        raise
    except Rejection as rejection:
        # A condition is typed by hand, so it stays on the page to be put right.
        context["refusal"], status = sentence(rejection), 400
    context |= {
        "selection": selection,
        "wanted": selection.search,
        "cause": selection.search.cause and causes.alike(selection.search.cause).first(),
        "conditions": written or [""],
        "processes": catalog.live(Kind.PROCESS),
        "states": State.choices,
    }
    return render(request, "operate/instances.html", context, status=status)


def whereabouts(rows: list[listing.Row]) -> dict[int, list[str]]:
    """By instance, the elements at which it is."""
    running = {row.instance.id: row.version for row in rows if not row.instance.ended_at}
    found = defaultdict(list)
    stays = Stay.objects.filter(instance__in=running).values_list("instance", "element").distinct().order_by("element")
    for instance, element in stays:
        found[instance].append(name_in(running[instance], element))
    return found


def version_shown(search: Search) -> Version | None:
    version = catalog.current().version(search.version) if search.version else None
    if version and (version.kind != Kind.PROCESS or search.process not in ("", version.key)):
        raise NotFound(f"there is no version with the id {version.id} of this process")
    return version or catalog.current().newest(Kind.PROCESS, search.process)


@dataclass(frozen=True)
class Place:
    """One element with its figures."""

    id: str
    name: str
    is_drawn: bool
    live: int
    incidents: int
    entered: int
    stays: Total
    links: dict[str, str]

    @property
    def mean(self) -> str:
        return in_words(self.stays.mean)


def about_process(version: Version, search: Search, parameters: QueryDict) -> dict[str, object]:
    given = read(
        parameters,
        layer=forms.ChoiceField(required=False, choices=LAYERS.items()),
        period=forms.ChoiceField(required=False, choices=PERIODS.items()),
    )
    layer, period = given["layer"] or "live", given["period"] or "30d"
    versions = [version.id] if search.version else figures.versions_of(version.key)
    heat = figures.heat(versions, period_of(period))
    places = places_of(version, versions, heat, parameters)
    weights: dict[str, float] = {}
    if layer == "frequency":
        weights |= heat.entered | heat.flows
    elif layer == "duration":
        weights |= {place.id: place.stays.mean.total_seconds() for place in places}
    most = max(weights.values(), default=0)
    return {
        "version": version,
        "versions": versions_like(version),
        "diagram": plain_diagram(version),
        "is_suspended": version.id in switches.suspended_versions(),
        "layers": LAYERS,
        "layer": layer,
        "periods": PERIODS,
        "period": period,
        "places": places,
        "elsewhere": [place for place in places if not place.is_drawn and (place.live or place.incidents)],
        "heat": [(id, ceil(HEAT_LEVELS * weight / most)) for id, weight in weights.items() if weight],
    }


def places_of(shown: Version, versions: list[int], heat: figures.Heat, parameters: QueryDict) -> list[Place]:
    """Those of the diagram, and those of older versions at which something still waits."""
    live, incidents, stays = figures.live_counts(versions), figures.incident_counts(versions), heat.stays
    process = catalog.process_of(shown)
    names = {id: each.name or id for id, each in process.elements.items() if each is not process.body}
    missing = (live.keys() | incidents.keys()) - names.keys()
    for older in reversed(versions):
        if unnamed := missing - names.keys():
            earlier = catalog.process_of(catalog.current().version(older))
            names |= {id: earlier.name_of(id) for id in sorted(unnamed & earlier.elements.keys())}
    # What was typed still holds after a click. A state or another element would contradict it.
    kept = [(name, value) for name in KEPT for value in parameters.getlist(name) if value]
    base = reverse("operate:instances", query=[("process", shown.key), *kept])

    def place(id: str, name: str) -> Place:
        at = quote(id, safe="")
        links = {"at": f"{base}&at={at}", "stopped": f"{base}&at={at}&incident=on", "passed": f"{base}&passed={at}"}
        counts = live.get(id, 0), incidents.get(id, 0), heat.entered.get(id, 0)
        return Place(id, name, id not in missing, *counts, stays.get(id, Total()), links)

    return [place(id, name) for id, name in names.items()]


@page(OPERATE.roles, POST)
def suspend_process(request: Request) -> HttpResponse:
    flags = {name: forms.BooleanField(required=False) for name in ("suspended", "with_instances")}
    given, batch = read(request.POST, process=key_field(), **flags), None
    with telling(request, f"The process is {'suspended' if given['suspended'] else 'resumed'}."):
        batch = switches.suspend_process(
            given["process"], given["suspended"], request.user.actor, reason_in(request), given["with_instances"]
        )
    return redirect("operate:batch", batch.id) if batch else redirect(rows_link(process=given["process"]))
