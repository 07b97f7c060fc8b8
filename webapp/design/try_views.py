"""Running a draft: step by step, or by its sheets. A run is only its actions, so it is replayed after each edit."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict

from django.contrib import messages
from django.http import HttpResponse

from bpmn.errors import InvalidFiles, Rejection
from bpmn.feel import dumps, loads, to_json
from bpmn.pictures import with_layout
from orchestrator.solutions.drafts import editing, publishing
from orchestrator.solutions.drafts.models import SolutionDraft
from orchestrator.solutions.files import is_sheet
from webapp.design.draft_views import draft_page, file_ids, go_to
from webapp.design.typed_actions import action_in
from webapp.pages import htmx
from webapp.pages.areas import DESIGN
from webapp.pages.entry import GET, POST, Request, page
from workers.scenarios import Action, State, as_column, run_sheets, try_out
from workers.scenarios.results import Offer

ACTIONS_MAX = 200
NEW_SHEET = "tried.scenarios.csv"


def actions_of(request: Request, id: int) -> list[Action]:
    return [Action(**loads(each)) for each in request.session.get(f"try-{id}", [])]


def keep(request: Request, id: int, actions: list[Action]) -> None:
    request.session[f"try-{id}"] = [dumps(asdict(action)) for action in actions]


@page(DESIGN.roles, POST)
def warm(request: Request, id: int) -> HttpResponse:
    """Starts the helper process, which the first run would otherwise wait for."""
    editing.find_draft(id, request.user.actor)
    with suppress(Rejection):
        try_out({}, [])
    return htmx.unchanged()


@page(DESIGN.roles, GET + POST)
def trial(request: Request, id: int) -> HttpResponse:
    draft, actions = editing.find_draft(id, request.user.actor), actions_of(request, id)
    if request.method == "POST":
        keep(request, id, actions_after(request, draft, actions))
        return go_to(request, "try", id)
    try:
        files = publishing.runnable(draft)
        state = try_out(files, actions)
    except Rejection as rejection:
        return draft_page(request, draft, "try", actions=actions, **obstacle(rejection))
    sheets = [name for name in file_ids(draft) if is_sheet(name) and name.lower().endswith(".csv")]
    return draft_page(
        request,
        draft,
        "try",
        actions=actions,
        sheets=dict.fromkeys([*sheets, NEW_SHEET]),
        **scene(state, files, actions),
    )


def actions_after(request: Request, draft: SolutionDraft, actions: list[Action]) -> list[Action]:
    if back := request.POST.get("back"):
        return actions[:-1] if back == "one" else []
    if len(actions) >= ACTIONS_MAX:
        raise Rejection(f"a run has {ACTIONS_MAX} steps at most; save it, and start over")
    longer = [*actions, action_in(request.POST)]
    if refusal := try_out(publishing.runnable(draft), longer).refusals.get(len(actions)):
        raise Rejection(refusal)
    return longer


def scene(state: State, files: Mapping[str, bytes], actions: list[Action]) -> dict[str, object]:
    def diagram(file: str, process: str, marks: object) -> dict[str, object]:
        description = f"{process}. What it waits for is listed under Next."
        return {"xml": with_layout(file, files[file]), "process": process, "marks": marks, "description": description}

    # Where events set a solution going, that is the likely first step.
    offers = state.offers if state.instances else sorted(state.offers, key=lambda offer: offer.label != "Event")
    # The newest of each process, as in a sheet's expectations.
    newest = {each.process: each for each in state.instances}
    return {
        "state": state,
        "steps": [(action, state.refusals.get(at)) for at, action in enumerate(actions)],
        "offers": [(each, *inputs_of(each)) for each in offers],
        "runs": [(each, diagram(each.file, each.process, each.marks)) for each in reversed(newest.values())],
    }


def inputs_of(offer: Offer) -> tuple[object, object]:
    """Its form, and the kind of each value that it declares."""
    return offer.form and json.loads(to_json(offer.form)), offer.details.get("fields") or offer.details.get("inputs")


def obstacle(rejection: Rejection) -> dict[str, object]:
    return {"rejection": rejection, "findings": rejection.findings if isinstance(rejection, InvalidFiles) else []}


@page(DESIGN.roles, POST)
def save_scenario(request: Request, id: int) -> HttpResponse:
    by, name = request.user.actor, request.POST.get("name", "")
    draft = editing.find_draft(id, by)
    files, sheet = publishing.runnable(draft), request.POST.get("sheet") or NEW_SHEET
    if not is_sheet(sheet):
        raise Rejection(f"{sheet} is not the name of a scenario sheet")
    editing.update(
        id, sheet, files.get(sheet), as_column(files, actions_of(request, id), name, files.get(sheet, b"")), by
    )
    messages.success(request, f"“{name}” is now a column of {sheet}.")
    return go_to(request, "scenarios", id)


@page(DESIGN.roles)
def scenarios(request: Request, id: int) -> HttpResponse:
    draft = editing.find_draft(id, request.user.actor)
    try:
        report = run_sheets(publishing.runnable(draft))
    except Rejection as rejection:
        return draft_page(request, draft, "scenarios", **obstacle(rejection))
    ids = file_ids(draft)
    coverage = [(each, each.total - len(each.missed)) for each in report.coverage if each.file in ids]
    cases = sorted(report.cases, key=lambda case: not case.failure)
    return draft_page(request, draft, "scenarios", report=report, cases=cases, coverage=coverage, ids=ids)
