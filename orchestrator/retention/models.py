from django.db import models


class Policy(models.Model):
    """How long the ended instances of a process, or the events of a type, are kept. With no row, for ever."""

    class Of(models.TextChoices):
        PROCESS = "process"
        EVENT = "event"

    of = models.TextField(choices=Of)
    key = models.TextField()
    days = models.IntegerField()
    shortened = models.JSONField(default=list, help_text="The windows that its setter agreed to cut short.")
    set_by = models.TextField()
    set_at = models.DateTimeField()
    due = models.DateTimeField(help_text="When to look for more to delete.")
    deleted = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["of", "key"], name="one_policy_per_key")]
