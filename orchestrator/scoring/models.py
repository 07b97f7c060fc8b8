from django.db import models

from orchestrator.catalog.models import ModelVersion
from orchestrator.processes.models import Instance
from orchestrator.processes.models.instances import hot_link


class Score(models.Model):
    """One scored decision. It is written as its job ends, and goes with its instance."""

    id = models.BigIntegerField(primary_key=True, help_text="That of its job.")
    instance = hot_link(Instance, related_name="scores")
    element = models.TextField()
    event = models.BigIntegerField(null=True, help_text="The log position of the variable `event`.")
    time_us = models.BigIntegerField(help_text="The event's time; without an event, that of the scoring.")
    amount = models.FloatField(null=True, help_text="The event's.")
    version = hot_link(ModelVersion, related_name="+", help_text="Whose score was used.")
    score = models.FloatField(null=True)
    decision = models.TextField(null=True, help_text="What the first decision that followed without a wait gave.")
    names = models.BigIntegerField(help_text="The `FeatureNames` of `features`.")
    features = models.TextField(help_text="The values that were served. Read them with `records.features_of`.")
    shadow = hot_link(ModelVersion, null=True, related_name="+", help_text="The other version of a trial.")

    # These follow a moment later.
    shadow_score = models.FloatField(null=True)
    label = models.BooleanField(null=True, help_text="Whether the event's latest label is positive.")
    weight = models.FloatField(db_default=1, help_text="That label's `sampling_weight`.")
    counted = models.BooleanField(db_default=False, help_text="Whether the roll-ups hold it.")

    class Meta:
        indexes = [
            models.Index(fields=["instance"], name="score_instance"),
            models.Index(fields=["event"], name="score_event"),
            models.Index(fields=["id"], name="score_uncounted", condition=models.Q(counted=False)),
        ]


class FeatureNames(models.Model):
    """They would be the larger half of each score's features."""

    digest = models.BigIntegerField(primary_key=True)
    names = models.TextField()


class Trial(models.Model):
    """A version that is tried beside the live one. Each scores in the shadow what the other decides."""

    key = models.TextField(primary_key=True)
    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")
    share = models.FloatField(help_text="Of the traffic that it decides; 0 in shadow.")
    started_at = models.DateTimeField()
    started_by = models.TextField()
