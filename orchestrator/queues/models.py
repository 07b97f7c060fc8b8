from django.db import models

from orchestrator.people.models import User
from orchestrator.processes.models import Task, hot_link


class SavedView(models.Model):
    """Only a filter: each person sees through it what they may see anyway."""

    name = models.TextField()
    owner = models.TextField()
    group = models.TextField(null=True, help_text="Who else has it: a group, everyone if empty, or nobody if null.")
    selection = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_view_per_name")]


class MailWish(models.Model):
    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    address = models.TextField()
    since = models.DateTimeField()


class Notice(models.Model):
    """Something that a user is to be told once. It is kept after that, so that it is not found again."""

    class Kind(models.TextChoices):
        ASSIGNED = "assigned"
        DUE = "due"

    task = hot_link(Task, related_name="+")
    user = models.TextField()
    kind = models.TextField(choices=Kind)
    attempts = models.IntegerField(default=0)
    available_at = models.DateTimeField(null=True, help_text="Null once it is sent, or no longer true.")

    class Meta:
        indexes = [
            models.Index(fields=["available_at"], name="notice_unsent", condition=models.Q(available_at__isnull=False))
        ]
        constraints = [models.UniqueConstraint(fields=["task", "user", "kind"], name="one_notice")]
