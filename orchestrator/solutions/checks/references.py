"""What a diagram or a rule file names, and nothing provides."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain

from bpmn.analysis.spelling import Spellings
from bpmn.diagram import Process, Reference
from bpmn.diagram.model import Constant, Message
from bpmn.errors import Finding
from bpmn.feel.syntax import Literal
from orchestrator.catalog.models import Kind
from orchestrator.rules.derivations import BUILT_IN, DECIDE
from orchestrator.rules.rows import calls_in
from orchestrator.scoring import FEATURES_TOPIC, SCORE_TOPIC
from orchestrator.solutions.checks.surroundings import Surroundings, at_entry, of_kind, references_in, rule_files
from orchestrator.solutions.parts import Parts

TO_ADD = {
    Kind.PROCESS: "a diagram whose process has that id",
    Kind.DECISION: "a .dmn file whose decision has that id",
    Kind.FORM: "a .form file with that id",
    Kind.CALENDAR: "{}.calendar.yaml",
    Kind.MODEL: "{}.zip",
}


def missing(parts: Parts, around: Surroundings, topics: Collection[str] | None) -> Iterator[Finding]:
    keys = {*parts, *around.keys, *(("topic", topic) for topic in topics or ())}
    keys |= {("feature set", name) for _, rules in rule_files(parts, around) for name in rules.feature_sets}
    spellings = cache(lambda kind: Spellings(key for of, key in keys if of == kind))

    def lack(kind: str, key: str, fault: str, remedy: str) -> Iterator[str]:
        if (kind, key) not in keys:
            yield f"{fault}; {or_meant(remedy, key, spellings(kind))}"

    def lack_of_file(kind: Kind, key: str) -> Iterator[str]:
        fault = f"the {kind} {key} is neither in this solution nor deployed"
        return lack(kind, key, fault, f"add {TO_ADD[kind].format(key)}")

    def faults(reference: Reference) -> Iterator[str]:
        key = reference.key
        if reference.kind in Kind.values:
            yield from lack_of_file(Kind(reference.kind), key)
        if reference.kind != "topic":
            return
        if topics is not None:
            yield from lack("topic", key, f"no handler serves the topic {key}", "write one, or run an outside worker")
        if key == FEATURES_TOPIC and (name := reference.headers.get("feature_set")):
            fault = f"no rule file declares the feature set {name}"
            yield from lack("feature set", name, fault, "add it under `features`")
        if key == SCORE_TOPIC and (model := reference.headers.get("model")):
            yield from lack_of_file(Kind.MODEL, model)

    for part, reference in references_in(parts):
        for fault in faults(reference):
            yield Finding(part.artifact.file, fault, reference.element, reference.line)
    for part in of_kind(parts, Kind.RULES):
        rules = part.definition.rule_set
        for row, function, call in calls_in(chain(*rules.rules.values()), BUILT_IN) if rules else ():
            if isinstance(named := call.arguments[0], Literal):
                for fault in lack_of_file(Kind.DECISION if function == DECIDE else Kind.MODEL, str(named.value)):
                    yield Finding(part.artifact.file, fault, row.rule, row.line)


def or_meant(remedy: str, name: str, known: Spellings) -> str:
    meant = next(known.meant_by(name), None)
    return f"did you mean {meant}? If not, {remedy}" if meant else remedy


def handlers_to_write(parts: Parts, topics: Collection[str]) -> dict[str, list[str]]:
    """Each topic that has none, with the elements that make its jobs."""
    found = defaultdict(list)
    for _, reference in references_in(parts):
        if reference.kind == "topic" and reference.key not in topics:
            found[reference.key].append(reference.element)
    return {topic: list(dict.fromkeys(found[topic])) for topic in sorted(found)}


def messages_that_nobody_takes(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    """After a slip in a message's name, events or alerts would otherwise go nowhere without a word."""
    thrown = [(part.artifact.file, each) for part, each in references_in(parts) if each.kind == "message"]
    # Also those of rules that stay live, as a changed diagram may have stopped listening to them.
    published = [
        (file, name, each.message)
        for file, rules in rule_files(parts, around)
        for name, each in rules.publications.items()
    ]
    taken = {*around.message_starts, *_messages_taken(part.definition for part in of_kind(parts, Kind.PROCESS))}
    if not taken >= {*(each.key for _, each in thrown), *(message for *_, message in published)}:
        taken.update(_messages_taken(around.processes()))
    spellings = Spellings(taken)

    def fault(name: str) -> str:
        remedy = or_meant("add a process that does", name, spellings)
        return f'no process starts on the message "{name}" or waits for it; {remedy}'

    for file, each in thrown:
        if each.key not in taken:
            yield Finding(file, fault(each.key), each.element, each.line)
    for file, name, message in published:
        if message not in taken:
            yield at_entry(parts, file, ("publish",), name, fault(message))


def _messages_taken(processes: Iterable[Process]) -> Iterator[str]:
    for process in processes:
        for element in process.elements.values():
            for event in element.catches:
                if isinstance(event, Message) and isinstance(event.name, Constant):
                    yield str(event.name.value)
