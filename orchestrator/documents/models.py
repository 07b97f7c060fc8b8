from django.db import models


class DocumentDraft(models.Model):
    """It is deleted when it is published, and its id becomes that of the version."""

    id = models.TextField(primary_key=True)
    owner = models.TextField(db_index=True)
    type = models.TextField()
    fields = models.TextField()
    revision = models.IntegerField(default=1)
    saved_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["type", "saved_at"], name="document_draft_age")]


class LaneCursor(models.Model):
    """How far a lane has been handed to the outbox."""

    lane = models.TextField(primary_key=True, help_text="A digest of its topic, type and party.")
    after = models.BigIntegerField(default=0)
