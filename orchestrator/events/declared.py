"""What the deployed rule files declare."""

from collections import defaultdict
from dataclasses import replace

from orchestrator import catalog
from orchestrator.catalog.contents import remembering
from orchestrator.catalog.models import Kind
from orchestrator.rules import EventType, Publication, RuleFile, read_rules
from orchestrator.rules.topics import Production

Route = Publication | Production

rules_of = remembering(read_rules, 128)


def live_rules() -> list[RuleFile]:
    """The oldest deployment first."""
    return [rules_of(version) for version in sorted(catalog.live(Kind.RULES), key=lambda v: v.deployment_id)]


def event_types() -> dict[str, EventType]:
    types: dict[str, EventType] = {}
    for rules in live_rules():
        for name, declared in rules.event_types.items():
            other = types.get(name, declared)
            types[name] = replace(
                declared,
                keys=declared.keys | other.keys,
                is_derived=declared.is_derived or other.is_derived,
                moves_clock=declared.moves_clock or other.moves_clock,
            )
    return types


def publications() -> dict[str, list[Route]]:
    """By event type. Two solutions that publish a type alike send one message between them."""
    found: dict[str, list[Route]] = defaultdict(list)
    for rules in live_rules():
        routes: list[tuple[str, Route]] = [*rules.publications.items(), *rules.productions.items()]
        for name, publication in routes:
            if publication not in found[name]:
                found[name].append(publication)
    return dict(found)
