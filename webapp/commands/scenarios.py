import click

from bpmn.errors import Rejection
from orchestrator import solutions
from orchestrator.catalog.models import Kind
from orchestrator.solutions.sheets import sheets_among
from workers.scenarios import run_sheets


@click.command("scenarios")
@click.argument("solution")
@click.option("--with", "others", multiple=True, metavar="SOLUTION", help="Another one, which it calls or uses.")
@click.option("--strict", is_flag=True, help="Fail too if an element or a rule is not covered.")
def command(solution: str, others: tuple[str, ...], strict: bool) -> None:
    """Run a solution's scenario sheets on a virtual clock. Nothing is stored or sent."""
    own = dict(solutions.find_solution(solution).files)
    if not sheets_among(own):
        raise Rejection(f"{solution} has no scenario sheet; add one named like scenarios.csv or scenarios.xlsx")
    borrowed = {
        f"{number}/{name}": content
        for number, other in enumerate(others, 1)
        for name, content in solutions.find_solution(other).files.items()
    }
    report = run_sheets({name: borrowed[name] for name in borrowed.keys() - sheets_among(borrowed)} | own)
    for case in report.cases:
        click.echo(f"FAILED  {case.failure}" if case.failure else f"passed  {case.name}")
    click.echo()
    coverage = [part for part in report.coverage if part.file in own]
    for part in coverage:
        what = "elements" if part.kind == Kind.PROCESS else "rules"
        click.echo(f"{part.kind} {part.key}: {part.total - len(part.missed)} of {part.total} {what} covered")
        for name in part.missed.values():
            click.echo(f"  not covered: {name}")
    if report.failures:
        raise Rejection(f"{len(report.failures)} of {len(report.cases)} scenarios failed")
    if strict and any(part.missed for part in coverage):
        raise Rejection("the scenarios pass, but do not cover everything")
    click.echo(f"{len(report.cases)} of {len(report.cases)} scenarios passed", err=True)
