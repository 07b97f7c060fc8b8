"""The SQL that writes measures. Whoever calls it holds the measure's row."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from bpmn.errors import Conflict
from orchestrator.database import execute, insert_rows, query, transactional
from orchestrator.events import stored
from orchestrator.measures.models import MeasureBucket, MeasureIndex, MeasurePlace, StaleBucket, StoredMeasure
from orchestrator.measures.places import Place
from orchestrator.measures.tallying import Cell, Share, Tally
from orchestrator.rules.summaries import Bucket
from orchestrator.rules.tagging import TagSet, key_of
from orchestrator.rules.tags import folded

BUCKET = ("series_id", "grain", "start_us", "summary")
PLACE = ("series_id", "digest", "name", "words", "lat", "lon", "events")


class Overtaken(Conflict):
    """Another has written this measure meanwhile, or events that the batch read have been erased."""


def move_on(row: StoredMeasure, stamp: str, **changes: int) -> None:
    """An erasure locks the row too. So it has either changed the stamp by now, or will see what is written here."""
    unchanged = StoredMeasure.objects.filter(id=row.id, commits=row.commits)
    if not unchanged.update(commits=row.commits + 1, **changes) or log_stamp() != stamp:
        raise Overtaken(f"a measure of {row.file} has changed meanwhile")


def log_stamp() -> str:
    return "".join(stamp for (stamp,) in query("SELECT stamp FROM orchestrator_log"))


def ids_of(measure: int, keys: Collection[str]) -> dict[str, int]:
    sql = "SELECT key, id FROM orchestrator_measureindex WHERE measure_id = %s AND key = ANY(%s)"
    return dict(query(sql, measure, list(keys)))


def add_indexes(measure: int, indexes: Mapping[str, TagSet]) -> dict[str, int]:
    """The ids of all. A tag keeps the spelling in which it first came, which its own index has."""
    ids = ids_of(measure, indexes)
    if new := {key: tags for key, tags in indexes.items() if key not in ids}:
        alone = {tag[0]: key_of((tag,)) for tags in new.values() for tag in tags}
        sql = "SELECT key, label FROM orchestrator_measureindex WHERE measure_id = %s AND key = ANY(%s)"
        known = dict(query(sql, measure, list(alone.values())))
        spelled = {name: known.get(key) or indexes[key][0][1] for name, key in alone.items()}
        labels = {key: ", ".join(spelled[name] for name, _ in tags) or key for key, tags in new.items()}
        rows = [(measure, key, label, folded(label), len(new[key])) for key, label in labels.items()]
        insert_rows(MeasureIndex, ("measure_id", "key", "label", "words", "size"), rows)
        ids |= ids_of(measure, new)
    return ids


def add_tally(row: StoredMeasure, tally: Tally, shares: list[Share]) -> None:
    ids = add_indexes(row.id, tally.indexes)
    wanted: dict[Cell, list[int]] = defaultdict(list)
    for share in shares:
        for cell in (cell for cell in share.cells if cell[1] <= row.latest_us):
            wanted[cell] += map(ids.__getitem__, share.keys)
    sql = "SELECT series_id, summary FROM orchestrator_measurebucket WHERE series_id = ANY(%s) AND grain = %s"
    before = {cell: dict(query(f"{sql} AND start_us = %s", series, *cell)) for cell, series in wanted.items()}
    rows = []
    for share in shares:
        series = [ids[key] for key in share.keys]
        for cell, gain in share.cells.items():
            # Indexes that gain the same have mostly held the same.
            olds = [before[cell].get(id) for id in series] if cell in before else [None] * len(series)
            news = {old: (Bucket.from_text(old) + gain if old else gain).as_text() for old in set(olds)}
            rows += [(id, *cell, news[old]) for id, old in zip(series, olds, strict=True)]
    write_buckets(rows)
    count_places(ids, shares, 1)


def write_buckets(rows: Collection[tuple[int, int, int, str]]) -> None:
    replacing = "ON CONFLICT (series_id, grain, start_us) DO UPDATE SET summary = excluded.summary"
    insert_rows(MeasureBucket, BUCKET, rows, replacing)


def count_places(ids: Mapping[str, int], shares: Iterable[Share], sign: int) -> None:
    rows = [
        (ids[key], digest_of(place), place.name, folded(place.name), place.lat, place.lon, sign * count)
        for share in shares
        for place, count in share.places.items()
        for key in share.keys
        if key in ids
    ]
    adding = "DO UPDATE SET events = orchestrator_measureplace.events + excluded.events"
    insert_rows(MeasurePlace, PLACE, rows, f"ON CONFLICT (series_id, digest) {adding}")


@lru_cache(maxsize=4096)
def digest_of(place: Place) -> int:
    return stored.digest("", place.name, f"{place.lat} {place.lon}")


def mark_stale(row: StoredMeasure, gone: Tally) -> dict[str, int]:
    """Returns the ids of their indexes."""
    ids = ids_of(row.id, gone.indexes)
    cells = {
        (row.id, at, ids[key])
        for group in gone.groups.values()
        for key in group.indexes.keys() & ids.keys()
        for at in group.buckets
    }
    insert_rows(StaleBucket, ("measure_id", "start_us", "series_id"), cells, "ON CONFLICT DO NOTHING")
    return ids


def delete_indexes(ids: list[int]) -> None:
    for table in ("measurebucket", "measureplace"):
        execute(f"DELETE FROM orchestrator_{table} WHERE series_id = ANY(%s)", ids)
    execute("DELETE FROM orchestrator_measureindex WHERE id = ANY(%s)", ids)


@transactional
def delete_some(row: StoredMeasure, indexes_max: int) -> None:
    """Of a measure that no file has any longer. If it is declared again meanwhile, it starts afresh."""
    StoredMeasure.objects.filter(id=row.id).update(digest=f"dropped {row.id}", commits=row.commits + 1)
    ids = list(MeasureIndex.objects.filter(measure=row.id).values_list("id", flat=True)[:indexes_max])
    delete_indexes(ids)
    if len(ids) < indexes_max:
        execute("DELETE FROM orchestrator_stalebucket WHERE measure_id = %s", row.id)
        StoredMeasure.objects.filter(id=row.id).delete()
