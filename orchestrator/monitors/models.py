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


class Takeover(models.Model):
    """A version applies to the events after this position, however far behind its monitor was."""

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="takeovers")
    version = models.OneToOneField(Version, models.CASCADE, related_name="+")
    position = models.BigIntegerField()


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
    """An event that was set aside, as a rule could not be evaluated for it or its message could not be sent."""

    monitor = models.ForeignKey(Monitor, models.CASCADE, related_name="failures")
    rule = models.TextField()
    position = models.BigIntegerField(db_index=True)
    reason = models.TextField()
    failed_at = models.DateTimeField()
