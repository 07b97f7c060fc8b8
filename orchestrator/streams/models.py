from django.db import models
from django.db.models import Q


class SetAside(models.Model):
    """A record that was refused, by us or by the broker. It is kept once settled, so a redelivery adds nothing."""

    class Outcome(models.TextChoices):
        RESENT = "resent"
        DISCARDED = "discarded"

    fingerprint = models.TextField(unique=True)
    topic = models.TextField()
    partition = models.IntegerField(null=True, help_text="Unset, like the offset, for a record that was to go out.")
    offset = models.BigIntegerField(null=True)
    key = models.BinaryField(null=True)
    value = models.BinaryField()
    time = models.DateTimeField()
    record_id = models.TextField(null=True)

    reason = models.TextField()
    set_aside_at = models.DateTimeField()
    outcome = models.TextField(choices=Outcome, null=True)
    settled_at = models.DateTimeField(null=True)
    settled_by = models.TextField(null=True)

    class Meta:
        indexes = [models.Index(fields=["id"], name="set_aside_open", condition=Q(outcome__isnull=True))]

    @property
    def is_outgoing(self) -> bool:
        return self.offset is None

    @property
    def text(self) -> str:
        return bytes(self.value).decode(errors="replace")

    @property
    def key_text(self) -> str | None:
        return None if self.key is None else bytes(self.key).decode(errors="replace")


class Lag(models.Model):
    """How far the bridge is behind on a partition that it reads."""

    pk = models.CompositePrimaryKey("topic", "number")
    topic = models.TextField()
    number = models.IntegerField()
    position = models.BigIntegerField()
    records = models.BigIntegerField()
    moved_at = models.DateTimeField(help_text="When it last got on, or had nothing to read.")
    noted_at = models.DateTimeField()
