"""What a solution's files define, each file read on its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from pathlib import PurePosixPath
from typing import Any

from django.conf import settings

from bpmn.analysis import check_diagram
from bpmn.calendars import read_calendar
from bpmn.dmn import DmnFiles, analyse
from bpmn.errors import Finding, InvalidFiles
from bpmn.forms import read_form
from orchestrator.catalog import Artifact
from orchestrator.catalog.models import Kind
from orchestrator.mojo import read_model
from orchestrator.rules import read_rules
from orchestrator.solutions.diagram_forms import forms_of_diagram
from orchestrator.solutions.files import SUFFIXES, Solution, is_sheet, kind_of, stem_of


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
    dmn = DmnFiles(solution.files)
    for file in solution.files:
        try:
            for part in parts_in(file, solution.files, dmn, warnings):
                kind, key = part.artifact.kind, part.artifact.key
                if other := parts.get((kind, key)):
                    errors.append(Finding(file, f"this {kind} is also defined in {other.artifact.file}", key))
                parts[kind, key] = part
        except InvalidFiles as invalid:
            errors += invalid.findings
    if errors:
        raise InvalidFiles(errors)
    return parts, warnings


def parts_in(file: str, files: Mapping[str, bytes], dmn: DmnFiles, warnings: list[Finding]) -> Iterator[Part]:
    kind, content = kind_of(file), files[file]

    def part(key: str, definition: object, name: str = "", imports: tuple[tuple[str, bytes], ...] = ()) -> Part:
        assert kind
        return Part(Artifact(kind, key, name or key, file, content, imports), definition)

    match kind:
        case Kind.PROCESS:
            diagram = check_diagram(file, content)
            warnings += diagram.warnings
            yield from (part(process.key, process, process.name) for process in diagram.processes)
            yield from starmap(Part, forms_of_diagram(file, diagram.forms, files, warnings))
        case Kind.DECISION:
            read = dmn.read(file)
            warnings += read.warnings
            yield from (part(each.key, each, each.name, tuple(read.imports.items())) for each in read.decisions())
            warnings += [finding for node in read.nodes.values() for finding in analyse(node)]
        case Kind.FORM:
            form = read_form(file, content)
            warnings += form.warnings
            yield part(form.key, form)
        case Kind.CALENDAR:
            calendar = read_calendar(file, content)
            yield part(calendar.key, calendar)
        case Kind.RULES:
            rules = read_rules(file, content)
            warnings += rules.warnings
            yield part(stem_of(file), rules)
        case Kind.MODEL:
            yield part(stem_of(file), read_model(file, content, settings.LIMITS.model_bytes))
        case None if not (is_sheet(file) or is_named_by_a_diagram(file, files)):
            warnings.append(Finding(file, f"is not run, as its name ends in none of {', '.join(SUFFIXES)}"))


def is_named_by_a_diagram(file: str, files: Mapping[str, bytes]) -> bool:
    diagrams = (content for name, content in files.items() if kind_of(name) == Kind.PROCESS)
    return file.endswith(".json") and any(PurePosixPath(file).name.encode() in content for content in diagrams)
