"""What a solution's files define, each file read on its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from bpmn.calendars import read_calendar
from bpmn.diagram import read_diagram
from bpmn.dmn import read_decisions
from bpmn.errors import Finding, InvalidFiles
from bpmn.forms import read_form
from orchestrator.catalog import Artifact
from orchestrator.catalog.models import Kind
from orchestrator.mojo import read_model
from orchestrator.rules import read_rules
from orchestrator.solutions.files import SUFFIXES, Solution, kind_of, stem_of


@dataclass(frozen=True)
class Part:
    artifact: Artifact
    definition: Any
    """A Process, Decision, Form, Calendar, RuleFile or Model, by the artifact's kind."""


Parts = dict[tuple[str, str], Part]
"""By kind and key."""


def read_parts(solution: Solution) -> tuple[Parts, list[Finding]]:
    """Also returns the warnings. Raises with the errors of all files, not only the first."""
    parts: Parts = {}
    errors: list[Finding] = []
    warnings: list[Finding] = []
    for file, content in solution.files.items():
        kind = kind_of(file)
        if kind is None:
            warnings.append(Finding(file, f"is not run, as its name ends in none of {', '.join(SUFFIXES)}"))
            continue
        try:
            for key, name, definition in definitions_in(kind, file, content, warnings):
                if other := parts.get((kind, key)):
                    errors.append(Finding(file, f"this {kind} is also defined in {other.artifact.file}", key))
                parts[kind, key] = Part(Artifact(kind, key, name or key, file, content), definition)
        except InvalidFiles as invalid:
            errors += invalid.findings
    if errors:
        raise InvalidFiles(errors)
    return parts, warnings


def definitions_in(kind: Kind, file: str, content: bytes, warnings: list[Finding]) -> Iterator[tuple[str, str, Any]]:
    """Each with its key and name."""
    match kind:
        case Kind.PROCESS:
            diagram = read_diagram(file, content)
            warnings += diagram.warnings
            yield from ((process.key, process.name, process) for process in diagram.processes)
        case Kind.DECISION:
            yield from ((decision.key, decision.name, decision) for decision in read_decisions(file, content))
        case Kind.FORM:
            form = read_form(file, content)
            yield form.key, "", form
        case Kind.CALENDAR:
            calendar = read_calendar(file, content)
            yield calendar.key, "", calendar
        case Kind.RULES:
            yield stem_of(file), "", read_rules(file, content)
        case Kind.MODEL:
            yield stem_of(file), "", read_model(file, content, settings.LIMITS.model_bytes)
