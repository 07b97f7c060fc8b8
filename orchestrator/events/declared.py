"""What the deployed rule files declare."""

from collections import defaultdict

from orchestrator import catalog
from orchestrator.catalog.contents import remembering
from orchestrator.catalog.models import Kind
from orchestrator.rules import EventType, RuleFile, read_rules
from orchestrator.rules.event_types import merged_types
from orchestrator.rules.rule_file import Route

rules_of = remembering(read_rules, 128)


def live_rules() -> list[RuleFile]:
    """The oldest deployment first."""
    return [rules_of(version) for version in sorted(catalog.live(Kind.RULES), key=lambda v: v.deployment_id)]


def event_types() -> dict[str, EventType]:
    return merged_types(declared for rules in live_rules() for declared in rules.event_types.values())


def publications() -> dict[str, list[Route]]:
    """By event type. Two solutions that publish a type alike send one message between them."""
    found: dict[str, list[Route]] = defaultdict(list)
    for rules in live_rules():
        for name, routes in rules.routes.items():
            found[name] += [route for route in routes if route not in found[name]]
    return dict(found)
