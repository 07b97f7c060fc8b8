from typing import Any

from django.db import models
from django.db.models import Q

from orchestrator.catalog.models import Version


def hot_link(to: Any, **options: Any) -> "models.ForeignKey[Any, Any]":
    """A foreign key that costs a write nothing: `apply` alone writes these tables, under the root instance's lock."""
    return models.ForeignKey(to, models.DO_NOTHING, db_constraint=False, db_index=False, **options)


class State(models.TextChoices):
    ACTIVE = "active"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


class Instance(models.Model):
    """One run of a process. A root's snapshot holds the tokens and variables of all that it calls."""

    process = models.TextField()
    version = hot_link(Version, related_name="+")
    revision = models.BigIntegerField(help_text="Of the catalog, at the start.")
    business_key = models.TextField()
    state = models.TextField(choices=State)
    suspended = models.BooleanField(db_default=False)
    snapshot = models.TextField(null=True)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    end_element = models.TextField(null=True)

    root = hot_link("self", null=True, related_name="called")
    caller = hot_link("self", null=True, related_name="+")
    call = models.IntegerField(help_text="The token of its call activity; 0 for a root.")

    start_key = models.TextField(null=True, help_text="The correlation key of the message that started it.")
    request_id = models.TextField(null=True, help_text="The caller's id for a direct start, so that it can be resent.")
    event = models.BigIntegerField(null=True, help_text="The log position of the event that started it.")

    class Meta:
        indexes = [
            models.Index(fields=["process", "id"], name="instance_process"),
            models.Index(fields=["process", "id"], name="instance_active", condition=Q(ended_at__isnull=True)),
            models.Index(fields=["process", "id"], name="instance_cancelled", condition=Q(state=State.CANCELLED)),
            models.Index(fields=["process", "id"], name="instance_suspended", condition=Q(suspended=True)),
            models.Index(fields=["business_key"], name="instance_business_key"),
            models.Index(fields=["root"], name="instance_root", condition=Q(root__isnull=False)),
            models.Index(fields=["event"], name="instance_event", condition=Q(event__isnull=False)),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["start_key", "process"],
                name="one_active_instance_per_key",
                condition=Q(start_key__isnull=False, ended_at__isnull=True),
            ),
            models.UniqueConstraint(
                fields=["request_id", "process"], name="one_instance_per_request", condition=Q(request_id__isnull=False)
            ),
        ]

    @property
    def tree(self) -> int:
        """The id of its root, which may be itself."""
        return int(self.root_id or self.id)


class Step(models.Model):
    """History and audit: one command to one root instance, and all that it did."""

    root = hot_link(Instance, related_name="steps")
    at = models.DateTimeField()
    actor = models.TextField()
    action = models.TextField()
    facts = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["root", "id"], name="step_root")]


class DeclaredType(models.Model):
    """What a caller said of a variable that its value does not show, such as that 7 is a Long."""

    root = hot_link(Instance, related_name="+")
    name = models.TextField()
    declaration = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["root", "name"], name="one_type_per_name")]


class Wait(models.Model):
    """What a token of an instance waits for."""

    root = hot_link(Instance, related_name="+")
    instance = hot_link(Instance, related_name="%(class)ss")
    token = models.IntegerField()
    element = models.TextField()
    created_at = models.DateTimeField()
    suspended = models.BooleanField(db_default=False, help_text="With its instance. Never set on an incident.")

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["root", "token"], name="%(class)s_token")]
