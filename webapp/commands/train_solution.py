"""The half of `casewright train` that learns from the log."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from bpmn.errors import Rejection
from orchestrator import catalog, solutions
from orchestrator.catalog.models import Kind
from orchestrator.database import prepare
from orchestrator.learning.exporting import write_parquet
from orchestrator.learning.labels import Period, Progress
from orchestrator.learning.recipes import Recipe, check_supplied, deployed_rule_files, recipe_in, rules_in
from orchestrator.learning.reports import Report
from orchestrator.learning.sets import training_set
from orchestrator.learning.splitting import whereabouts
from orchestrator.people.actors import SYSTEM
from orchestrator.solutions.files import kind_of, stem_of
from workers.training.from_log import notes_on, train_on_log
from workers.training.job import check_destination, write_model

METRICS = {"average_precision": "average precision", "auc": "AUC"}


def train_solution(
    source: str,
    *,
    model: str | None,
    features: str | None,
    since: datetime | None,
    until: datetime | None,
    known_by: datetime | None,
    served: bool,
    seed: int,
    cluster: str | None,
    out: Path | None,
    export: Path | None,
    **settings: Any,
) -> None:
    prepare()
    recipe = find_recipe(source, model, features).changed({name: said for name, said in settings.items() if said})
    period = Period(since, until, known_by)
    if export:
        export_set(recipe, period, served, export)
        return
    if out:
        check_destination(out)
    else:
        check_supplied(recipe)
    trained = train_on_log(recipe, period, served=served, seed=seed, cluster=cluster, progress=each_stage())
    if out:
        write_model(trained.mojo, out)
        click.echo(f"Wrote {out}, and registered nothing")
    else:
        version = trained.register(recipe.model, SYSTEM)
        click.echo(f"Registered {version.name}. What is live has not changed: try it and promote it under Scoring")
    click.echo("\n".join(describe(trained.report)))


def find_recipe(source: str, model: str | None, features: str | None) -> Recipe:
    """A name is the deployed solution's before it is a shipped example's."""
    if not Path(source).exists() and solutions.is_deployed(source):
        rule_files: Mapping[str, bytes] = deployed_rule_files(source)
        models = {live.key for live in catalog.live(Kind.MODEL) if live.deployment.solution == source}
    else:
        files = solutions.find_solution(source).files
        rule_files = {file: content for file, content in files.items() if kind_of(file) == Kind.RULES}
        models = {stem_of(file) for file in files if kind_of(file) == Kind.MODEL}
    models |= {name for file, content in rule_files.items() for name in rules_in(file, content).training}
    if model is None and len(models) > 1:
        raise Rejection(f"{source} has several models ({', '.join(sorted(models))}); name one with --model")
    return recipe_in(rule_files, model or min(models, default=f"{Path(source).name.partition('.')[0]}_model"), features)


def export_set(recipe: Recipe, period: Period, served: bool, file: Path) -> None:
    if not file.parent.is_dir() or file.is_dir():
        raise Rejection(f"cannot write {file}; name a file in a folder that exists")
    examples = training_set(recipe, period, served=served, progress=each_stage())
    if not len(examples.events):
        raise Rejection(f"too few labels: no {recipe.features.of} has a known outcome.{whereabouts(examples.events)}")
    write_parquet(examples, file)
    click.echo(f"Wrote {file}: {len(examples.events):,} events, {examples.events.outcomes.sum():,} of them positive")
    for note in notes_on(examples):
        click.echo(note)


def each_stage() -> Progress:
    told = set()

    def tell(stage: str, _share: float) -> None:
        if stage not in told:
            told.add(stage)
            click.echo(f"{stage}...", err=True)

    return tell


def describe(report: Report) -> Iterator[str]:
    yield f"Trained {report.algorithm} on {report.training}"
    yield f"Validated on {report.validation}:"
    for key, name in METRICS.items():
        live = report.metrics.get(f"live_{key}")
        yield f"  {name:<18} {report.metrics[key]:.4f}" + (
            "" if live is None else f"   {report.live_version}: {live:.4f}"
        )
    yield f"Inputs: {', '.join(report.inputs)}"
    yield f"Labels: those known by {report.labels_known_by:%Y-%m-%d %H:%M} UTC"
    yield from report.notes
