from django.db import models


class TrainingRun(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"

    model = models.TextField()
    changes = models.JSONField(help_text="Settings that differ from the solution's.")
    state = models.TextField(choices=State, db_index=True)
    stage = models.TextField(default="", help_text="What it is doing, in words.")
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    attempts = models.IntegerField(default=0, help_text="Fences off a process that was given up for lost.")
    started_by = models.TextField()
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField(null=True, help_text="When its process last reported.")
    ended_at = models.DateTimeField(null=True)
    error = models.TextField(default="")
    version = models.IntegerField(null=True, help_text="The number of the model's version that it registered.")
    report = models.JSONField(null=True, help_text="A `Report`.")

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.WAITING, self.State.RUNNING)
