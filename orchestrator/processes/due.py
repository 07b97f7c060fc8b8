"""What happens because time has passed. Any number of schedulers may do it at once."""

import logging
from datetime import datetime, timedelta

from bpmn import engine
from orchestrator import clock
from orchestrator.catalog import process_of
from orchestrator.database import look_up, transactional
from orchestrator.processes import holding, leases
from orchestrator.processes.applying import apply
from orchestrator.processes.commands import FireTimer, ParkTimer, StartProcess, restored
from orchestrator.processes.models import Broadcast, ExpiredMessage, Trigger
from orchestrator.processes.task_escalation import escalate_overdue

logger = logging.getLogger(__name__)

BATCH = 500
DUE_BY = f"""{leases.TOPICS}
    SELECT 1 FROM topics WHERE (
        SELECT min(available_at) FROM orchestrator_job WHERE topic = topics.topic AND available_at > %s) <= %s
    OR (SELECT min(due) FROM orchestrator_timer) <= %s OR (SELECT min(due) FROM orchestrator_trigger) <= %s
    OR (SELECT min(expires_at) FROM orchestrator_heldmessage) <= %s
    OR (SELECT min(due) FROM orchestrator_task
        WHERE state = 'active' AND escalate_to IS NOT NULL AND NOT suspended) <= %s
"""


def do_what_is_due() -> bool:
    """One batch of each kind; says whether there was any. Where there is none, it only reads."""
    now = clock.now()
    timers = ids_of("SELECT id FROM orchestrator_timer WHERE due <= %s ORDER BY due, id", now)
    starts = ids_of("SELECT id FROM orchestrator_trigger WHERE due <= %s", now)
    expired = ids_of("SELECT id FROM orchestrator_heldmessage WHERE expires_at <= %s", now)
    forgotten = ids_of("SELECT id FROM orchestrator_expiredmessage WHERE expired_at <= %s", now - holding.KEPT)
    broadcasts = ids_of("SELECT id FROM orchestrator_broadcast ORDER BY id")
    fire(timers)
    escalated = escalate_overdue()
    for trigger in starts:
        start_on_time(trigger)
    if expired:
        holding.expire(expired)
    if forgotten:
        ExpiredMessage.objects.filter(id__in=forgotten).delete()
    if broadcasts:
        go_on_with(broadcasts[0])
    return bool(timers or escalated or starts or expired or forgotten or broadcasts)


def is_due_by(time: datetime) -> bool:
    """Whether anything above will be, or a job's lease or back-off ends. One that has just ended counts too."""
    return bool(look_up(DUE_BY, clock.now() - timedelta(seconds=1), *[time] * 5))


def ids_of(sql: str, *parameters: object) -> list[int]:
    return [id for (id,) in look_up(f"{sql} LIMIT {BATCH}", *parameters)]


def fire(timers: list[int]) -> None:
    """One that fails is parked: left due, it would be tried without end, ahead of all others."""
    results = zip(timers, apply([FireTimer(timer, only_if_due=True) for timer in timers]), strict=True)
    if failed := [ParkTimer(timer, str(result)) for timer, result in results if isinstance(result, Exception)]:
        apply(failed)


@transactional
def start_on_time(id: int) -> None:
    now = clock.now()
    trigger = Trigger.objects.select_for_update().filter(id=id, due__lte=now).first()
    if trigger and trigger.due:
        [result] = apply([StartProcess(trigger.version_id, element=trigger.element)])
        if isinstance(result, Exception):
            logger.error("the timer %s could not start %s: %s", trigger.element, trigger.version.key, result)
        [start] = [start for start in process_of(trigger.version).starts if start.element == trigger.element]
        trigger.fired += 1
        trigger.due = engine.next_start(start, trigger.due, trigger.fired, now)
        trigger.save()


@transactional
def go_on_with(id: int) -> None:
    if broadcast := Broadcast.objects.select_for_update().filter(id=id).first():
        apply([restored(broadcast.signal)])
        broadcast.delete()
