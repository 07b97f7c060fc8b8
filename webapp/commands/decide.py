"""`casewright decide`: try a decision."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from bpmn.dmn import Decision, DmnFile, DmnFiles
from bpmn.dmn.records import kept
from bpmn.errors import InvalidFiles, NotFound
from bpmn.feel import to_json
from webapp.commands.feel import scope_from, with_variables


@click.command("decide")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--decision", "key", metavar="KEY", help="Its id or name. By default, the one that no other requires.")
@with_variables
def command(file: Path, key: str | None, variables: str) -> None:
    """Evaluate a decision, decision service or knowledge model of a DMN file, and print the result as JSON."""
    read = DmnFiles(Folder(file)).read(file.name)
    faults: list[str] = []
    decision = choose(read, key)
    outcome = decision.evaluate(scope_from(variables), faults)
    click.echo(to_json(outcome.result))
    for step in outcome.required:
        matched = f" (matched: {', '.join(step.rules)})" if step.rules else ""
        click.echo(f"{step.address} gave {to_json(kept(step.result))}{matched}", err=True)
    if decision.table and decision.kind == "decision":
        click.echo(f"Matched: {', '.join(outcome.rules)}" if outcome.rules else "No rule matched", err=True)
    for fault in faults:
        click.echo(f"In a process, this would be an incident: {fault}", err=True)
    if read.errors:
        click.echo(f"The file cannot be deployed, for errors elsewhere in it. The first: {read.errors[0]}", err=True)


class Folder(Mapping[str, bytes]):
    """A file and the DMN files beside it, which are opened only if it has imports."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def __getitem__(self, name: str) -> bytes:
        return self.file.with_name(name).read_bytes()

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in sorted(self.file.parent.iterdir()) if path.is_file())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def choose(read: DmnFile, key: str | None) -> Decision:
    nodes = [node for node in read.nodes.values() if node.kind != "input"]
    if key is None:
        required = {other for node in nodes if node.kind == "decision" for _, other in node.requires}
        candidates = [node for node in nodes if node.kind == "decision" and node not in required]
    else:
        candidates = [node for node in nodes if node.key == key] or [node for node in nodes if node.name == key]
    if not candidates and read.errors:
        raise InvalidFiles(read.errors)
    if len(candidates) != 1:
        names = ", ".join(node.key if node.name == node.key else f"{node.key} ({node.name})" for node in nodes)
        raise NotFound(f"name one of the file's decisions with --decision; it has: {names or 'none'}")
    return candidates[0]
