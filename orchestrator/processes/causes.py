"""Open incidents, grouped by process, element and cause."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Min, QuerySet

from bpmn.errors import NotFound
from orchestrator import catalog
from orchestrator.catalog.models import Version
from orchestrator.processes.models import Incident
from orchestrator.processes.narration import name_in

GROUPS_SHOWN = 100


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
    oldest: int


def groups() -> list[Group]:
    """The largest first."""
    rows = (
        open_incidents()
        .values("instance__process", "element", "cause")
        .annotate(count=Count("id"), since=Min("created_at"), newest=Max("id"), version=Max("instance__version"))
        .annotate(oldest=Min("id"))
        .order_by("-count", "-newest")
        .values_list("version", "element", "cause", "count", "since", "newest", "oldest")
    )
    deployed = catalog.current()
    return [
        Group(
            deployed.version(version), name_in(deployed.version(version), element), cause, count, since, newest, oldest
        )
        for version, element, cause, count, since, newest, oldest in rows[:GROUPS_SHOWN]
    ]
