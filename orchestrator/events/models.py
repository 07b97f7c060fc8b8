import secrets

from django.db import models


class Log(models.Model):
    """One row. It stays locked until a writer commits, so whoever sees a position sees all before it."""

    position = models.BigIntegerField(default=0)
    # Tells this log from any other, for a cache that outlives a database. It changes when events are erased.
    stamp = models.TextField(default=secrets.token_hex)


class Event(models.Model):
    """One that was erased stays as a tombstone, with no time and no fields, so that it is not logged again."""

    position = models.BigAutoField(primary_key=True)
    type = models.TextField()
    event_id = models.TextField()
    time_us = models.BigIntegerField(null=True)
    fields = models.TextField()
    # What the versions of a document share; null for a type with no identity.
    document = models.TextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["type", "event_id"], name="event_id")]
        indexes = [
            models.Index(fields=["document"], condition=models.Q(document__isnull=False), name="event_document"),
            models.Index(fields=["type", "time_us"], name="event_time"),
        ]


class Quiet(models.Model):
    """A stretch of the log that was loaded as history."""

    first = models.BigIntegerField()
    last = models.BigIntegerField(primary_key=True)


class Lookup(models.Model):
    """A field that events of a type are found by. It is kept for good, as older deployments may still need it."""

    type = models.TextField()
    field = models.TextField()
    # The events up to this position were logged before it was asked for, and have no keys for it yet.
    unindexed = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["type", "field"], name="lookup_field")]


class Key(models.Model):
    """Finds an event by the value of a field.

    The day comes first so that a batch writes to a few pages of the index, however long the log is. With the key
    first, each event would write to a page of its own.
    """

    pk = models.CompositePrimaryKey("day", "digest", "time_us", "position")
    day = models.IntegerField()
    # Of the type, the field and its value. Readers compare the value itself, so a collision does no harm.
    digest = models.BigIntegerField()
    time_us = models.BigIntegerField()
    position = models.BigIntegerField()
