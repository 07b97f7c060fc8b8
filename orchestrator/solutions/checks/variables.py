"""What the files other than diagrams, and the built-in topics, do with variables."""

from collections import defaultdict
from collections.abc import Iterator

from bpmn.analysis.supply import Supply
from bpmn.analysis.uses import Library, Names, Topic
from bpmn.analysis.variables import Variables
from orchestrator.catalog.models import Kind
from orchestrator.rules import RuleFile
from orchestrator.rules.event_types import ENVELOPE
from orchestrator.rules.topics import MessageTopic
from orchestrator.scoring import EXPLAIN_TOPIC, FEATURES_TOPIC, SCORE_TOPIC
from orchestrator.solutions.checks.surroundings import Surroundings, of_kind, rule_files
from orchestrator.solutions.parts import Parts

BUILT_IN = {
    FEATURES_TOPIC: Topic(("event",), Names.of(["features"])),
    SCORE_TOPIC: Topic(("features", "model"), Names.of(["score", "prediction", "model_version"])),
    EXPLAIN_TOPIC: Topic((), Names.of(["reasons"])),
    "casewright.emit": Topic(("events",), Names()),
    "casewright.documents": Topic(("lookup",), Names.of(["documents"])),
    "casewright.kafka": Topic(("kafka",), Names()),
    "casewright.http": Topic(("request",), Names({"response": frozenset(["status", "body"])})),
    "casewright.mail": Topic(("mail",), Names()),
    "casewright.celery": Topic(("call",), Names.of(["result"])),
}


def by_process(parts: Parts, around: Surroundings) -> list[tuple[str, Variables]]:
    """Each with the name of its file."""
    processes = of_kind(parts, Kind.PROCESS)
    supply = Supply([part.definition for part in processes], _library(parts, around))
    return [(part.artifact.file, Variables(part.definition, supply)) for part in processes]


def _library(parts: Parts, around: Surroundings) -> Library:
    files = [rules for _, rules in rule_files(parts, around)]
    features = frozenset(name for rules in files for each in rules.feature_sets.values() for name in each.names)
    derived = {name for rules in files for name, each in rules.event_types.items() if each.is_derived}
    carried = defaultdict(list)
    for message, names in (each for rules in files for each in _messages(rules, derived)):
        carried[message].append(names)
    return Library(
        forms={part.artifact.key: part.definition for part in of_kind(parts, Kind.FORM)},
        decisions={part.artifact.key: part.definition for part in of_kind(parts, Kind.DECISION)},
        topics=BUILT_IN | {FEATURES_TOPIC: BUILT_IN[FEATURES_TOPIC]._replace(sets=Names({"features": features}))},
        messages={message: Names.union(names) for message, names in carried.items()},
    )


def _messages(rules: RuleFile, derived: set[str]) -> Iterator[tuple[str, Names]]:
    for name, published in rules.publications.items():
        yield published.message, Names({"event": frozenset([*ENVELOPE, *rules.event_types[name].fields])})
        if name in derived:
            yield published.message, Names.of(["alert"])
    for consumed in rules.consumed.values():
        if isinstance(consumed, MessageTopic):
            yield from ((message, Names.of(["record"])) for message in consumed.messages.values() if message)
