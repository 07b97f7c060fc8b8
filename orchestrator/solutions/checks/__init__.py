"""What can be wrong between files. Only what cannot run is an error."""

from collections.abc import Callable, Collection, Iterable, Iterator

from bpmn.errors import Finding
from orchestrator.catalog.models import Kind
from orchestrator.rules import RuleFile
from orchestrator.solutions.checks import clashes, four_eyes, model_inputs, references, variables
from orchestrator.solutions.checks.surroundings import Surroundings, at_entry, of_kind
from orchestrator.solutions.parts import Parts

__all__ = ["Surroundings", "errors_in", "of_kind", "rule_inspectors", "warnings_in"]

rule_inspectors: list[Callable[[RuleFile], Iterable[tuple[str, str, str]]]] = []
"""Each gives the section, entry and words for what a rule file lacks here. `workers` registers its own."""


def errors_in(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    yield from clashes.between_processes(parts, around)
    yield from clashes.between_rule_files(parts, around)
    yield from four_eyes.missing_tasks(parts, around)


def warnings_in(parts: Parts, around: Surroundings, topics: Collection[str] | None) -> Iterator[Finding]:
    """`topics` are those that have a handler, where that is known."""
    yield from references.missing(parts, around, topics)
    yield from four_eyes.missing_processes(parts, around)
    yield from model_inputs.without_features(parts, around)
    yield from references.messages_that_nobody_takes(parts, around)
    for part in of_kind(parts, Kind.RULES) if topics is not None else ():
        for section, name, message in (each for inspect in rule_inspectors for each in inspect(part.definition)):
            yield at_entry(parts, part.artifact.file, (section,), name, message)
    for file, used in variables.by_process(parts, around):
        yield from used.findings(file)
