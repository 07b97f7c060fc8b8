from pathlib import Path

import click

from bpmn.errors import NotFound, Rejection
from orchestrator.catalog.models import ModelVersion
from orchestrator.database import prepare
from orchestrator.people.actors import SYSTEM
from orchestrator.rollout import changes, drift, figures, following, overview
from orchestrator.rollout.fitting import check_fit
from orchestrator.scoring import versions
from orchestrator.solutions.files import as_meant, stem_of
from webapp.commands.columns import print_columns
from webapp.commands.options import EXISTING_FILE

version_argument = click.argument("name", metavar="MODEL:NUMBER")
reason_option = click.option("--reason", default="", help="For the audit log.")


@click.group("model")
def command() -> None:
    """List a model's versions, try one in shadow or on a share of traffic, promote it, or roll back."""


@command.command("list")
@click.argument("model", required=False)
def list_versions(model: str | None) -> None:
    """The versions of one model, or of all."""
    prepare()
    standings = [overview.standing_of(model)] if model else overview.standings()
    rows = [
        (
            *(version.name, role_in_words(standing, version), version.origin),
            *(f"{version.registered_at:%Y-%m-%d %H:%M}", version.registered_by, version.sha256[:12]),
        )
        for standing in standings
        for version in standing.versions
    ]
    print_columns(("VERSION", "ROLE", "ORIGIN", "SINCE (UTC)", "BY", "SHA-256"), rows)


@command.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--as", "model", metavar="MODEL", help="The model that it is a version of. By default the file's name.")
def register(file: Path, model: str | None) -> None:
    """Add an H2O MOJO as a version that is not live yet, and print its name."""
    prepare()
    version = versions.register(model or stem_of(as_meant(file.name)), file.read_bytes())
    click.echo(version.name)
    try:
        check_fit(version)
    except Rejection as rejection:
        click.echo(f"warning: {rejection}", err=True)


@command.command()
@version_argument
@reason_option
def shadow(name: str, reason: str) -> None:
    """Let a version score beside the live one, and decide nothing."""
    changes.shadow(named(name), SYSTEM, reason)
    click.echo(f"{name} is in shadow")


@command.command()
@version_argument
@click.argument("percent", type=float)
@reason_option
def share(name: str, percent: float, reason: str) -> None:
    """Let a version decide a share of the traffic."""
    changes.share(named(name), percent, SYSTEM, reason)
    click.echo(f"{name} decides {percent:g}% of the traffic")


@command.command()
@click.argument("model")
@reason_option
def stop(model: str, reason: str) -> None:
    """End a model's shadow or share."""
    prepare()
    changes.stop(model, SYSTEM, reason)
    click.echo(f"only the live version of {model} scores")


@command.command()
@version_argument
@reason_option
def promote(name: str, reason: str) -> None:
    """Make a version live."""
    changes.promote(named(name), SYSTEM, reason)
    click.echo(f"{name} is live")


@command.command()
@click.argument("model")
@reason_option
def rollback(model: str, reason: str) -> None:
    """Make the version live again that was live before."""
    prepare()
    click.echo(f"{changes.roll_back(model, SYSTEM, reason).name} is live")


@command.command()
@click.argument("model")
@click.option("--threshold", type=float, default=0.5, show_default=True, help="The score from which there is a case.")
def show(model: str, threshold: float) -> None:
    """How the live version does, how the one on trial compares, and what has drifted."""
    prepare()
    following.catch_up()
    standing = overview.standing_of(model)
    if standing.live is None:
        raise NotFound(f"no version of {model} is live")
    rows = [row_of(figures.figures_of(standing.live), "all", threshold)]
    comparison = standing.trial and figures.compare(standing.live, standing.trial.version)
    if comparison:
        rows += [row_of(each, "both scored", threshold) for each in (comparison.live, comparison.candidate)]
    heads = "VERSION", "EVENTS", "SCORES", "LABELS", "AVERAGE PRECISION", "FROM", "CASES A DAY", "PRECISION", "CAUGHT"
    print_columns(heads, rows)
    if comparison and (failures := comparison.failures).error:
        click.echo(f"the shadow failed on {failures.failed:,} and left out {failures.skipped:,}: {failures.error}")
    report = drift.drift_of(standing.live)
    for each in (each for each in (*report.inputs, report.score) if each.past_limit):
        click.echo(f"{each.name} has drifted: its PSI is {each.psi:.2f}, and the limit {report.limit}")
    for name, count in report.never_trained_to_miss.items():
        click.echo(f"{name} was missing in {count:,} of {report.rows:,} scores, and never in training")


def named(name: str) -> ModelVersion:
    prepare()
    if version := versions.version_named(name):
        return version
    known = ", ".join(each.name for each in versions.versions_of(name.rpartition(":")[0] or name))
    raise NotFound(f"{name} is not a version; choose among {known}")


def role_in_words(standing: overview.Standing, version: ModelVersion) -> str:
    role = standing.role_of(version)
    return f"share {standing.trial.share * 100:g}%" if standing.trial and role == "share" else role


def row_of(found: figures.Figures, events: str, threshold: float) -> tuple[str, ...]:
    at = min(found.thresholds, key=lambda row: abs(row.threshold - threshold))
    average, precision = ("-" if share is None else f"{share:.3f}" for share in (found.average_precision, at.precision))
    return (
        *(found.version.name, events, f"{found.scored:,}", f"{found.labelled:,}", average),
        *(f"{at.threshold:g}", f"{at.cases_a_day:,.1f}", precision, f"{at.amount_caught:,.2f}"),
    )
