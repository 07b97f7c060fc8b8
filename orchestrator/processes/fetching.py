"""Claims by outside workers, who may ask for several topics at once, and for only some of a topic's jobs."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db.models import Q, QuerySet

from bpmn.feel import Variables
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.processes import pulse
from orchestrator.processes.instances import has_values
from orchestrator.processes.leases import SNAPSHOTS_BYTES_MAX, hand_out, topics_with_work
from orchestrator.processes.models import Job

JOBS_MAX = 1000


@dataclass(frozen=True)
class Wish:
    topic: str
    lease: timedelta
    where: Q = field(default_factory=Q)
    values: Variables = field(default_factory=dict)
    """That the job's process must have."""


@dataclass(frozen=True)
class Fetched:
    job: Any
    """A row of the queryset that was given."""
    wish: int
    """The position of the wish that it answers."""
    snapshot: str


def fetch(jobs: QuerySet[Job], worker: str, wishes: Sequence[Wish], count: int, order: str) -> list[Fetched]:
    """Claim the first of `jobs` by `order`, a column with or without a minus. Where there is none, it takes no lock."""
    pulse.note_poll([wish.topic for wish in wishes], worker)
    count, ready = min(count, JOBS_MAX), topics_with_work()
    wanted = {place: matching(wish, count, order) for place, wish in enumerate(wishes) if wish.topic in ready}
    return _claim(jobs, worker, wishes, wanted, count, order) if wanted and count else []


def can_fetch(wish: Wish) -> bool:
    return Job.objects.filter(matching(wish, 1, "available_at"), available_at__lte=clock.now()).exists()


def matching(wish: Wish, count: int, order: str) -> Q:
    """Variables are compared before the transaction, as that may mean reading a whole backlog."""
    wanted = Q(topic=wish.topic) & wish.where
    if not wish.values:
        return wanted
    ready = Job.objects.filter(wanted, available_at__lte=clock.now()).order_by(order, "id")
    rows: Any = ready.values_list("id", "root__snapshot", "instance__call").iterator(100)
    with closing(rows):
        ids = (id for id, snapshot, call in rows if has_values(snapshot, call, wish.values))
        return Q(id__in=list(islice(ids, count)))


@transactional
def _claim(
    jobs: QuerySet[Job], worker: str, wishes: Sequence[Wish], wanted: dict[int, Q], count: int, order: str
) -> list[Fetched]:
    now = clock.now()
    ready = jobs.filter(available_at__lte=now).order_by(order, "id")
    ready = ready.select_for_update(skip_locked=True, of=["self"])
    # By id, as two wishes may match one job.
    found = {job.id: (job, place) for place, where in wanted.items() for job in ready.filter(where)[:count]}
    first = sorted(found.values(), key=lambda pair: getattr(pair[0], order.lstrip("-")), reverse=order[0] == "-")
    offers = [(job.id, job.root_id, now + wishes[place].lease) for job, place in first[:count]]
    roots = hand_out(offers, worker, SNAPSHOTS_BYTES_MAX, is_ours=False)
    taken = [Fetched(job, place, snapshot) for (job, place), (_, snapshot) in zip(first, roots, strict=False)]
    for each in taken:
        each.job.worker, each.job.available_at = worker, now + wishes[each.wish].lease
    return taken
