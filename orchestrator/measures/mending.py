"""Taking events out of measures. A minimum cannot be undone, so their buckets are made again from the log."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby

from orchestrator.database import delete_rows, execute, query, transactional
from orchestrator.events import stored
from orchestrator.measures import storing
from orchestrator.measures.models import StaleBucket, StoredMeasure
from orchestrator.measures.reading import rows_in
from orchestrator.measures.tallying import Tally
from orchestrator.rules import Event
from orchestrator.rules.grains import HOUR_US, next_start_us, start_us
from orchestrator.rules.measures import Measure
from orchestrator.rules.summaries import Bucket
from orchestrator.rules.times import DAY_US
from orchestrator.tables.records import chunks

STALE_MAX = 2000
EVENTS_MAX = 50_000


def take_out(positions: Collection[int]) -> None:
    """Within the transaction that erases them, and before it does."""
    rows = list(StoredMeasure.objects.select_for_update().order_by("id"))
    events = stored.at_positions(positions) if rows else []
    for row in rows:
        measure, last = Measure.defined_as(row.definition), max(row.position, row.derived_position)
        gone = Tally(measure, (event for event in events if event.type in measure.of and event.position <= last))
        if ids := storing.mark_stale(row, gone):
            storing.count_places(ids, gone.shares(), -1)
            sql = "DELETE FROM orchestrator_measureplace WHERE series_id = ANY(%s) AND events <= 0"
            execute(sql, list(ids.values()))
        if documents := query(
            "SELECT document FROM orchestrator_event WHERE position = ANY(%s) AND document IS NOT NULL", list(positions)
        ):
            # An earlier version may count again.
            versions = stored.versions_of({document for (document,) in documents}, last)
            storing.mark_stale(row, Tally(measure, (event for event, _ in versions if event.type in measure.of)))


def replaced_versions(documents: Collection[str], as_of: int) -> list[Event]:
    versions = defaultdict(list)
    for event, document in stored.versions_of(documents, as_of) if documents else ():
        versions[document].append(event)
    return [old for of in versions.values() for old in sorted(of, key=lambda e: (e.time_us, e.position))[:-1]]


def is_needed(row: StoredMeasure) -> bool:
    return bool(query("SELECT 1 FROM orchestrator_stalebucket WHERE measure_id = %s LIMIT 1", row.id))


def mend_some(row: StoredMeasure, measure: Measure, taken: Mapping[str, int]) -> None:
    """`taken` has the last position that the measure holds of each type."""
    stamp = storing.log_stamp()
    sql = """SELECT s.start_us, s.series_id, i.key FROM orchestrator_stalebucket s
        LEFT JOIN orchestrator_measureindex i ON i.id = s.series_id
        WHERE s.measure_id = %s ORDER BY s.start_us LIMIT %s"""
    made: dict[tuple[int, int], Bucket | None] = {}
    read = 0
    for at, stale in groupby(query(sql, row.id, STALE_MAX), key=lambda found: found[0]):
        ids = {id: key for _, id, key in stale}
        tally = Tally(measure, events_in(measure, at, [key for key in ids.values() if key is not None], taken))
        buckets = {key: share.cells[0, at] for share in tally.shares() for key in share.keys}
        made |= {(id, at): buckets.get(key) for id, key in ids.items()}
        read += sum(bucket.count for group in tally.groups.values() for bucket in group.buckets.values())
        if read > EVENTS_MAX:
            break
    commit(row, measure, stamp, made)
    row.commits += 1


def events_in(measure: Measure, at: int, keys: list[str], taken: Mapping[str, int]) -> Iterator[Event]:
    """Those of the bucket that starts then, in log order and without replaced versions. It may give other keys' too."""
    # A bucket may go on in the hour that autumn repeats.
    end_us = next_start_us(measure.bucket, measure.zone, at + 1)
    end_us += HOUR_US if isinstance(measure.bucket, int) and HOUR_US % measure.bucket else 0
    for name, last in taken.items():
        if measure.tagging:
            sql = "SELECT position FROM orchestrator_event WHERE type = %s AND time_us >= %s AND time_us < %s"
            found = query(sql, name, at, end_us)
        else:
            days = list(range(at // DAY_US, end_us // DAY_US + 1))
            sql = """SELECT position FROM orchestrator_key
                WHERE day = ANY(%s) AND digest = ANY(%s) AND time_us >= %s AND time_us < %s"""
            found = query(sql, days, [stored.digest(name, measure.by, key) for key in keys], at, end_us)
        for positions in chunks(sorted({position for (position,) in found if position <= last}), stored.CHUNK):
            for event in standing(positions, last):
                if event.type == name and start_us(measure.bucket, measure.zone, event.time_us) == at:
                    yield event


def standing(positions: list[int], as_of: int) -> list[Event]:
    sql = f"SELECT DISTINCT {stored.REVISED} FROM orchestrator_event e WHERE position = ANY(%s)"
    revised = [document for (document,) in query(sql, positions) if document]
    replaced = {event.position for event in replaced_versions(revised, as_of)}
    return [event for event in stored.at_positions(positions) if event.position not in replaced]


@transactional
def commit(row: StoredMeasure, measure: Measure, stamp: str, made: Mapping[tuple[int, int], Bucket | None]) -> None:
    """`made` is by an index's id and a start. Each coarser bucket is then summed up from the grain below."""
    storing.move_on(row, stamp)
    delete_rows(StaleBucket, ("measure_id", "start_us", "series_id"), [(row.id, at, id) for id, at in made])
    level = made
    for number, grain in enumerate(measure.grains):
        if number:
            cells = {(id, start_us(grain, measure.zone, at)) for id, at in level}
            level = {(id, at): sum_below(measure, number, id, at) for id, at in cells}
        storing.write_buckets([(id, number, at, bucket.as_text()) for (id, at), bucket in level.items() if bucket])
        for id, at in (cell for cell, bucket in level.items() if bucket is None):
            sql = "DELETE FROM orchestrator_measurebucket WHERE series_id = %s AND grain = %s AND start_us = %s"
            execute(sql, id, number, at)
    storing.delete_indexes(list(emptied({id for (id, _), bucket in level.items() if bucket is None})))


def sum_below(measure: Measure, number: int, series: int, at: int) -> Bucket | None:
    stretch = measure.grains[number - 1], at, next_start_us(measure.grains[number], measure.zone, at + 1)
    parts = [Bucket.from_text(text) for _, _, text in rows_in(measure, [series], stretch)]
    return sum(parts, Bucket()) if parts else None


def emptied(series: Iterable[int]) -> Iterator[int]:
    sql = "SELECT 1 FROM orchestrator_measurebucket WHERE series_id = %s LIMIT 1"
    return (id for id in series if not query(sql, id))
