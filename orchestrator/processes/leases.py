"""Handing jobs to workers. A claim is a lease: when it runs out, another worker may take the job."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from django.db import transaction
from msgspec import Struct

from bpmn import engine
from bpmn.errors import Conflict, NotFound
from bpmn.feel import Variables
from orchestrator import clock
from orchestrator.database import execute, query, transactional
from orchestrator.limits import MB
from orchestrator.processes import models, pulse, waking
from orchestrator.processes.applying import apply
from orchestrator.processes.commands import FailJob


class Job(Struct, frozen=True):
    """One piece of work, as its handler sees it."""

    id: int
    attempt: int
    instance: int
    element: str
    last_error: str | None
    business_key: str
    version: int
    revision: int
    topic: str
    created_at: datetime
    variables: Variables

    @property
    def key(self) -> str:
        """The same on every attempt: pass it to the other system, so that it can ignore a repeat."""
        # An id alone would come again after a restore, and in every other installation.
        return f"job-{self.id}-{self.created_at:%Y%m%d%H%M%S%f}"


LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

# A claim takes fewer jobs than were asked for, rather than more memory.
SNAPSHOTS_BYTES_MAX = 32 * MB
SMALL_SNAPSHOT_BYTES = 32_000
# A job whose workers keep dying may be what kills them, or may only share a batch with it. Alone, it shows which.
UNREPORTED_BEFORE_ALONE = 2
UNREPORTED_MAX = 5


class Offer(NamedTuple):
    id: int
    attempt: int
    instance: int
    element: str
    last_error: str | None
    business_key: str
    version: int
    created_at: datetime
    root: int
    token: int
    unreported: int


OFFERS = """
    SELECT job.id, job.attempt + 1, job.instance_id, job.element, job.error, own.business_key, own.version_id,
           job.created_at, job.root_id, job.token, job.unreported
    FROM (
        SELECT * FROM orchestrator_job WHERE topic = %s AND available_at <= %s {among}
        AND NOT EXISTS (SELECT 1 FROM orchestrator_topic WHERE name = %s AND paused)
        ORDER BY available_at, id LIMIT %s FOR UPDATE SKIP LOCKED
    ) job
    JOIN orchestrator_instance own ON own.id = job.instance_id
    ORDER BY job.available_at, job.id
"""

ROOTS = """
    SELECT id, revision, CASE WHEN octet_length(snapshot) <= %s THEN snapshot END
    FROM orchestrator_instance WHERE id = ANY(%s)
"""

# Hops from one topic to the next in the index, so a backlog costs nothing.
TOPICS = """
    WITH RECURSIVE topics (topic) AS (
        SELECT min(topic) FROM orchestrator_job
        UNION ALL
        SELECT (SELECT min(topic) FROM orchestrator_job WHERE topic > topics.topic) FROM topics WHERE topic IS NOT NULL
    )
"""
TOPICS_WITH_WORK = f"""{TOPICS}
    SELECT topic FROM topics WHERE (SELECT min(available_at) FROM orchestrator_job WHERE topic = topics.topic) <= %s
    AND topic NOT IN (SELECT name FROM orchestrator_topic WHERE paused)
