"""Open incidents, grouped by process, element and cause."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Min, QuerySet

from bpmn.errors import NotFound
from orchestrator import catalog
from orchestrator.catalog.models import Version
from orchestrator.people.actors import Actor
from orchestrator.processes.applying import apply
from orchestrator.processes.commands import RetryIncident
from orchestrator.processes.models import Incident
from orchestrator.processes.narration import element_name

GROUPS_SHOWN = 100
RETRIES_PER_TRANSACTION = 200


def open_incidents() -> QuerySet[Incident]:
    return Incident.objects.filter(resolved_at=None)


def alike(incident: int) -> QuerySet[Incident]:
    """The open ones in its group, which it may itself have left."""
    group = Incident.objects.filter(id=incident).values("instance__process", "element", "cause").first()
    if group is None:
        raise NotFound(f"there is no incident {incident}")
    return open_incidents().filter(**group)


@dataclass(frozen=True)
class Group:
    version: Version
    element: str
    cause: str
    count: int
    since: datetime
    newest: int
    """The incident that stands for the group."""


def groups() -> list[Group]:
    """The largest first."""
    rows = (
        open_incidents()
        .values("instance__process", "element", "cause")
        .annotate(count=Count("id"), since=Min("created_at"), newest=Max("id"), version=Max("instance__version"))
        .order_by("-count", "-newest")
        .values_list("version", "element", "cause", "count", "since", "newest")
    )
    deployed = catalog.current()
    return [
        Group(deployed.version(version), element_name(version, element), cause, count, since, newest)
        for version, element, cause, count, since, newest in rows[:GROUPS_SHOWN]
    ]


def retry_group(newest: int, actor: Actor, at_most: int) -> tuple[int, list[Exception]]:
    """Those that were there when the group was listed. Returns how many were retried, and why any others were not."""
    ids = list(alike(newest).filter(id__lte=newest).order_by("id").values_list("id", flat=True)[:at_most])
    results = []
    for start in range(0, len(ids), RETRIES_PER_TRANSACTION):
        results += apply([RetryIncident(id, actor=actor) for id in ids[start : start + RETRIES_PER_TRANSACTION]])
    refusals = [result for result in results if isinstance(result, Exception)]
    return len(results) - len(refusals), refusals
