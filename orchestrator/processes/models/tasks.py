from django.db import models
from django.db.models import Q

from orchestrator.processes.models.instances import State, Wait


class Task(Wait):
    """Kept when it is done, as the one who completed it may still see the case."""

    name = models.TextField()
    form = models.TextField(null=True)
    assignee = models.TextField(null=True)
    priority = models.IntegerField()
    due = models.DateTimeField(null=True)
    state = models.TextField(choices=State, default=State.ACTIVE)
    ended_at = models.DateTimeField(null=True)
    completed_by = models.TextField(null=True)

    class Meta(Wait.Meta):
        indexes = [
            *Wait.Meta.indexes,
            models.Index(fields=["-priority", "due", "id"], name="task_queue", condition=Q(state=State.ACTIVE)),
            models.Index(fields=["assignee"], name="task_assignee", condition=Q(state=State.ACTIVE)),
            models.Index(fields=["completed_by", "ended_at"], name="task_completer"),
        ]


class Candidate(models.Model):
    """A user or a group that may take a task."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="candidates")
    is_group = models.BooleanField()
    name = models.TextField()
