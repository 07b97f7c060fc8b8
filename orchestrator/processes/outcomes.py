"""How far the instances that some events started have come."""

from collections.abc import Collection

from msgspec import Struct

from bpmn import engine
from bpmn.feel import Variables
from orchestrator import catalog
from orchestrator.database import query


class Outcome(Struct, frozen=True):
    instance: int
    state: str
    """"running" while it has a job; else "completed", "cancelled", "incident", or "waiting" for a person or event."""
    ended_at: str | None
    """The end event's name, or its id."""
    incident: str | None
    topic: str | None
    snapshot: str

    @property
    def variables(self) -> Variables:
        return engine.variables(self.snapshot)


OUTCOMES = """
    SELECT id, event, state, version_id, end_element, snapshot,
        (SELECT min(cause) FROM orchestrator_incident WHERE root_id = instance.id AND resolved_at IS NULL),
        (SELECT min(topic) FROM orchestrator_job WHERE root_id = instance.id AND available_at IS NOT NULL)
    FROM orchestrator_instance instance WHERE {column} = ANY(%s) AND call = 0 ORDER BY id DESC
"""


def outcomes_of_events(positions: Collection[int]) -> dict[int, Outcome]:
    """By position, for the first instance that each event started."""
    return dict(read("event", positions))


def outcomes_of_instances(roots: Collection[int]) -> dict[int, Outcome]:
    return {outcome.instance: outcome for _, outcome in read("id", roots)}


def read(column: str, values: Collection[int]) -> list[tuple[int, Outcome]]:
    rows = query(OUTCOMES.format(column=column), list(values))
    deployed = catalog.current()
    found = []
    for id, event, state, version, end, snapshot, cause, topic in rows:
        if cause is not None:
            state = "incident"
        elif state == "active":
            state = "running" if topic else "waiting"
        name = end and (catalog.process_of(deployed.version(version)).elements[end].name or end)
        found.append((event, Outcome(id, state, name, cause, topic, snapshot)))
    return found
