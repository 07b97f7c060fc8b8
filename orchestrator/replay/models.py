from django.db import models

from orchestrator.processes.models import Instance, hot_link
from orchestrator.solutions.drafts.models import SolutionDraft


class Replay(models.Model):
    """A draft's latest replay."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    draft = models.OneToOneField(SolutionDraft, models.CASCADE, related_name="+")
    fingerprint = models.TextField(help_text="Of the draft and of the live solution, as they were.")
    start = models.DateTimeField(null=True)
    end = models.DateTimeField(null=True)
    replays_live = models.BooleanField()
    started_at = models.DateTimeField()
    started_by = models.TextField()
    state = models.TextField(choices=State)
    stage = models.TextField()
    share = models.FloatField()
    heard_at = models.DateTimeField(help_text="When it last told of its progress, or ended.")
    error = models.TextField(default="")
    report = models.JSONField(null=True, help_text="Without its examples.")


class ReplayExample(models.Model):
    """One changed decision. It goes with its live instance, and of its event it keeps only the position."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="examples")
    change = models.IntegerField(help_text="The place of its kind in the report.")
    root = hot_link(Instance, null=True, related_name="+")
    position = models.BigIntegerField(null=True)
    fraud = models.BooleanField(null=True)
    live = models.TextField()
    draft = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["root"], name="replay_example_root")]
