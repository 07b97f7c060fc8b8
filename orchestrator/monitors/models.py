from django.db import models

from orchestrator.catalog.models import Version


class Monitor(models.Model):
    """How far the rules of one file have come. A `place` is a position as the evaluator counts them."""

    key = models.TextField(unique=True)
    position = models.BigIntegerField(help_text="The last of the log that it has taken.")
    place = models.BigIntegerField()
    clock_us = models.BigIntegerField()
    fed_at = models.DateTimeField(help_text="When it last took an event.")
    commits = models.BigIntegerField(default=0, help_text="Fences off a holder that another has replaced.")
    holder = models.TextField(default="")
    held_until = models.DateTimeField(null=True)
    stalls = models.IntegerField(default=0, help_text="Holders in a row that lost it before they had done anything.")
    error = models.TextField(null=True, help_text="Why it cannot get past its next event.")
    figures = models.JSONField(default=dict, help_text="By rule, since the start: `seconds`, `firings`, `failures`.")


class Takeover(models.Model):
    """A version applies to the events after this position, however far behind its monitor was."""

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="takeovers")
    version = models.OneToOneField(Version, models.CASCADE, related_name="+")
    position = models.BigIntegerField()
    reruns = models.JSONField(default=dict, help_text="How far those of this version have come that have not ended.")


class PendingTimer(models.Model):
    pk = models.CompositePrimaryKey("monitor", "due_us", "place", "rule", "moment")
    monitor = models.ForeignKey(Monitor, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    due_us = models.BigIntegerField()
    place = models.BigIntegerField(help_text="Of its trigger.")
    rule = models.TextField()
    moment = models.IntegerField()
    trigger = models.BigIntegerField(help_text="Its trigger's position in the log.")


class Derivation(models.Model):
    """Where a derived event came from."""

    position = models.BigIntegerField(primary_key=True)
    monitor = models.ForeignKey(Monitor, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    place = models.BigIntegerField()
    version = models.ForeignKey(Version, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    row = models.IntegerField(help_text="Of its rule, from 1; 0 for a schedule.")
    causes = models.TextField(help_text="A JSON list of positions in the log, its trigger's first.")
    because = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["monitor", "place"], name="derivation_place")]


class RuleFailure(models.Model):
    """An event that was set aside, as a rule could not be evaluated for it or it could not be published."""

    class Step(models.TextChoices):
        RULE = "rule"
        MESSAGE = "message"
        URL = "url"
        CALL = "call"

    monitor = models.ForeignKey(Monitor, models.CASCADE, null=True, related_name="failures")
    step = models.TextField(choices=Step, db_default=Step.RULE.value)
    rule = models.TextField(help_text="Or the type of the event that was to be published.")
    position = models.BigIntegerField(db_index=True)
    reason = models.TextField()
    failed_at = models.DateTimeField()
    is_retried = models.BooleanField(db_default=False, help_text="It waits for its monitor to evaluate it again.")

    class Meta:
        indexes = [models.Index(fields=["monitor"], condition=models.Q(is_retried=True), name="failure_retried")]


class Partition(models.Model):
    """How far Kafka has been read."""

    pk = models.CompositePrimaryKey("topic", "number")
    topic = models.TextField()
    number = models.IntegerField()
    read_until_us = models.BigIntegerField(help_text="All that it held at this time has been stored.")
