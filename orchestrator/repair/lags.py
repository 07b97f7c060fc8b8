"""What is behind: timers that should have fired, and the readers of Kafka, the event log and the outbox."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Min, Q, Sum

from orchestrator import catalog, clock
from orchestrator.catalog.models import Kind
from orchestrator.monitors import log_end
from orchestrator.monitors.models import Monitor
from orchestrator.outbox.models import Outgoing
from orchestrator.processes.models import Timer, Trigger
from orchestrator.streams.models import Lag
from orchestrator.streams.receiving import consumed_topics

SILENCE_MAX = timedelta(minutes=1)


def timer_lag() -> timedelta:
    now = clock.now()
    dues = (model.objects.filter(due__lte=now).aggregate(first=Min("due"))["first"] for model in (Timer, Trigger))
    return now - min(filter(None, dues), default=now)


@dataclass(frozen=True)
class Consumer:
    name: str
    reads: str
    behind: int
    since: datetime | None
    """When it last got on, if it is behind."""
    as_of: datetime | None = None
    """When `behind` was measured, if that is too long ago to trust."""


def inbound() -> list[Consumer]:
    topics = Lag.objects.filter(topic__in=list(consumed_topics())).values_list("topic").order_by("topic")
    rows = topics.annotate(Sum("records"), since=Min("moved_at", filter=Q(records__gt=0)), noted=Min("noted_at"))
    stale = clock.now() - SILENCE_MAX
    return [
        Consumer(f"From Kafka topic {topic}", "records", records, since, noted if noted < stale else None)
        for topic, records, since, noted in rows
    ]


def consumers() -> list[Consumer]:
    newest = log_end()
    monitors = Monitor.objects.filter(key__in=[version.key for version in catalog.live(Kind.RULES)]).order_by("key")
    unsent = Outgoing.objects.values_list("topic").annotate(n=Count("*"), first=Min("created_at")).order_by("topic")
    return [
        *inbound(),
        *(
            Consumer(
                f"Rules of {m.key}", "events", max(0, newest - m.position), m.fed_at if newest > m.position else None
            )
            for m in monitors
        ),
        *(Consumer(f"To Kafka topic {topic}", "records", count, since) for topic, count, since in unsent),
    ]
