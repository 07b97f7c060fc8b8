from django.db import models


class Outgoing(models.Model):
    """The order of the ids is the order of sending."""

    topic = models.TextField()
    key = models.TextField(null=True)
    value = models.TextField()
    record_id = models.TextField(help_text="Goes out as a header, the same each time that the record is sent.")
    created_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["topic", "id"], name="outgoing_queue")]


class Outlet(models.Model):
    """Whose turn it is to send to a topic. Two senders at once would mix up its records."""

    topic = models.TextField(primary_key=True)
    turn = models.BigIntegerField(default=0, help_text="Counts turns, and so fences off a stale sender.")
    available_at = models.DateTimeField(help_text="When the turn, or the pause after a failure, ends.")
    error = models.TextField(null=True, help_text="Why the last turn failed.")
