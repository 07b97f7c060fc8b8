"""Training from the pages: starting a run, following it, and taking its data elsewhere."""

from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from bpmn.errors import Rejection
from orchestrator.events.models import Event
from orchestrator.learning import runs
from orchestrator.learning.exporting import write_parquet
from orchestrator.learning.labels import Period
from orchestrator.learning.recipes import Recipe, deployed_recipe
from orchestrator.learning.sets import training_set
from orchestrator.rules.times import to_us
from orchestrator.rules.training import LENGTHS
from webapp.pages import htmx
from webapp.pages.areas import SCORING
from webapp.pages.downloads import download_file
from webapp.pages.entry import POST, Request, checked, page, read, telling
from webapp.pages.formats import sentence
from workers.training.cluster import check_tools

RUNS_SHOWN = 5
# About half a minute's work, which is as long as a request should take.
DOWNLOAD_EVENTS_MAX = 300_000
DAY = timedelta(days=1)
ALGORITHMS = {
    "gbm": "Gradient boosting (GBM)",
    "drf": "Random forest (DRF)",
    "glm": "Linear model (GLM)",
    "isolation-forest": "Isolation forest",
    "search": "Search among them",
}
UNLABELLED = {"honest": "Honest, once it is old enough", "unknown": "Unknown, so it is left out"}


def days_field(label: str, placeholder: str) -> forms.FloatField:
    widget = forms.NumberInput({"class": "input", "placeholder": placeholder, "step": "any"})
    return forms.FloatField(label=label, required=False, min_value=0, max_value=36_500, widget=widget)


def choice_field(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    widget = forms.Select({"class": "input"})
    return forms.ChoiceField(label=label, required=False, choices=list(choices.items()), widget=widget)


class Options(forms.Form):
    """One that is left empty stays as the solution has it."""

    algorithm = choice_field("Algorithm", ALGORITHMS)
    unlabelled = choice_field("An event with no label is", UNLABELLED)
    maturity = days_field("Days until it is old enough", "As in the solution")
    period = days_field("Days to learn from", "All")
    validation = days_field("Last days to validate on", "The last fifth")
    gap = days_field("Days between the two", "As long as a label takes")

    def __init__(self, recipe: Recipe, data: Any = None) -> None:
        training = recipe.training
        lengths = {name: f"{length / DAY:g}" for name in LENGTHS if (length := getattr(training, name)) is not None}
        initial = {"algorithm": training.algorithm, "unlabelled": training.unlabelled} | lengths
        super().__init__(data, initial=initial)
        self.features = [(name, label) for name, label in recipe.features.labels.items() if name not in training.ignore]
        self.fields["ignore"] = forms.MultipleChoiceField(required=False, choices=self.features)

    def changes(self) -> dict[str, Any]:
        given = {name: value for name, value in checked(self).items() if value not in (None, "", [])}
        return {name: value * DAY if name in LENGTHS else value for name, value in given.items()}


def training_of(key: str) -> dict[str, object]:
    """For the model's page."""
    context = runs_of(key)
    try:
        context["options"] = Options(deployed_recipe(key))
        # With Celery the scheduler runs apart, perhaps on a machine that has what this one lacks.
        if not settings.REDIS_URL:
            check_tools(settings.H2O_URL)
    except Rejection as rejection:
        context["untrainable"] = sentence(rejection)
    return context


def runs_of(key: str) -> dict[str, object]:
    latest = list(runs.runs_of(key)[:RUNS_SHOWN])
    return {"key": key, "runs": latest, "open_run": next((run for run in latest if run.is_open), None)}


@page(SCORING.roles, POST)
def train(request: Request, key: str) -> HttpResponse:
    with telling(request, "Training has been asked for. You can leave this page meanwhile."):
        runs.start_run(key, Options(deployed_recipe(key), request.POST).changes(), request.user.actor)
    return redirect("scoring:model", key)


@page(SCORING.roles)
def progress(request: Request, key: str) -> HttpResponse:
    context = runs_of(key)
    if context["open_run"]:
        return render(request, "scoring/progress.html", context)
    return htmx.reload() if htmx.is_asking(request) else redirect("scoring:model", key)


@page(SCORING.roles, POST)
def cancel(request: Request, id: int) -> HttpResponse:
    run = runs.find_run(id)
    with telling(request, "The training is cancelled."):
        runs.cancel_run(id, request.user.actor)
    return redirect("scoring:model", run.model)


@page(SCORING.roles)
def download_set(request: Request, key: str) -> HttpResponseBase:
    given = read(request.GET, served=forms.BooleanField(required=False), first=day_field(), last=day_field())
    period = Period(given["first"] and midnight(given["first"]), given["last"] and midnight(given["last"]) + DAY)
    try:
        recipe = deployed_recipe(key)
        check_size(recipe, period)
        examples = training_set(recipe, period, served=given["served"])
        if not len(examples.events):
            left_out = "".join(f"; {count:,} are {why}" for why, count in examples.events.left_out.items())
            raise Rejection(f"the training set would be empty, as no event of this period has an outcome{left_out}")
    except Rejection as rejection:
        messages.error(request, sentence(rejection))
        return redirect("scoring:model", key)
    # The open file outlives its folder.
    with TemporaryDirectory() as folder:
        write_parquet(examples, path := Path(folder, "set.parquet"))
        return download_file(path.open("rb"), f"{key}-training-set.parquet")


def check_size(recipe: Recipe, period: Period) -> None:
    ends = {"time_us__gte": period.since, "time_us__lt": period.until}
    events = Event.objects.filter(type=recipe.features.of, **{at: to_us(end) for at, end in ends.items() if end})
    if events[DOWNLOAD_EVENTS_MAX:].exists():
        raise Rejection(
            f"a download covers up to {DOWNLOAD_EVENTS_MAX:,} events; choose fewer days, "
            "or use `casewright train SOLUTION --export FILE`"
        )


def day_field() -> forms.DateField:
    def check(day: date) -> None:
        if not 1900 <= day.year <= 9000:
            raise forms.ValidationError("The year is out of range.")

    return forms.DateField(required=False, validators=[check])


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
