"""What can be wrong between files. Only what cannot run is an error."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from bpmn.diagram import Process, Reference
from bpmn.diagram.model import Constant, Message
from bpmn.errors import Finding
from orchestrator.catalog.models import Kind
from orchestrator.rules import EventType, RuleFile
from orchestrator.scoring import FEATURES_TOPIC, SCORE_TOPIC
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


def of_kind(parts: Parts, kind: Kind) -> list[Part]:
    return [part for part in parts.values() if part.artifact.kind == kind]


def rule_files(parts: Parts, around: Surroundings) -> list[tuple[str, RuleFile]]:
    return [*around.rules.items(), *((part.artifact.file, part.definition) for part in of_kind(parts, Kind.RULES))]


def errors_in(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    starts = dict(around.message_starts)
    for part in of_kind(parts, Kind.PROCESS):
        for start in (start for start in part.definition.starts if start.kind == "message"):
            if start.name in starts:
                message = f'the message "{start.name}" already starts the process {starts[start.name]}; rename one'
                yield Finding(part.artifact.file, message, start.element, part.definition.elements[start.element].line)
            starts[start.name] = part.artifact.key

    declared: dict[str, tuple[str, EventType]] = {}
    for file, rules in rule_files(parts, around):
        for name, event_type in rules.event_types.items():
            first_file, first = declared.setdefault(name, (file, event_type))
            if first != event_type:
                message = f"{first_file} declares this event otherwise; declare it alike, or replace that file by name"
                yield Finding(file, message, name)

    consumers: dict[str, tuple[str, object]] = {}
    for file, rules in rule_files(parts, around):
        for topic, consumed in rules.consumed.items():
            if (other := consumers.setdefault(topic, (file, consumed)))[1] != consumed:
                yield Finding(file, f"{other[0]} consumes this topic otherwise; do it alike, or in one file", topic)


def warnings_in(parts: Parts, around: Surroundings, topics: Collection[str] | None) -> Iterator[Finding]:
    """`topics` are those that have a handler, where that is known."""
    keys = {*parts, *around.keys}
    feature_sets = {
        name: features for _, rules in rule_files(parts, around) for name, features in rules.feature_sets.items()
    }

    def faults(reference: Reference, references: list[Reference]) -> Iterator[str]:
        if reference.kind in Kind.values and (reference.kind, reference.key) not in keys:
            yield f"the {reference.kind} {reference.key} is neither in this solution nor deployed"
        if reference.kind != "topic":
            return
        if topics is not None and reference.key not in topics:
            yield f"no handler serves the topic {reference.key}; its jobs will wait for an outside worker"
        if reference.key == FEATURES_TOPIC and reference.headers.get("feature_set") not in (None, *feature_sets):
            yield f"no rule file declares the feature set {reference.headers['feature_set']}"
        if reference.key == SCORE_TOPIC and (model := reference.headers.get("model")):
            if (Kind.MODEL, model) not in keys:
                yield f"the model {model} is neither in this solution nor deployed; add {model}.zip"
            elif part := parts.get((Kind.MODEL, model)):
                used = [feature_sets.get(r.headers.get("feature_set", "")) for r in references]
                supplied = {name for features in used if features for name in features.names}
                if supplied and (missing := [name for name in part.definition.inputs if name not in supplied]):
                    yield f"no feature supplies these inputs of the model {model}: {', '.join(missing)}"

    for part in of_kind(parts, Kind.PROCESS):
        for reference in part.definition.references:
            for fault in faults(reference, part.definition.references):
                yield Finding(part.artifact.file, fault, reference.element, reference.line)
    yield from messages_that_nobody_takes(parts, around)


def messages_that_nobody_takes(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    """After a slip in a message's name, events or alerts would otherwise go nowhere without a word."""
    processes = of_kind(parts, Kind.PROCESS)
    sent = [
        (reference.key, part.artifact.file, reference.element, reference.line)
        for part in processes
        for reference in part.definition.references
        if reference.kind == "message"
    ]
    # Also those of rules that stay live, as a changed diagram may have stopped listening to them.
    for file, rules in rule_files(parts, around):
        sent += [(published.message, file, name, None) for name, published in rules.publications.items()]
    taken = {*around.message_starts, *messages_taken(part.definition for part in processes)}
    if any(name not in taken for name, *_ in sent):
        taken.update(messages_taken(around.processes()))
    for name, file, element, line in sent:
        if name not in taken:
            yield Finding(file, f'no process starts on the message "{name}" or waits for it', element, line)


def messages_taken(processes: Iterable[Process]) -> Iterator[str]:
    for process in processes:
        for element in process.elements.values():
            for event in element.catches:
                if isinstance(event, Message) and isinstance(event.name, Constant):
                    yield str(event.name.value)
