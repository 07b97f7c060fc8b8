from django.db import models

from orchestrator.catalog.models import ModelVersion


class Counting(models.Model):
    """One row: how far the roll-ups have come."""

    rounds = models.BigIntegerField(default=0, help_text="Fences off a round that another has overtaken.")
    position = models.BigIntegerField(default=0, help_text="The labels in the log up to here are counted.")


class ScoreTally(models.Model):
    """What a version gave the events of one day, live or in the shadow. It outlives the scores, and names nobody."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+", db_index=False)
    day = models.IntegerField(help_text="Since 1970, in UTC.")
    rival = models.BigIntegerField(help_text="The version that scored the very same events, or 0.")
    rows = models.BigIntegerField(default=0)
    decided = models.BigIntegerField(default=0, help_text="The rows whose score was used.")
    failed = models.BigIntegerField(default=0, help_text="Beside the rows: those that it could not score as a shadow.")
    skipped = models.BigIntegerField(default=0, help_text="Likewise, those that it was too slow for.")
    first_us = models.BigIntegerField(null=True)
    last_us = models.BigIntegerField(null=True)
    difference = models.FloatField(default=0, help_text="The sum of the distances to the rival's scores.")
    cells = models.BinaryField(default=b"", help_text="See `histograms`.")
    missing = models.JSONField(default=dict, help_text="By input.")
    counts = models.JSONField(default=dict, help_text="By input, in the bins of the version's `Watch`, then missing.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "day", "rival"], name="score_tally")]


class Watch(models.Model):
    """What is remembered of a version that has scored."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True, related_name="+")
    bins = models.JSONField(default=dict, help_text="A profile by input: from training, or else from its first scores.")
    episodes = models.IntegerField(default=0, help_text="Of drift.")
    drifting_since = models.DateTimeField(null=True)
    error = models.TextField(default="", help_text="Why it last failed as a shadow.")
    failed_at = models.DateTimeField(null=True)
