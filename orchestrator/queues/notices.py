"""Telling those who ask for it that work was given to them, or is nearly due.

Notices are found in the tasks as they stand, so a command pays nothing for them and none is lost in a crash.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from bpmn.errors import Rejection
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.people.models import User
from orchestrator.processes.models import State, Task
from orchestrator.queues.models import MailWish, Notice
from orchestrator.queues.selection import awake

NEARLY_DUE = timedelta(hours=1)
LEASE = timedelta(minutes=2)
ATTEMPTS_MAX = 10
BATCH = 500


@dataclass(frozen=True)
class Letter:
    """All that one person has to be told now."""

    address: str
    notices: list[Notice]


def address_of(user: User) -> str:
    return MailWish.objects.filter(user=user).values_list("address", flat=True).first() or ""


@transactional
def wish_mail(user: User, address: str) -> None:
    """An empty address ends it."""
    if not address:
        MailWish.objects.filter(user=user).delete()
        return
    try:
        validate_email(address)
    except ValidationError:
        raise Rejection(f"{address[:100]!r} is not a mail address") from None
    first = {"address": address, "since": clock.now()}
    MailWish.objects.update_or_create(user=user, defaults={"address": address}, create_defaults=first)


def wishes() -> QuerySet[MailWish]:
    return MailWish.objects.filter(user__is_active=True)


def find_notices() -> None:
    """Only reads, where there is nothing new."""
    now = clock.now()
    held = Task.objects.filter(state=State.ACTIVE, suspended=False, assignee__in=wishes().values("user__username"))
    since = wishes().filter(user__username=OuterRef("assignee")).values("since")
    by_another = Q(assigned_by=None) | ~Q(assigned_by=F("assignee"))
    given = held.alias(at=Coalesce("moved_at", "created_at")).filter(by_another, awake(now), at__gte=since)
    for kind, tasks in ((Notice.Kind.ASSIGNED, given), (Notice.Kind.DUE, held.filter(due__lte=now + NEARLY_DUE))):
        told = Notice.objects.filter(task=OuterRef("id"), user=OuterRef("assignee"), kind=kind)
        found = tasks.exclude(Exists(told)).values_list("id", "assignee")[:BATCH]
        if notices := [Notice(task_id=id, user=user or "", kind=kind, available_at=now) for id, user in found]:
            transactional(Notice.objects.bulk_create)(notices, ignore_conflicts=True)


def take_letter() -> Letter | None:
    """Unless it is reported as sent, it comes back after a pause that doubles."""
    now = clock.now()
    while first := Notice.objects.filter(available_at__lte=now).order_by("available_at", "id").first():
        if letter := lease(first.user, now):
            return letter
    return None


@transactional
def lease(user: str, now: datetime) -> Letter | None:
    waiting = Notice.objects.filter(user=user, available_at__lte=now).select_related("task").order_by("id")
    notices = list(waiting.select_for_update(of=("self",))[:BATCH])
    wish = wishes().filter(user__username=user).first()
    for notice in notices:
        is_true = wish and notice.task.state == State.ACTIVE and notice.task.assignee == user
        notice.available_at = now + LEASE * 2**notice.attempts if is_true and notice.attempts < ATTEMPTS_MAX else None
        notice.attempts += 1
    Notice.objects.bulk_update(notices, ["available_at", "attempts"])
    to_send = [notice for notice in notices if notice.available_at]
    return Letter(wish.address, to_send) if wish and to_send else None


@transactional
def mark_sent(letter: Letter) -> None:
    Notice.objects.filter(id__in=[notice.id for notice in letter.notices]).update(available_at=None)
