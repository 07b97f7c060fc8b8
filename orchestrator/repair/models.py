from django.db import models

from orchestrator.processes.models import Instance, hot_link


class Batch(models.Model):
    """One command for each of many instances, incidents or jobs."""

    class Kind(models.TextChoices):
        RETRY = "retry"
        ATTEMPTS = "attempts", "Set attempts"
        CANCEL = "cancel"
        SUSPEND = "suspend"
        RESUME = "resume"
        MIGRATE = "migrate"

    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        STOPPED = "stopped"
        FINISHED = "finished"

    kind = models.TextField(choices=Kind)
    parameters = models.JSONField()
    selection = models.TextField(help_text="What was chosen, in words.")
    reason = models.TextField()
    actor = models.TextField()
    state = models.TextField(choices=State, db_index=True)
    created_at = models.DateTimeField()
    begun_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    total = models.IntegerField()
    done = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)

    @property
    def left(self) -> int:
        return self.total - self.done - self.failed


class BatchItem(models.Model):
    class Outcome(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    batch = models.ForeignKey(Batch, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="items")
    target = models.BigIntegerField(help_text="The id that its command names.")
    instance = hot_link(Instance, null=True, related_name="+")
    outcome = models.TextField(choices=Outcome, db_default=Outcome.PENDING)
    error = models.TextField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["batch", "outcome", "target"], name="batch_item_outcome"),
            models.Index(fields=["instance"], name="batch_item_instance"),
        ]
