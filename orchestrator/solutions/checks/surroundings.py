"""A solution's parts, together with what is deployed already."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from bpmn.diagram import Process, Reference
from bpmn.errors import Finding
from orchestrator.catalog.models import Kind
from orchestrator.rules import RuleFile
from orchestrator.rules.document import read_document
from orchestrator.solutions.parts import Part, Parts


@dataclass(frozen=True)
class Surroundings:
    """What stays live beside a solution once it is deployed."""

    keys: Collection[tuple[str, str]] = ()
    rules: dict[str, RuleFile] = field(default_factory=dict)
    """By file."""
    message_starts: dict[str, str] = field(default_factory=dict)
    """The process that each message starts."""
    processes: Callable[[], Iterable[Process]] = tuple
    """Called only when needed, as it reads every diagram."""
    model_inputs: Callable[[str], Iterable[str]] = lambda key: ()
    """Of a model among the `keys`."""


def of_kind(parts: Parts, kind: Kind) -> list[Part]:
    return [part for part in parts.values() if part.artifact.kind == kind]


def rule_files(parts: Parts, around: Surroundings) -> list[tuple[str, RuleFile]]:
    """The solution's own come last."""
    return [*around.rules.items(), *((part.artifact.file, part.definition) for part in of_kind(parts, Kind.RULES))]


def references_in(parts: Parts) -> Iterator[tuple[Part, Reference]]:
    return ((part, reference) for part in of_kind(parts, Kind.PROCESS) for reference in part.definition.references)


def at_entry(parts: Parts, file: str, sections: Iterable[str], name: str, message: str) -> Finding:
    """About an entry of a rule file, in the first of these sections that has it. A deployed file gives no line."""
    contents = [part.artifact.content for part in of_kind(parts, Kind.RULES) if part.artifact.file == file]
    written = _sections(contents[0]) if contents else {}
    lines = (written[section][name] for section in sections if name in written.get(section, ()))
    return Finding(file, message, name, next(lines, None))


@lru_cache(maxsize=1)
def _sections(content: bytes) -> dict[str, dict[str, int]]:
    lines = {}
    for section in read_document(content).entries().values():
        if section.is_mapping:
            lines[section.name] = {name: entry.line for name, entry in section.entries().items()}
        elif section.name == "functions":
            lines[section.name] = {item.text(): item.line for item in section.items()}
    return lines
