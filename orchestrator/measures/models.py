from django.db import models


class StoredMeasure(models.Model):
    """How far into the log one measure of a rule file has come. Its buckets commit together with this."""

    file = models.TextField()
    digest = models.TextField(help_text="Of the definition, which may be too long for an index.")
    definition = models.TextField()
    position = models.BigIntegerField(default=0)
    derived_position = models.BigIntegerField(default=0, help_text="For the events that its own file derives.")
    latest_us = models.BigIntegerField(help_text="No bucket starts later.")
    commits = models.BigIntegerField(default=0, help_text="Fences off a second writer.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "digest"], name="measure_digest")]


class MeasureIndex(models.Model):
    """One key of a measure, such as a combination of tags."""

    measure = models.ForeignKey(StoredMeasure, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    key = models.TextField()
    label = models.TextField(help_text="As it was first spelled.")
    words = models.TextField(help_text="The label, folded for searching.")
    size = models.IntegerField(help_text="How many tags it has.")

    class Meta:
        verbose_name_plural = "indexes of measures"
        constraints = [models.UniqueConstraint(fields=["measure", "key"], name="measure_key")]


class MeasureBucket(models.Model):
    pk = models.CompositePrimaryKey("series", "grain", "start_us")
    series = models.ForeignKey(MeasureIndex, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    grain = models.SmallIntegerField(help_text="Which of its measure's grains, from 0 for the finest.")
    start_us = models.BigIntegerField()
    summary = models.TextField()


class MeasurePlace(models.Model):
    """A place that events of an index have named."""

    series = models.ForeignKey(MeasureIndex, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    digest = models.BigIntegerField()
    name = models.TextField()
    words = models.TextField()
    lat = models.FloatField(null=True)
    lon = models.FloatField(null=True)
    events = models.BigIntegerField(help_text="It goes when all of them have been erased.")

    class Meta:
        verbose_name_plural = "places of measures"
        constraints = [models.UniqueConstraint(fields=["series", "digest"], name="measure_place")]


class StaleBucket(models.Model):
    """One of the finest that holds an event which has been erased or replaced. It is to be made again from the log."""

    pk = models.CompositePrimaryKey("measure", "start_us", "series")
    measure = models.ForeignKey(StoredMeasure, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    start_us = models.BigIntegerField()
    series = models.ForeignKey(MeasureIndex, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
