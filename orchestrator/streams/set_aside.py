"""The records that were refused, and what an admin does with them."""

from django.db.models import QuerySet

from bpmn.errors import Conflict, NotFound, Rejection
from orchestrator import clock, outbox
from orchestrator.database import transactional
from orchestrator.outbox.models import Outgoing
from orchestrator.people.actors import Actor, Role
from orchestrator.streams.models import SetAside
from orchestrator.streams.receiving import accept, reason_for
from orchestrator.streams.records import Incoming
from orchestrator.tables.records import chunks

RESENDS_PER_TRANSACTION = 100


def waiting() -> QuerySet[SetAside]:
    return SetAside.objects.filter(outcome=None)


def listed(before: int | None) -> QuerySet[SetAside]:
    """The newest first, without their values."""
    older = waiting().filter(id__lt=before) if before else waiting()
    return older.defer("key", "value").order_by("-id")


def find(id: int) -> SetAside:
    if found := SetAside.objects.filter(id=id).first():
        return found
    raise NotFound(f"there is no set-aside record {id}")


@transactional
def keep_unsent(topic: str, refusals: list[tuple[outbox.Record, str]]) -> None:
    """For records that the broker will never take as they are."""
    for record, reason in refusals:
        SetAside.objects.get_or_create(
            fingerprint=f"outgoing-{record.id}",
            defaults={
                "topic": topic,
                "key": None if record.key is None else record.key.encode(),
                "value": record.value.encode(),
                "time": record.created_at,
                "record_id": record.record_id,
                "reason": reason,
                "set_aside_at": clock.now(),
            },
        )


def resend(id: int, by: Actor, corrected: str | None = None) -> None:
    """Raises if it is refused again. It then stays as it was, with the new reason unless it was corrected."""
    if refusals := resend_some([id], by, corrected)[1]:
        raise Rejection(refusals[0])


def resend_all(newest: int, by: Actor, at_most: int) -> tuple[int, list[str]]:
    """The oldest first. Returns how many were accepted, and why the others were not."""
    ids = list(waiting().filter(id__lte=newest).order_by("id").values_list("id", flat=True)[:at_most])
    accepted, refusals = 0, []
    for some in chunks(ids, RESENDS_PER_TRANSACTION):
        count, reasons = resend_some(some, by)
        accepted += count
        refusals += reasons
    return accepted, refusals


@transactional
def resend_some(ids: list[int], by: Actor, corrected: str | None = None) -> tuple[int, list[str]]:
    rows = locked(ids, by)
    if corrected is not None:
        rows[0].value = corrected.encode()
    Outgoing.objects.bulk_create(as_outgoing(row) for row in rows if row.is_outgoing)
    refusals = accept([as_incoming(row) for row in rows if not row.is_outgoing])
    reasons = {record.fingerprint: reason_for(error) for record, error in refusals}
    for row in rows:
        if row.fingerprint not in reasons:
            settle(row, SetAside.Outcome.RESENT, by)
        elif corrected is None:
            SetAside.objects.filter(id=row.id).update(reason=reasons[row.fingerprint])
    return len(rows) - len(reasons), list(reasons.values())


@transactional
def discard(id: int, by: Actor) -> None:
    settle(locked([id], by)[0], SetAside.Outcome.DISCARDED, by)


def locked(ids: list[int], by: Actor) -> list[SetAside]:
    by.require(Role.ADMIN)
    if rows := list(waiting().select_for_update().filter(id__in=ids).order_by("id")):
        return rows
    settled = find(ids[0])
    raise Conflict(f"{settled.settled_by} has already {settled.outcome} this record")


def settle(row: SetAside, outcome: SetAside.Outcome, by: Actor) -> None:
    row.outcome, row.settled_at, row.settled_by = outcome, clock.now(), by.name
    row.save()


def as_incoming(row: SetAside) -> Incoming:
    return Incoming(*(getattr(row, name) for name in Incoming.__struct_fields__))


def as_outgoing(row: SetAside) -> Outgoing:
    return Outgoing(
        topic=row.topic, key=row.key_text, value=row.text, record_id=row.record_id or "", created_at=row.time
    )
