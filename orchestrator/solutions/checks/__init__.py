"""What can be wrong between files. Only what cannot run is an error."""

from collections.abc import Collection, Iterator

from bpmn.errors import Finding
from orchestrator.solutions.checks import clashes, references, variables
from orchestrator.solutions.checks.surroundings import Surroundings, of_kind
from orchestrator.solutions.parts import Parts

__all__ = ["Surroundings", "errors_in", "of_kind", "warnings_in"]


def errors_in(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    yield from clashes.between_processes(parts, around)
    yield from clashes.between_rule_files(parts, around)


def warnings_in(parts: Parts, around: Surroundings, topics: Collection[str] | None) -> Iterator[Finding]:
    """`topics` are those that have a handler, where that is known."""
    yield from references.missing(parts, around, topics)
    yield from references.messages_that_nobody_takes(parts, around)
    for file, used in variables.by_process(parts, around):
        yield from used.findings(file)