"""


def claim(topic: str, worker: str, count: int, lease: timedelta, among: list[int] | None = None) -> list[Job]:
    """Up to `count` of the oldest jobs of a topic; or all that are ready `among` some ids."""
    pulse.note_poll([topic], worker)
    return [
        Job(*offer[:7], revision, topic, offer.created_at.replace(tzinfo=UTC), engine.variables(snapshot, offer.token))
        for offer, revision, snapshot in _lease(topic, worker, count, lease, among)
    ]


@transactional
def _lease(
    topic: str, worker: str, count: int, lease: timedelta, among: list[int] | None
) -> list[tuple[Offer, int, str]]:
    now = clock.now()
    if among is None:
        offers = _until_suspect([Offer(*row) for row in query(OFFERS.format(among=""), topic, now, topic, count)])
    else:
        offers = [
            Offer(*row) for row in query(OFFERS.format(among="AND id = ANY(%s)"), topic, now, among, topic, count)
        ]
    if not offers:
        return []
    room_bytes = SNAPSHOTS_BYTES_MAX if among is None else math.inf
    roots = hand_out([(offer.id, offer.root, now + lease) for offer in offers], worker, room_bytes, is_ours=True)
    if among is None and offers[0].unreported >= UNREPORTED_MAX:
        cause = f"{UNREPORTED_MAX} workers in a row took this job and never reported; it may be what stops them"
        apply([FailJob(offers[0].id, worker, error=cause, attempts_left=0)])
        return []
    return [(offer, *root) for offer, root in zip(offers, roots, strict=False)]


def hand_out(
    jobs: list[tuple[int, int, datetime]], worker: str, room_bytes: float, is_ours: bool
) -> list[tuple[int, str]]:
    """Lease as many locked jobs as there is room for, each given as its id, its root and the end of its lease.

    Returns the revision and snapshot of each one's root. Only our own workers are suspected when they do not report.
    """
    roots = list(_roots_within([root for _, root, _ in jobs], room_bytes))
    by_end = defaultdict(list)
    for id, _, until in jobs[: len(roots)]:
        by_end[until].append(id)
    for until, ids in by_end.items():
        sql = """UPDATE orchestrator_job SET attempt = attempt + 1, unreported = unreported + %s, worker = %s,
                 claimed_at = %s, available_at = %s WHERE id = ANY(%s)"""
        execute(sql, int(is_ours), worker, clock.now(), until, ids)
    return roots


def _until_suspect(offers: list[Offer]) -> list[Offer]:
    return list(takewhile(lambda offer: offer.unreported < UNREPORTED_BEFORE_ALONE, offers)) or offers[:1]


def _roots_within(ids: list[int], room_bytes: float) -> Iterator[tuple[int, str]]:
    """The revision and snapshot of each. A large snapshot is read once, and only while there is room."""
    roots = {id: rest for id, *rest in query(ROOTS, SMALL_SNAPSHOT_BYTES, list(set(ids)))}
    large: dict[int, str] = {}
    for root in ids:
        revision, small = roots[root]
        if small is None and root not in large:
            if room_bytes <= 0:
                return
            [(large[root],)] = query("SELECT snapshot FROM orchestrator_instance WHERE id = %s", root)
            room_bytes -= len(large[root])
        yield revision, small or large[root]


@transactional
def take_over(topic: str, worker: str, last: int) -> list[Job]:
    """A topic's jobs up to an id, in that order, whoever holds them. End them before the transaction ends."""
    sql = "SELECT id FROM orchestrator_job WHERE topic = %s AND available_at IS NOT NULL AND id <= %s"
    ids = [id for (id,) in query(f"{sql} ORDER BY id FOR UPDATE", topic, last)]
    execute("UPDATE orchestrator_job SET available_at = %s WHERE id = ANY(%s)", LONG_AGO, ids)
    return claim(topic, worker, len(ids), timedelta(), ids)


@transactional
def renew(jobs: list[int], worker: str, lease: timedelta) -> int:
    """Keep those of the jobs that this worker still holds; returns how many."""
    held, until = models.Job.objects.filter(id__in=jobs, worker=worker), clock.now() + lease
    running = held.exclude(available_at=None).update(available_at=until)
    return running + held.exclude(on_resume=None).update(on_resume=until)


@transactional
def take(id: int, worker: str, lease: timedelta) -> None:
    """Claim one job by its id, unless another worker holds it."""
    job, now = _locked(id), clock.now()
    if job.suspended:
        raise Conflict(f"the job {id} is suspended, with its instance")
    if job.worker not in (None, worker) and job.available_at and job.available_at > now:
        raise Conflict(f"the job {id} is held by {job.worker!r}")
    job.worker, job.attempt, job.available_at = worker, job.attempt + 1, job.available_at and now + lease
    job.claimed_at = now
    job.save(update_fields=["worker", "attempt", "available_at", "claimed_at"])


@transactional
def extend(id: int, worker: str, lease: timedelta) -> None:
    """Unlike `renew`, it refuses a lease that has run out."""
    job, now = _locked(id), clock.now()
    if job.worker != worker:
        raise Conflict(f"the job {id} is not held by {worker!r}; it was last claimed by {job.worker!r}")
    if (job.available_at or job.on_resume or now) <= now:
        raise Conflict(f"the lease on the job {id} has run out; claim it again")
    renew([id], worker, lease)


@transactional
def release(id: int) -> None:
    """Offer a job again at once, whoever holds it."""
    job = _locked(id)
    job.worker, job.available_at = None, job.available_at and min(job.available_at, clock.now())
    job.save(update_fields=["worker", "available_at"])
    transaction.on_commit(lambda: waking.wake({job.topic}), robust=True)


def _locked(id: int) -> models.Job:
    job = models.Job.objects.select_for_update().filter(id=id).first()
    if job is None:
        raise NotFound(f"the job {id} does not exist, or has ended")
    return job


def topics_with_work() -> set[str]:
    """Only reads, so it can be asked often."""
    return {topic for (topic,) in query(TOPICS_WITH_WORK, clock.now())}
