"""`casewright train`: a table or a solution in, an H2O model out."""

import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from orchestrator.rules.training import Algorithm, Unlabelled
from orchestrator.tables import Spelling
from webapp.commands.options import moment, spelling_options
from workers.training.job import Report, train


def parse_parameters(_context: click.Context, _option: click.Parameter, settings: tuple[str, ...]) -> dict[str, object]:
    parameters: dict[str, object] = {}
    for setting in settings:
        name, equals, text = map(str.strip, setting.partition("="))
        if not equals:
            raise click.BadParameter(f"wanted NAME=VALUE, such as ntrees=100, but got {setting}")
        try:
            parameters[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            parameters[name] = text
    return parameters


@click.command("train")
@click.argument("source", metavar="FILE|SOLUTION")
@click.option(
    "--target", metavar="COLUMN", help="FILE: what to predict. Two values, or text, make it a classification."
)
@click.option("--out", metavar="MODEL.zip", type=click.Path(path_type=Path), help="The model to write.")
@click.option("--algorithm", type=click.Choice(get_args(Algorithm)), help="By default the solution's, or gbm.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Do not learn from this column. Repeatable.")
@click.option("--trust", multiple=True, metavar="COLUMN", help="This column is no leak of the label. Repeatable.")
@click.option(
    "--set",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_parameters,
    help="One of H2O's parameters, such as ntrees=300. Repeatable.",
)
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=1, metavar="N", help="For every random choice.")
@click.option("--cluster", metavar="URL", envvar="CASEWRIGHT_H2O_URL", help="A running H2O cluster to train on.")
@click.option("--model", metavar="NAME", help="SOLUTION: which model, if it has several.")
@click.option("--features", metavar="NAME", help="SOLUTION: which feature set, if it has several.")
@click.option("--from", "since", metavar="TIME", type=moment, help="SOLUTION: only events from this time on.")
@click.option("--until", metavar="TIME", type=moment, help="SOLUTION: only events before this time.")
@click.option("--known-by", metavar="TIME", type=moment, help="SOLUTION: only labels known by this time.")
@click.option("--unlabelled", type=click.Choice(get_args(Unlabelled)), help="SOLUTION: a mature event with no label.")
@click.option("--maturity", metavar="P30D", help="SOLUTION: the age by which a fraud has its label.")
@click.option("--validation", metavar="P7D", help="SOLUTION: the last stretch, to measure on. By default a fifth.")
@click.option("--gap", metavar="P7D", help="SOLUTION: left out before that. By default what a label usually takes.")
@click.option("--served", is_flag=True, help="SOLUTION: take the features that decisions got; do not recompute.")
@click.option("--export", metavar="SET.parquet", type=click.Path(path_type=Path), help="SOLUTION: only write its set.")
@spelling_options
def command(source: str, target: str | None, spelling: Spelling, **options: Any) -> None:
    """Train a model with H2O, and measure it on rows that it does not learn from.

    Given a table, it writes the model to --out. Given a solution, it learns from the log's features and labels, and
    registers a version that is not live yet.
    """
    # By default SIGTERM ends Python on the spot, which would leave the JVM running.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    is_table = Path(source).is_file() and not source.lower().endswith((".zip", ".yaml", ".yml"))
    if target is None and not is_table:
        import django

        django.setup()
        from webapp.commands.train_solution import train_solution

        train_solution(source, **options)
    elif not is_table:
        raise click.UsageError(f"--target is for a table, and {source} is not a file that holds one")
    else:
        train_table(Path(source), target, spelling, **options)


def train_table(
    file: Path, target: str | None, spelling: Spelling, out: Path | None, algorithm: str | None, **options: Any
) -> None:
    own = {name: options.pop(name) for name in ("ignore", "trust", "parameters", "seed", "cluster")}
    if given := [option.opts[0] for option in command.params if options.get(str(option.name))]:
        raise click.UsageError(f"{given[0]} is for a solution, and {file} is a table")
    if algorithm == "search":
        raise click.UsageError("a search is for a solution; for a table, choose one algorithm")
    if out is None:
        raise click.UsageError("name the model to write, with --out MODEL.zip")
    click.echo(f"Training {algorithm or 'gbm'} on {file}...", err=True)
    report = train(file, target, out, algorithm=algorithm or "gbm", spelling=spelling, **own)
    for leak in report.suspects:
        click.echo(f"Warning: {leak}. Leave it out with --ignore, unless it is known before the outcome", err=True)
    click.echo("\n".join(describe(report, out)))


def describe(report: Report, out: Path) -> Iterator[str]:
    model = report.model
    yield f"Wrote {out}: {model.algorithm}, {model.category}, trained on {report.training_rows:,} rows"
    yield f"Inputs: {', '.join(model.inputs)}"
    for column, reason in report.left_out.items():
        yield f"Left out: {column}, which {reason}"
    if report.unlabelled_rows:
        yield f"Left out: {report.unlabelled_rows:,} row(s) with no target"
    if model.category == "binomial":
        yield f"Positive class: {model.classes[1]}, predicted from a probability of {model.threshold:.4g}"
    elif model.classes:
        yield f"Classes: {', '.join(model.classes)}"
    yield f"On {report.held_out_rows:,} held-out rows:"
    for name, value in report.metrics.items():
        yield f"  {name:<28} {value:.4g}"
