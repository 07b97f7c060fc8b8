"""Why an event was derived, traced back to events from outside."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from msgspec import json

from bpmn.feel import Variables
from orchestrator.database import query
from orchestrator.events import stored
from orchestrator.events.declared import live_rules

CAUSES_MAX = 40
# An entity's state is derived from its earlier states, without end.
DEPTH_MAX = 8


@dataclass(frozen=True)
class Origin:
    causes: list[int]
    because: str


def origins_of(positions: Collection[int], only_triggers: bool = False) -> dict[int, Origin]:
    """Of these derived events, and of those that they came from."""
    origins: dict[int, Origin] = {}
    wanted = set(positions)
    for _ in range(DEPTH_MAX):
        sql = "SELECT position, causes, because FROM orchestrator_derivation WHERE position = ANY(%s)"
        rows = query(sql, list(wanted)) if wanted else []
        origins |= {position: Origin(json.decode(causes), because) for position, causes, because in rows}
        causes = (origins[position].causes[: 1 if only_triggers else None] for position, *_ in rows)
        wanted = set[int]().union(*causes) - origins.keys()
    return origins


def triggers_of(position: int, origins: dict[int, Origin]) -> Iterator[int]:
    """The event, its trigger, that one's trigger and so on, for as long as they are derived."""
    while origin := origins.get(position):
        yield position
        position = origin.causes[0] if origin.causes else 0


def roots_of(position: int, origins: dict[int, Origin]) -> list[int]:
    """The nearest events behind it that no rule derived."""
    roots: dict[int, None] = {}
    level, seen = [position], {position}
    while level and len(roots) < CAUSES_MAX:
        causes = [cause for each in level for cause in origins[each].causes if cause not in seen]
        seen.update(causes)
        roots |= dict.fromkeys(cause for cause in causes if cause not in origins)
        level = [cause for cause in dict.fromkeys(causes) if cause in origins]
    return list(roots)[:CAUSES_MAX]


def alerts_for(positions: Collection[int], zone: ZoneInfo) -> dict[int, Variables]:
    """Each as a case shows it. Its rule is the nearest with a `because`, or else with a description."""
    origins = origins_of(positions)
    roots = {position: roots_of(position, origins) for position in positions if position in origins}
    rule_sets = [file.rule_set for file in live_rules() if file.rule_set]
    descriptions = {row.description for rules in rule_sets for rows in rules.rules.values() for row in rows}

    def vagueness(position: int) -> tuple[bool, bool]:
        return not origins[position].because, origins[position].because in descriptions

    speakers = {position: min(triggers_of(position, origins), key=vagueness, default=0) for position in positions}
    wanted = {*positions, *speakers.values(), *(root for found in roots.values() for root in found)}
    events = {event.position: event.as_variables(zone) for event in stored.at_positions(wanted)}
    return {
        position: {
            "event": events[position],
            "rule": events.get(speakers[position], events[position])["type"],
            "because": origins[speakers[position]].because,
            "causes": sorted((events[root] for root in roots[position] if root in events), key=lambda e: e["time"]),
        }
        for position in positions
        if position in events and position in origins
    }
