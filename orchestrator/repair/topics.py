"""How each topic is doing."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Min

from orchestrator import clock
from orchestrator.database import query
from orchestrator.processes import leases, pulse
from orchestrator.processes.models import Job, Topic

DEPTH_MAX = 100_000


@dataclass(frozen=True)
class TopicHealth:
    name: str
    paused: bool
    depth: int
    """Jobs that a worker could take now. The count stops just past DEPTH_MAX."""
    later: int
    """Jobs that a worker holds, or that back off."""
    oldest: datetime | None
    """Since when the first in line has been ready."""
    polled_at: datetime | None
    polled_by: str | None
    reports: int
    """In the last `pulse.KEPT`, as are the next two."""
    error_rate: float | None
    p95_s: float | None
    """From claim to report."""

    @property
    def is_unserved(self) -> bool:
        """A job has been ready for a while, and nobody has asked meanwhile."""
        since = max(self.oldest, self.polled_at or self.oldest) if self.oldest else None
        return not self.paused and since is not None and clock.now() - since > 3 * pulse.EVERY


def health() -> list[TopicHealth]:
    now, tallies = clock.now(), pulse.recent_tallies()
    known = {topic.name: topic for topic in Topic.objects.all()}
    with_jobs = {name for (name,) in query(f"{leases.TOPICS} SELECT topic FROM topics WHERE topic IS NOT NULL")}
    found = []
    for name in sorted(known.keys() | with_jobs | tallies.keys()):
        topic, tally = known.get(name) or Topic(name=name, paused=False), tallies.get(name, pulse.Tally())
        ready, later = (Job.objects.filter(topic=name, **{f"available_at__{way}": now}) for way in ("lte", "gt"))
        reports, has_jobs = tally.done + tally.failed, name in with_jobs
        found.append(
            TopicHealth(
                name,
                topic.paused,
                depth=ready.values("id")[: DEPTH_MAX + 1].count() if has_jobs else 0,
                later=later.values("id")[: DEPTH_MAX + 1].count() if has_jobs else 0,
                oldest=ready.aggregate(first=Min("available_at"))["first"] if has_jobs else None,
                polled_at=topic.polled_at,
                polled_by=topic.polled_by,
                reports=reports,
                error_rate=tally.failed / reports if reports else None,
                p95_s=pulse.percentile_s(tally, 0.95),
            )
        )
    return found
