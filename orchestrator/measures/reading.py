"""Stored buckets, read back."""

from collections.abc import Collection, Iterator
from hashlib import blake2b

from orchestrator.database import query
from orchestrator.measures.models import StoredMeasure
from orchestrator.measures.storing import ids_of
from orchestrator.rules.buckets import KeyedBucket
from orchestrator.rules.grains import Grain
from orchestrator.rules.measures import Measure, Stretch
from orchestrator.rules.summaries import Bucket
from orchestrator.rules.times import END_US
from orchestrator.rules.windows import Window
from orchestrator.tables.records import chunks

KEYS_AT_ONCE = 200
# Of the first time that an event may have.
EARLIEST_US = -2_209_075_200_000_000


def digest_of(measure: Measure) -> str:
    return blake2b(measure.definition.encode(), digest_size=16).hexdigest()


def stored_as(file: str, measure: Measure) -> StoredMeasure | None:
    """None until the file's monitor has come to it."""
    return StoredMeasure.objects.filter(file=file, digest=digest_of(measure)).first()


def rows_in(measure: Measure, series: list[int], stretch: Stretch, limit: int = END_US) -> list[tuple[int, int, str]]:
    """Each with its index's id, its start and its summary; by index, and then oldest first."""
    grain, from_us, before_us = stretch
    sql = """SELECT series_id, start_us, summary FROM orchestrator_measurebucket
        WHERE series_id = ANY(%s) AND grain = %s AND start_us >= %s AND start_us < %s
        ORDER BY series_id, grain, start_us LIMIT %s"""
    return query(sql, series, measure.grains.index(grain), from_us, before_us, limit)


def buckets_for(file: str, window: Window, keys: Collection[str], since_us: int) -> Iterator[KeyedBucket]:
    """For a rule, in the coarsest stored grain that the window's buckets are made of."""
    measure = window.measure
    assert measure
    row = stored_as(file, measure)
    names = {id: key for key, id in ids_of(row.id, keys).items()} if row else {}
    grain: Grain = measure.grains_within(window.bucket)[-1]
    stretch = grain, window.bucket_start_us(max(since_us, EARLIEST_US)), END_US
    for ids in chunks(names, KEYS_AT_ONCE):
        for id, at, text in rows_in(measure, ids, stretch):
            yield names[id], at, Bucket.from_text(text)
