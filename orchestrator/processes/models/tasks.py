from django.db import models
from django.db.models import Q

from orchestrator.processes.models.instances import State, Wait, hot_link

OPEN = Q(state=State.ACTIVE)


class Task(Wait):
    """Kept when it is done, as the one who completed it may still see the case."""

    name = models.TextField()
    form = models.TextField(null=True)
    state = models.TextField(choices=State, default=State.ACTIVE)
    ended_at = models.DateTimeField(null=True)
    completed_by = models.TextField(null=True)

    assignee = models.TextField(null=True)
    assigned_by = models.TextField(null=True, help_text="Null where the diagram did.")
    audience = models.BigIntegerField(db_default=0, help_text="Its candidates; 0 if it names none.")
    personal = models.BooleanField(db_default=False, help_text="The diagram gave it to someone, and to no candidate.")
    four_eyes = models.TextField(db_default="", help_text="The elements whose completers are barred, with spaces.")
    barred = models.BigIntegerField(db_default=0, help_text="The audience that four-eyes keeps from it.")

    priority = models.IntegerField()
    due = models.DateTimeField(null=True)
    due_explained = models.TextField(db_default="")
    snoozed_until = models.DateTimeField(null=True)
    moved_at = models.DateTimeField(null=True, help_text="When someone last moved it from one queue to another.")
    escalate_to = models.TextField(null=True, help_text="A JSON list of groups, until it has been escalated.")
    escalated = models.BooleanField(db_default=False)
    evidence = models.IntegerField(db_default=0, help_text="How often something new has reached the case since.")
    evidence_seen = models.IntegerField(db_default=0)

    # Copies from the case, so that a queue reads no snapshot.
    process = models.TextField(db_default="")
    subject = models.TextField(db_default="")
    score = models.FloatField(null=True)
    amount = models.FloatField(null=True)
    reason = models.TextField(db_default="")
    alert_count = models.IntegerField(null=True, help_text="Of those at stake.")
    alert_total = models.IntegerField(db_default=0)
    columns = models.TextField(db_default="{}", help_text="The business values by label, as a FEEL context.")
    words = models.TextField(db_default="", help_text="What a search looks in.")

    class Meta(Wait.Meta):
        indexes = [
            *Wait.Meta.indexes,
            models.Index(fields=["-priority", "due", "id"], name="task_queue", condition=OPEN),
            # All that the queues' counts read, so that they need not visit the rows.
            models.Index(
                fields=["assignee", "audience", "barred", "personal", "suspended", "four_eyes", "snoozed_until", "due"],
                name="task_assignee",
                condition=OPEN,
            ),
            models.Index(fields=["assignee"], name="task_approval", condition=OPEN & ~Q(four_eyes="")),
            models.Index(fields=["moved_at"], name="task_moved", condition=OPEN),
            models.Index(fields=["snoozed_until"], name="task_snoozed", condition=OPEN),
            models.Index(fields=["created_at"], name="task_created"),
            models.Index(fields=["ended_at"], name="task_ended", condition=Q(ended_at__isnull=False)),
            models.Index(fields=["due"], name="task_escalation", condition=OPEN & Q(escalate_to__isnull=False)),
            models.Index(fields=["completed_by", "ended_at"], name="task_completer"),
        ]

    @property
    def has_news(self) -> bool:
        return self.evidence > self.evidence_seen


class Candidate(models.Model):
    """A member of an audience: a set of users and groups that never changes, and is named by its hash.

    Thousands of tasks share one, so asking who may take them costs no join.
    """

    audience = models.BigIntegerField()
    is_group = models.BooleanField()
    name = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["name", "is_group"], name="candidate_name")]
        constraints = [models.UniqueConstraint(fields=["audience", "is_group", "name"], name="one_candidate")]


class Verdict(models.Model):
    """The last word on one alert of a case."""

    root = hot_link("Instance", related_name="+")
    alert = models.IntegerField(help_text="Its place in the list, from 1.")
    task = hot_link(Task, related_name="verdicts")
    at = models.DateTimeField()
    rule = models.TextField()
    model_version = models.TextField()
    false_positive = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["at"], name="verdict_time"), models.Index(fields=["task"], name="verdict_task")]
        constraints = [models.UniqueConstraint(fields=["root", "alert"], name="one_verdict_per_alert")]
