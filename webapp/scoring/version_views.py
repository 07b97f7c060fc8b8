"""One version of a model: how it scores, what it reads, and how it was made."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from bpmn.errors import NotFound, Rejection
from orchestrator import catalog
from orchestrator.catalog.models import ModelVersion
from orchestrator.events import stored
from orchestrator.learning.runs import runs_of
from orchestrator.rollout import drift, figures, overview
from orchestrator.rollout.fitting import check_fit
from orchestrator.rules.times import DEFAULT_ZONE, from_us
from orchestrator.scoring.cards import card_of
from orchestrator.scoring.reasons import labels_for
from orchestrator.scoring.versions import find_version
from webapp.pages.areas import SCORING
from webapp.pages.downloads import download
from webapp.pages.entry import Request, page, read
from webapp.scoring import pictures
from webapp.scoring.training_views import day_field
from webapp.scoring.views import Row, frame

# Below this many known positives, one more moves precision and recall by several points.
POSITIVES_ENOUGH = 50
SCORES_SHOWN = 100


@dataclass(frozen=True)
class Input:
    label: str
    importance: float | None
    drift: drift.Drift


def asked(request: Request, **more: forms.Field) -> tuple[figures.Days, dict[str, Any]]:
    given = read(request.GET, first=day_field(), last=day_field(), **more)
    return figures.Days(given["first"], given["last"]), given


def labels_of(version: ModelVersion) -> dict[str, str]:
    inputs = catalog.model_of(version).inputs
    return {name: name for name in inputs} | labels_for(dict.fromkeys(inputs), catalog.current().revision)


@page(SCORING.roles)
def version(request: Request, key: str, number: int) -> HttpResponse:
    days, given = asked(request, threshold=forms.FloatField(required=False))
    found, context, standing = find_version(key, number), frame(key), overview.standing_of(key)
    own = figures.figures_of(found, days)
    sides = [(f"Version {number}", own)]
    if standing.live and standing.live != found:
        comparison = figures.compare(standing.live, found, days)
        context |= {"comparison": comparison, "misfit": misfit_of(found)}
        if comparison.flagged_by_both and comparison.candidate.scored:
            sides = [(sides[0][0], comparison.candidate), (f"Live: version {standing.live.number}", comparison.live)]
    curves = pictures.Curves(sides, 0.5 if given["threshold"] is None else given["threshold"])
    stops, run = curves.stops, runs_of(key).filter(version=number).exclude(report=None).first()
    context |= {
        "row": Row(standing, found),
        "standing": standing,
        "version": found,
        "model": catalog.model_of(found),
        "card": card_of(found),
        "days": days,
        "figures": own,
        "has_few_labels": own.positives < POSITIVES_ENOUGH,
        "curves": curves,
        "stops": stops,
        "stop": stops[curves.stop],
        "readings": list(zip(sides, stops[curves.stop]["sides"], strict=True)),
        "validation": pictures.validation_curve(run.report["curve"]) if run and run.report else None,
    }
    return render(request, "scoring/version.html", context | inputs_of(found, days))


def misfit_of(version: ModelVersion) -> str:
    try:
        check_fit(version)
    except Rejection as rejection:
        return str(rejection)
    return ""


def inputs_of(version: ModelVersion, days: figures.Days) -> dict[str, object]:
    report, shares, labels = drift.drift_of(version, days), figures.importances_of(version), labels_of(version)
    inputs = [Input(labels[each.name], shares.get(each.name), each) for each in report.inputs]
    return {
        "drift": report,
        "inputs": sorted(inputs, key=lambda each: -(each.importance or 0)),
        "drifted": [each.label for each in inputs if each.drift.past_limit] + ["the score"] * report.score.past_limit,
        "unexpected": [(labels[name], count) for name, count in report.never_trained_to_miss.items()],
        "weightiest": max(shares.values(), default=0),
    }


@page(SCORING.roles)
def one_input(request: Request, key: str, number: int) -> HttpResponse:
    """With no name, the score."""
    days, given = asked(request, name=forms.CharField(required=False, strip=False))
    found, context, name = find_version(key, number), frame(key), given["name"]
    report = drift.drift_of(found, days)
    chosen = next((each for each in report.inputs if each.name == name), None) if name else report.score
    if chosen is None:
        raise NotFound(f"{found.name} has no input {name!r:.120}")
    label = labels_of(found)[name] if name else "The score"
    context |= {"version": found, "drift": report, "input": chosen, "label": label, "bins": pictures.bins_of(chosen)}
    return render(request, "scoring/input.html", context)


@page(SCORING.roles)
def scores(request: Request, key: str, number: int) -> HttpResponse:
    least = read(request.GET, least=forms.FloatField(required=False))["least"]
    found, context = find_version(key, number), frame(key)
    latest = figures.latest_scores(found, least, limit=SCORES_SHOWN)
    ids = {event.position: event.id for event in stored.at_positions({score.event for score in latest if score.event})}
    rows = [(score, from_us(score.time_us, DEFAULT_ZONE), ids.get(score.event or 0)) for score in latest]
    context |= {"version": found, "rows": rows, "least": least, "searched": figures.SCORES_SEARCHED}
    return render(request, "scoring/scores.html", context)


@page(SCORING.roles)
def file(request: Request, key: str, number: int) -> HttpResponse:
    found = find_version(key, number)
    return download(found.content(), found.file, "application/zip")
