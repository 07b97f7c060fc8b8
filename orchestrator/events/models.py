import secrets

from django.db import models


class Log(models.Model):
    """One row. It stays locked until a writer commits, so whoever sees a position sees all before it."""

    position = models.BigIntegerField(default=0)
    # Tells this log from any other, for a cache that outlives a database. It changes when events are erased.
    stamp = models.TextField(default=secrets.token_hex)
    filed = models.BigIntegerField(default=0, db_default=0, help_text="The last number that a Filing was given.")


class Event(models.Model):
    """One that was erased stays as a tombstone, with no time and no fields, so that it is not logged again."""

    position = models.BigAutoField(primary_key=True)
    type = models.TextField()
    event_id = models.TextField()
    time_us = models.BigIntegerField(null=True)
    fields = models.TextField()
    # What the versions of a document share; null for a type with no identity.
    document = models.TextField(null=True)
    logged_us = models.BigIntegerField(db_default=0, help_text="When it was appended, by the clock.")
    emitter = models.BigIntegerField(null=True, help_text="The instance whose job logged it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["event_id", "type"], name="event_id")]
        indexes = [
            models.Index(
                fields=["document", "position"], condition=models.Q(document__isnull=False), name="event_document"
            ),
            models.Index(fields=["type", "time_us"], name="event_time"),
        ]


class Quiet(models.Model):
    """A stretch of the log that was loaded as history."""

    first = models.BigIntegerField()
    last = models.BigIntegerField(primary_key=True)
    loaded_us = models.BigIntegerField(default=0)


class OpenLoad(models.Model):
    """A file that is being loaded."""

    name = models.TextField(primary_key=True)
    position = models.BigIntegerField(help_text="Where the log ended when it last wrote.")
    open_until = models.DateTimeField()


class Interlude(models.Model):
    """A stretch of the log that others wrote while a load was open."""

    first = models.BigIntegerField()
    last = models.BigIntegerField(db_index=True)


class Delivery(models.Model):
    """An event on its way to a URL or a data provider. It is deleted when it has arrived, or is set aside."""

    position = models.BigIntegerField()
    route = models.TextField(help_text="A Post or a Call, in JSON.")
    attempts = models.IntegerField(help_text="Fences off a worker whose lease has run out.")
    available_at = models.DateTimeField(db_index=True)
    error = models.TextField(null=True, help_text="Why the last attempt failed.")


class Answer(models.Model):
    """The cache of data providers. The answer itself is in the log, and goes when that is erased."""

    question = models.TextField(primary_key=True, help_text="A digest.")
    position = models.BigIntegerField(db_index=True, help_text="Of the reply.")
    fields = models.JSONField(help_text="The names of those that the provider gave.")
    asked_at = models.DateTimeField()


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


class Filing(models.Model):
    """The header of an event that is a document, as it was published, and its place in the lanes."""

    number = models.BigAutoField(primary_key=True, help_text="Counted under the log's lock, as positions are.")
    position = models.BigIntegerField(unique=True)
    type = models.TextField()
    version = models.IntegerField()
    concerns = models.TextField()
    reported_by = models.TextField(null=True, help_text="Only if that is another party.")
    is_derived = models.BooleanField()
    first_day = models.IntegerField(null=True, help_text="Of its period, as an ordinal.")
    last_day = models.IntegerField(null=True)
    phase = models.TextField()
    published_by = models.TextField(null=True, help_text="The user, if it came as a document and not as an event.")
    filed_us = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["type", "number"], name="filing_type"),
            models.Index(fields=["concerns", "type", "number"], name="filing_concerns"),
            models.Index(
                fields=["reported_by", "type", "number"],
                condition=models.Q(reported_by__isnull=False),
                name="filing_reported_by",
            ),
        ]


class FiledType(models.Model):
    """A type of document. Its events after `position` and up to `until` are from before, and still to be filed."""

    type = models.TextField(primary_key=True)
    position = models.BigIntegerField()
    until = models.BigIntegerField()
