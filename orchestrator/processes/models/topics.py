from django.db import models


class Topic(models.Model):
    """One that a worker has asked for, or an admin has paused."""

    name = models.TextField(unique=True)
    paused = models.BooleanField(db_default=False)
    polled_at = models.DateTimeField(null=True)
    polled_by = models.TextField(null=True)


class TopicSample(models.Model):
    """The reports that one process took for a topic within a few seconds."""

    topic = models.TextField()
    at = models.DateTimeField(db_index=True)
    done = models.IntegerField()
    failed = models.IntegerField()
    durations = models.JSONField(help_text="Pairs of a bucket and its count, from claim to report.")
