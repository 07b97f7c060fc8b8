import click

from bpmn.errors import InvalidFiles
from orchestrator import solutions
from workers.handlers import load_handlers


@click.command("lint")
@click.argument("solution")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def command(solution: str, strict: bool) -> None:
    """Check a solution: a file, a folder, a zip, or a shipped example's name."""
    warnings = solutions.lint(solutions.find_solution(solution), load_handlers())
    if strict and warnings:
        raise InvalidFiles(warnings)
    for warning in warnings:
        click.echo(f"warning: {warning}")
    click.echo(f"{solution} can run", err=True)
