import click

from orchestrator import solutions
from orchestrator.database import prepare
from workers.handlers import load_handlers


@click.command("deploy")
@click.argument("solution")
@click.option("--strict", is_flag=True, help="Refuse it for warnings too.")
def command(solution: str, strict: bool) -> None:
    """Check a solution, run its scenarios and make it live: a file, a folder, a zip, or a shipped example's name."""
    found = solutions.find_solution(solution)
    prepare()
    deployed = solutions.deploy(found, topics=load_handlers(), strict=strict)
    for warning in deployed.warnings:
        click.echo(f"warning: {warning}", err=True)
    for version in deployed.new_versions:
        click.echo(f"{version.kind} {version.key}: version {version.number}")
    for sheet in deployed.new_sheets:
        click.echo(f"scenarios {sheet}: stored")
    if not deployed.has_changed:
        click.echo("nothing has changed")
