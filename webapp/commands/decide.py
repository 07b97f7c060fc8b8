"""`casewright decide`: try a decision."""

from pathlib import Path

import click

from bpmn.dmn import Decision, read_decisions
from bpmn.errors import NotFound
from bpmn.feel import to_json
from webapp.commands.feel import scope_from, with_variables


@click.command("decide")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--decision", "key", metavar="KEY", help="Its id or name. By default, the one that no other requires.")
@with_variables
def command(file: Path, key: str | None, variables: str) -> None:
    """Evaluate a decision of a DMN file, and print the result as JSON."""
    decision = choose(read_decisions(file.name, file.read_bytes()), key)
    outcome = decision.evaluate(scope_from(variables))
    click.echo(to_json(outcome.result))
    if decision.table:
        click.echo(f"Matched: {', '.join(outcome.rules)}" if outcome.rules else "No rule matched", err=True)


def choose(decisions: list[Decision], key: str | None) -> Decision:
    if key is None:
        required = {other for decision in decisions for other in decision.requires}
        candidates = [decision for decision in decisions if decision not in required]
    else:
        candidates = [d for d in decisions if d.key == key] or [d for d in decisions if d.name == key]
    if len(candidates) != 1:
        keys = ", ".join(decision.key for decision in decisions) or "none"
        raise NotFound(f"name one of the file's decisions with --decision; it has: {keys}")
    return candidates[0]
