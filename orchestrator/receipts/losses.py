"""Whether features may have lost events of their windows since they were served."""

from datetime import datetime, timedelta
from typing import Literal

from orchestrator import clock
from orchestrator.audit.models import AuditEntry
from orchestrator.events.models import Event as EventRow
from orchestrator.rules import Event, FeatureSet
from orchestrator.rules.streams import Stream
from orchestrator.rules.times import DAY_US, to_us

Loss = Literal["erased", "expired"]
# An erasure is put on record as it begins, and may go on for this long.
ERASURE_LASTS = timedelta(days=1)


def losses(feature_set: FeatureSet, event: Event, served_at: datetime) -> dict[str, Loss]:
    """By feature. A tombstone has no key and no time, so this is what may have happened, not what did."""
    lost: dict[str, Loss] = {}
    for stream in feature_set.streams:
        if loss := loss_in(stream, event, served_at):
            lost |= {name: loss for _, readings in stream.readings for name, *_ in readings}
    for name, expression in feature_set.steps:
        if causes := [lost[read] for read in expression.names if read in lost]:
            lost[name] = min(causes)
    return lost


def loss_in(stream: Stream, event: Event, served_at: datetime) -> Loss | None:
    erasures = AuditEntry.objects.filter(action="EraseSubject", at__gte=served_at - ERASURE_LASTS)
    if erasures.exists() and EventRow.objects.filter(type__in=stream.of, time_us=None, pk__lt=event.position).exists():
        return "erased"
    # From the audit log, as a period may have been lengthened or lifted since it did its work.
    periods = AuditEntry.objects.filter(action="SetRetention", subject__in=[f"event {name}" for name in stream.of])
    days = [details["days"] for details in periods.values_list("details", flat=True) if details.get("days")]
    start_us = min(window.start_us(event.time_us) for window in stream.longest)
    return "expired" if days and start_us <= to_us(clock.now()) - min(days) * DAY_US else None
