"""All of this is worked out from the steps, by `following`. Times are milliseconds since 1970."""

from django.db import models
from django.db.models import Q

from orchestrator.catalog.models import Version
from orchestrator.processes.models import Instance, hot_link


class Follower(models.Model):
    """One row. Whoever writes these tables holds its lock."""


class Measure(models.TextChoices):
    STARTED = "started"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    # Keyed by element or flow.
    ENTERED = "entered"
    LEFT = "left"
    INTERRUPTED = "interrupted"
    TAKEN = "taken"
    # Of completed instances, keyed by a band of cycle times, and by path.
    CYCLE = "cycle"
    PATH = "path"


class Tally(models.Model):
    """How often something happened in one slot of time. It names no instance, and outlives them."""

    pk = models.CompositePrimaryKey("measure", "version_id", "span_min", "slot", "key")
    measure = models.TextField(choices=Measure)
    version = hot_link(Version, related_name="+")
    span_min = models.IntegerField()
    slot = models.IntegerField(help_text="The number of spans since 1970.")
    key = models.TextField()
    count = models.BigIntegerField()
    total_ms = models.BigIntegerField()
    longest_ms = models.BigIntegerField()


class Path(models.Model):
    """The elements that an instance has reached, each once, in order."""

    id = models.BigIntegerField(primary_key=True, help_text="A digest of the rest.")
    process = models.TextField(db_index=True)
    elements = models.TextField(help_text="With a space before and after each.")


class Trace(models.Model):
    """One instance, as far as it has been read."""

    instance = models.OneToOneField(
        Instance, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="trace"
    )
    version = hot_link(Version, related_name="+")
    path = hot_link(Path, related_name="+")
    is_called = models.BooleanField()
    started_ms = models.BigIntegerField()
    ended_ms = models.BigIntegerField(null=True)
    cycle_ms = models.BigIntegerField(null=True, help_text="Only if it has completed.")
    last_step = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["path", "instance"], name="trace_path"),
            models.Index(fields=["version", "is_called", "ended_ms"], name="trace_ended"),
            models.Index(fields=["version", "cycle_ms"], name="trace_cycle", condition=Q(cycle_ms__isnull=False)),
        ]


class Stay(models.Model):
    """A token that is at an element now."""

    pk = models.CompositePrimaryKey("instance_id", "token")
    instance = hot_link(Instance, related_name="+")
    token = models.IntegerField()
    version = hot_link(Version, related_name="+")
    element = models.TextField()
    since_ms = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["version", "element", "instance"], name="stay_element")]


class Term(models.Model):
    """The latest value of a variable, in the form that `terms` gives it."""

    pk = models.CompositePrimaryKey("instance_id", "name")
    instance = hot_link(Instance, related_name="+")
    name = models.BigIntegerField(help_text="A digest.")
    kind = models.SmallIntegerField()
    rank = models.FloatField()
    text = models.TextField(null=True)

    class Meta:
        indexes = [models.Index(fields=["name", "kind", "rank", "instance"], name="term_value")]
