from django.db import models
from django.db.models import Q

from orchestrator.catalog.models import Version
from orchestrator.processes.models.instances import Instance, hot_link


class Trigger(models.Model):
    """A start event of the newest version of a process, other than the plain one."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    element = models.TextField()
    kind = models.TextField()
    name = models.TextField()
    due = models.DateTimeField(null=True, db_index=True)
    fired = models.IntegerField(default=0)
    suspended = models.BooleanField(db_default=False)
    on_resume = models.DateTimeField(null=True, help_text="`due`, which is unset while it is suspended.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name"], name="one_process_per_message", condition=Q(kind="message"))
        ]


class SuspendedVersion(models.Model):
    """A version of a process that starts no instances."""

    version = models.OneToOneField(Version, models.CASCADE, related_name="suspension")


class UnplacedMessage(models.Model):
    name = models.TextField()
    key = models.TextField()
    message = models.TextField()
    held_at = models.DateTimeField()
    problem = models.TextField(null=True, help_text="Why its receiver refused it. Later ones wait behind it.")

    class Meta:
        abstract = True


class HeldMessage(UnplacedMessage):
    """A message that nothing could take yet."""

    expires_at = models.DateTimeField(null=True, db_index=True)
    event = models.BigIntegerField(null=True, help_text="The log position of the event that it tells of.")

    class Meta:
        indexes = [models.Index(fields=["key", "name", "id"], name="held_message_address")]


class ExpiredMessage(UnplacedMessage):
    expired_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key"], name="expired_message_key")]


class Receipt(models.Model):
    """Of a message that came with an id, so that sending it again does nothing."""

    message_id = models.TextField()
    name = models.TextField()
    instance = hot_link(Instance, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["instance"], name="receipt_instance")]
        constraints = [models.UniqueConstraint(fields=["message_id", "name"], name="one_receipt_per_message")]


class Broadcast(models.Model):
    """A signal that has more subscribers than one transaction should serve."""

    signal = models.TextField()
