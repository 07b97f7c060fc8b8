"""Claims by outside workers, who may ask for several topics at once, and for only some of a topic's jobs."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q

from bpmn.feel import Variables
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.processes import pulse
from orchestrator.processes.instances import has_values
from orchestrator.processes.leases import SNAPSHOTS_BYTES_MAX, hand_out, topics_with_work
from orchestrator.processes.models import Job
from orchestrator.processes.owners import Owner

JOBS_MAX = 1000


@dataclass(frozen=True)
class Wish:
    topic: str
    lease: timedelta
    where: Q = field(default_factory=Q)
    values: Variables = field(default_factory=dict)
    """That the job's process must have."""


COLUMNS = (
    *("id", "root_id", "instance_id", "token", "element", "topic", "created_at", "available_at"),
    *("attempts_left", "error", "error_details", "suspended"),
)


class Fetched(NamedTuple):
    job: Any
    """Its `COLUMNS`, as they were before the claim."""
    owner: Owner
    wish: int
    """The position of the wish that it answers."""
    until: datetime


def fetch(worker: str, wishes: Sequence[Wish], count: int, order: str) -> list[Fetched]:
    """Claim the first jobs by `order`, a column with or without a minus. Where there is none, it takes no lock."""
    pulse.note_poll([wish.topic for wish in wishes], worker)
    count, ready = min(count, JOBS_MAX), topics_with_work()
    wanted = {place: matching(wish, count, order) for place, wish in enumerate(wishes) if wish.topic in ready}
    return _claim(worker, wishes, wanted, count, order) if wanted and count else []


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
def _claim(worker: str, wishes: Sequence[Wish], wanted: dict[int, Q], count: int, order: str) -> list[Fetched]:
    now = clock.now()
    locked = (
        Job.objects.filter(available_at__lte=now).order_by(order, "id").select_for_update(skip_locked=True, of=["self"])
    )
    ready: Any = locked.values_list(*COLUMNS, named=True)
    # By id, as two wishes may match one job.
    found = {job.id: (job, place) for place, where in wanted.items() for job in ready.filter(where)[:count]}
    first = sorted(found.values(), key=lambda pair: getattr(pair[0], order.lstrip("-")), reverse=order[0] == "-")[
        :count
    ]
    ends = [now + wishes[place].lease for _, place in first]
    owners = hand_out([job for job, _ in first], ends, worker, SNAPSHOTS_BYTES_MAX, is_ours=False)
    return [Fetched(job, owner, place, end) for (job, place), owner, end in zip(first, owners, ends, strict=False)]
