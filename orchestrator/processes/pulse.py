"""What workers do on each topic. A process counts in memory and writes every few seconds, so a job pays nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Lock

from orchestrator import clock
from orchestrator.database import database_name, transactional
from orchestrator.processes.models import Topic, TopicSample

EVERY = timedelta(seconds=10)
KEPT = timedelta(minutes=15)
BUCKETS_PER_DOUBLING = 4


@dataclass
class Tally:
    done: int = 0
    failed: int = 0
    durations: Counter[int] = field(default_factory=Counter)


Key = tuple[str, str]
"""A database and a topic."""

_lock = Lock()
_tallies: dict[Key, Tally] = defaultdict(Tally)
_tally_written: dict[Key, datetime] = {}
_poll_written: dict[Key, datetime] = {}


def note_poll(topics: Collection[str], worker: str) -> None:
    now, database = clock.now(), database_name()
    if due := sorted({topic for topic in topics if _is_turn(_poll_written, (database, topic), now)}):
        rows = [Topic(name=topic, polled_at=now, polled_by=worker) for topic in due]
        transactional(Topic.objects.bulk_create)(
            rows, update_conflicts=True, unique_fields=["name"], update_fields=["polled_at", "polled_by"]
        )


def note_reports(reports: list[tuple[str, bool, float]]) -> None:
    """The topic of each, whether it failed, and the seconds since its claim."""
    now, database = clock.now(), database_name()
    with _lock:
        for topic, failed, seconds in reports:
            tally = _tallies[database, topic]
            tally.done, tally.failed = tally.done + (not failed), tally.failed + failed
            tally.durations[math.ceil(math.log2(max(seconds * 1000, 1)) * BUCKETS_PER_DOUBLING)] += 1
    # Failures are written at once: they may be the last that is heard of a worker.
    failing = {topic for topic, failed, _ in reports if failed}
    topics = {topic for topic, _, _ in reports}
    write_tallies(failing | {topic for topic in topics if _is_turn(_tally_written, (database, topic), now)})


def write_tallies(topics: Collection[str] | None = None) -> None:
    """By default, all that this process has counted."""
    database = database_name()
    with _lock:
        keys = [key for key in _tallies if key[0] == database and (topics is None or key[1] in topics)]
        taken = {key[1]: _tallies.pop(key) for key in keys}
    if taken:
        _store(taken)


@transactional
def _store(tallies: dict[str, Tally]) -> None:
    now = clock.now()
    TopicSample.objects.filter(at__lt=now - KEPT).delete()
    TopicSample.objects.bulk_create(
        TopicSample(topic=topic, at=now, done=tally.done, failed=tally.failed, durations=list(tally.durations.items()))
        for topic, tally in tallies.items()
    )


def recent_tallies() -> dict[str, Tally]:
    """Of all processes, by topic."""
    write_tallies()
    found: dict[str, Tally] = defaultdict(Tally)
    samples = TopicSample.objects.filter(at__gte=clock.now() - KEPT)
    for topic, done, failed, durations in samples.values_list("topic", "done", "failed", "durations"):
        tally = found[topic]
        tally.done, tally.failed = tally.done + done, tally.failed + failed
        tally.durations.update(dict(durations))
    return found


def percentile_s(tally: Tally, share: float) -> float | None:
    """The top of its bucket, so up to a fifth too high."""
    left = share * tally.durations.total()
    for bucket, count in sorted(tally.durations.items()):
        if (left := left - count) <= 0:
            return float(2 ** (bucket / BUCKETS_PER_DOUBLING) / 1000)
    return None


def _is_turn(written: dict[Key, datetime], key: Key, now: datetime) -> bool:
    if key in written and abs(now - written[key]) < EVERY:
        return False
    written[key] = now
    return True
