import gc

import click

from bpmn.errors import InvalidFiles
from orchestrator import solutions
from workers.handlers import load_handlers


@click.command("lint")
@click.argument("solution")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def command(solution: str, strict: bool) -> None:
    """Check a solution: a file, a folder, a zip, or a shipped example's name."""
    # Looking through all that was imported, now and again at the exit, would take longer than the check.
    gc.freeze()
    review = solutions.review(solutions.find_solution(solution), load_handlers())
    for warning in () if strict else review.warnings:
        click.echo(f"warning: {warning}")
    for topic, elements in review.handlers.items():
        click.echo(f"handler to write: {topic}, for {', '.join(elements)}")
    for process, names in review.variables.items():
        click.echo(f"note: {process} reads but never sets {', '.join(names)}; its start or a worker must")
    if strict and review.warnings:
        raise InvalidFiles(review.warnings)
    click.echo(f"{solution} can run", err=True)
