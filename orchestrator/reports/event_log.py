"""History as an event log, under the column names that process-mining tools know from XES."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Any

from orchestrator.database import query
from orchestrator.people.actors import SYSTEM
from orchestrator.processes.models import Instance
from orchestrator.processes.narration import element_names
from orchestrator.reports.figures import versions_of
from orchestrator.reports.following import decode_facts
from orchestrator.reports.periods import ALWAYS, Period
from orchestrator.reports.reading import MIGRATED

BATCH = 200
HEADINGS = (
    "case:concept:name",
    "concept:name",
    "lifecycle:transition",
    "start_timestamp",
    "time:timestamp",
    "org:resource",
    "element",
    "case:business_key",
    "case:version",
    "case:state",
)

PastStep = tuple[str, str, list[list[Any]]]
"""Its time as written, its actor and its stored facts."""


def event_log(process: str, number: int | None = None, period: Period = ALWAYS) -> Iterator[tuple[object, ...]]:
    """The headings, then a row for each visit of the instances that started in the period. Gateways are left out."""
    instances = Instance.objects.filter(process=process, version__in=versions_of(process, number))
    bounds = {"started_at__gte": period.since, "started_at__lt": period.until}
    return _rows(instances.filter(**{lookup: time for lookup, time in bounds.items() if time}).order_by("id"))


def _rows(instances: Any) -> Iterator[tuple[object, ...]]:
    yield HEADINGS
    columns = instances.values_list("id", "root", "call", "version", "business_key", "version__number", "state")
    names_in, deployed = cache(element_names), set(versions_of())
    last = 0
    while batch := list(columns.filter(id__gt=last)[:BATCH]):
        steps = _steps_of({root or id for id, root, *_ in batch})
        for last, root, call, version, *about in batch:
            for version_then, element, *visit in _visits(steps[root or last, call], version):
                # The version that it was migrated from may have been removed since.
                if name := names_in(version_then).get(element) if version_then in deployed else element:
                    yield last, name, *visit, element, *about


def _steps_of(roots: set[int]) -> dict[tuple[int, int], list[PastStep]]:
    """By root and call, with only the facts about elements."""
    sql = "SELECT root_id, at, actor, facts FROM orchestrator_step WHERE root_id = ANY(%s) ORDER BY root_id, id"
    steps = defaultdict(list)
    for root, at, actor, facts in query(sql, list(roots)):
        by_call = defaultdict(list)
        for fact in decode_facts(facts):
            if fact[0] in ("e", "l", MIGRATED):
                by_call[fact[1]].append(fact)
        for call, of_call in by_call.items():
            steps[root, call].append((_written(at), "" if actor == SYSTEM.name else actor, of_call))
    return steps


def _written(at: datetime) -> str:
    return (at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)).isoformat(timespec="microseconds")


def _visits(steps: list[PastStep], version: int) -> Iterator[tuple[int, str, str, str, str, str]]:
    """In the order in which they ended; those that have not come last."""
    version = next((fact[2] for *_, facts in steps for fact in facts if fact[0] == MIGRATED), version)
    open_visits: dict[int, tuple[int, str, str]] = {}
    for at, actor, facts in steps:
        for letter, _, *fields in facts:
            if letter == MIGRATED:
                version = fields[1]
            elif letter == "e" and not fields[3]:
                open_visits[fields[0]] = version, fields[1], at
            elif letter == "l" and (visit := open_visits.pop(fields[0], None)):
                yield *visit[:2], "ate_abort" if fields[2] else "complete", visit[2], at, actor
                # What the engine then runs through by itself is nobody's work.
                actor = actor if fields[2] else ""
    for version, element, since in open_visits.values():
        yield version, element, "start", since, since, ""
