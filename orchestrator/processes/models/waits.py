from django.db import models
from django.db.models import Q

from orchestrator.processes.models.instances import Wait


class Receiver(Wait):
    """A wait that someone outside ends."""

    postponed = models.JSONField(null=True, help_text="What came while it was suspended: pairs of time and command.")

    class Meta(Wait.Meta):
        abstract = True


class Job(Receiver):
    """Deleted when it is done."""

    topic = models.TextField()
    available_at = models.DateTimeField(null=True, help_text="When its lease or back-off ends; never, in an incident.")
    on_resume = models.DateTimeField(null=True, help_text="`available_at`, which is unset while it is suspended.")
    claimed_at = models.DateTimeField(null=True)
    attempt = models.IntegerField(db_default=0, help_text="Counts claims, and so fences off a stale worker.")
    unreported = models.IntegerField(db_default=0, help_text="Claims by our own workers since the last report.")
    worker = models.TextField(null=True)
    attempts_left = models.IntegerField(null=True, help_text="Unset until the diagram or a failure sets it.")
    error = models.TextField(null=True)
    error_details = models.TextField(null=True)

    class Meta(Wait.Meta):
        indexes = [*Wait.Meta.indexes, models.Index(fields=["topic", "available_at", "id"], name="job_queue")]


class Timer(Wait):
    due = models.DateTimeField(null=True, db_index=True, help_text="Unset while it has an incident.")
    on_resume = models.DateTimeField(null=True, help_text="`due`, which is unset while it is suspended.")


class Subscription(Receiver):
    kind = models.TextField(help_text="message or signal")
    name = models.TextField()
    key = models.TextField()

    class Meta(Wait.Meta):
        indexes = [*Wait.Meta.indexes, models.Index(fields=["key", "name", "id"], name="subscription_address")]


class Incident(Wait):
    """A stop that needs an operator. Kept when it is resolved."""

    class Source(models.TextChoices):
        ELEMENT = "element"
        JOB = "job"
        TIMER = "timer"
        SENDING = "sending"

    source = models.TextField(choices=Source)
    cause = models.TextField()
    unsent = models.TextField(null=True, help_text="The message or signal that a retry sends again.")
    resolved_at = models.DateTimeField(null=True)

    class Meta(Wait.Meta):
        indexes = [
            *Wait.Meta.indexes,
            models.Index(fields=["id"], name="incident_open", condition=Q(resolved_at__isnull=True)),
        ]
