"""Files that could each run alone, but not together."""

from collections.abc import Iterator

from bpmn.errors import Finding
from orchestrator.catalog.models import Kind
from orchestrator.rules import EventType
from orchestrator.rules.derivations import Row
from orchestrator.rules.tabulating import endless_cycle
from orchestrator.solutions.checks.surroundings import Surroundings, at_entry, of_kind, references_in, rule_files
from orchestrator.solutions.parts import Parts


def between_processes(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    starts = dict(around.message_starts)
    for part in of_kind(parts, Kind.PROCESS):
        for start in (start for start in part.definition.starts if start.kind == "message"):
            if start.name in starts:
                message = f'the message "{start.name}" already starts the process {starts[start.name]}; rename one'
                yield Finding(part.artifact.file, message, start.element, part.definition.elements[start.element].line)
            starts[start.name] = part.artifact.key
    for part, reference in references_in(parts):
        callee = parts.get((Kind.PROCESS, reference.key)) if reference.kind == "process" else None
        if callee and len(callee.definition.starts) > 1 and not callee.definition.body.entries:
            message = f"the process {reference.key} has several start events and no plain one to be called at; add one"
            yield Finding(part.artifact.file, message, reference.element, reference.line)


def between_rule_files(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    declared: dict[str, tuple[str, EventType]] = {}
    consumers: dict[str, tuple[str, object]] = {}
    for file, rules in rule_files(parts, around):
        for name, event_type in rules.event_types.items():
            first_file, first = declared.setdefault(name, (file, event_type))
            if first != event_type:
                message = f"{first_file} declares this event otherwise; declare it alike, or replace that file by name"
                yield at_entry(parts, file, ("events", "rules"), name, message)
        for topic, consumed in rules.consumed.items():
            if (other := consumers.setdefault(topic, (file, consumed)))[1] != consumed:
                message = f"{other[0]} consumes this topic otherwise; do it alike, or in one file"
                yield at_entry(parts, file, ("consume",), topic, message)
    yield from _derivations(parts, around)


def _derivations(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    own = {part.artifact.file for part in of_kind(parts, Kind.RULES)}
    files: dict[str, str] = {}
    derived: dict[str, tuple[Row, ...]] = {}
    for file, rules in rule_files(parts, around) if own else ():
        for name, rows in rules.rule_set.rules.items() if rules.rule_set else ():
            if name in files and file in own:
                message = f"{files[name]} derives this event too; keep its rule in one file, or rename one"
                yield Finding(file, message, name, rows[0].line)
            files[name], derived[name] = file, rows
    if cycle := endless_cycle(derived):
        name = max(cycle, key=lambda name: files[name] in own)
        steps = " -> ".join(f"{step} ({files[step]})" for step in cycle)
        message = f"these set each other off without end: {steps}; give one of them an `after`"
        yield Finding(files[name], message, name, derived[name][0].line)
