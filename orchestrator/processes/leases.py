"""Handing jobs to workers. A claim is a lease: when it runs out, another worker may take the job."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any, NamedTuple

from django.db import transaction
from msgspec import Struct

from bpmn import engine
from bpmn.errors import Conflict, NotFound
from bpmn.feel import Variables
from orchestrator import clock
from orchestrator.database import change, execute, look_up, query, transactional
from orchestrator.limits import MB
from orchestrator.processes import models, pulse, waking
from orchestrator.processes.applying import apply
from orchestrator.processes.commands import FailJob
from orchestrator.processes.owners import Owner, owners_within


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
# A job whose workers keep dying may be what kills them, or may only share a batch with it. Alone, it shows which.
UNREPORTED_BEFORE_ALONE = 2
UNREPORTED_MAX = 5


class Offer(NamedTuple):
    """A job's own row, once it is locked."""

    id: int
    attempt: int
    instance_id: int
    element: str
    error: str | None
    created_at: datetime
    root_id: int
    token: int
    unreported: int


OFFERS = f"""
    SELECT {", ".join(Offer._fields)} FROM orchestrator_job WHERE topic = %s AND available_at <= %s {{among}}
    AND NOT EXISTS (SELECT 1 FROM orchestrator_topic WHERE name = %s AND paused)
    ORDER BY available_at, id LIMIT %s FOR UPDATE SKIP LOCKED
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
        Job(
            id=offer.id,
            attempt=offer.attempt + 1,
            instance=offer.instance_id,
            element=offer.element,
            last_error=offer.error,
            business_key=owner.business_key,
            version=owner.version,
            revision=owner.revision,
            topic=topic,
            created_at=offer.created_at.replace(tzinfo=UTC),
            variables=engine.variables(owner.snapshot, offer.token),
        )
        for offer, owner in _lease(topic, worker, count, lease, among)
    ]


@transactional
def _lease(topic: str, worker: str, count: int, lease: timedelta, among: list[int] | None) -> list[tuple[Offer, Owner]]:
    now = clock.now()
    if among is None:
        offers = _until_suspect([Offer(*row) for row in look_up(OFFERS.format(among=""), topic, now, topic, count)])
    else:
        offers = [
            Offer(*row) for row in query(OFFERS.format(among="AND id = ANY(%s)"), topic, now, among, topic, count)
        ]
    if not offers:
        return []
    room_bytes = SNAPSHOTS_BYTES_MAX if among is None else math.inf
    owners = hand_out(offers, [now + lease] * len(offers), worker, room_bytes, is_ours=True)
    if among is None and offers[0].unreported >= UNREPORTED_MAX:
        cause = f"{UNREPORTED_MAX} workers in a row took this job and never reported; it may be what stops them"
        apply([FailJob(offers[0].id, worker, error=cause, attempts_left=0)])
        return []
    return list(zip(offers, owners, strict=False))


def hand_out(jobs: Sequence[Any], ends: list[datetime], worker: str, room_bytes: float, is_ours: bool) -> list[Owner]:
    """Lease as many of these locked rows as there is room for, each until its own end, and return their owners.

    Only our own workers are suspected when they do not report.
    """
    owners = list(owners_within([(job.instance_id, job.root_id) for job in jobs], room_bytes))
    by_end = defaultdict(list)
    for job, until in zip(jobs[: len(owners)], ends, strict=False):
        by_end[until].append(job.id)
    for until, ids in by_end.items():
        sql = """UPDATE orchestrator_job SET attempt = attempt + 1, unreported = unreported + %s, worker = %s,
                 claimed_at = %s, available_at = %s WHERE id = ANY(%s)"""
        change(sql, int(is_ours), worker, clock.now(), until, ids)
    return owners


def _until_suspect(offers: list[Offer]) -> list[Offer]:
    return list(takewhile(lambda offer: offer.unreported < UNREPORTED_BEFORE_ALONE, offers)) or offers[:1]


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
    return {topic for (topic,) in look_up(TOPICS_WITH_WORK, clock.now())}
