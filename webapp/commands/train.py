"""`casewright train`: a table in, an H2O model out."""

import json
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from orchestrator.tables import Spelling
from webapp.commands.options import spelling_options
from workers.training import ALGORITHMS, Report, train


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
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--target", metavar="COLUMN", help="What to predict. Two values, or text, make it a classification.")
@click.option("--out", required=True, metavar="MODEL.zip", type=click.Path(path_type=Path), help="The model to write.")
@click.option("--algorithm", type=click.Choice(list(ALGORITHMS)), default="gbm", show_default=True)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Do not learn from this column. Repeatable.")
@click.option(
    "--set",
    "parameters",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parse_parameters,
    help="One of H2O's parameters, such as ntrees=300. Repeatable.",
)
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=1, metavar="N", help="For every random choice.")
@spelling_options
def command(
    file: Path,
    target: str | None,
    out: Path,
    algorithm: str,
    ignore: tuple[str, ...],
    parameters: dict[str, object],
    seed: int,
    spelling: Spelling,
) -> None:
    """Train a model on the table FILE with H2O, and measure it on a fifth of the rows, which it does not learn from."""
    # By default SIGTERM ends Python on the spot, which would leave the JVM running.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    click.echo(f"Training {algorithm} on {file}...", err=True)
    report = train(
        file, target, out, algorithm=algorithm, ignore=ignore, parameters=parameters, seed=seed, spelling=spelling
    )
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
