"""Taking in a batch of records. Each is accepted or set aside, and doing it again adds nothing."""

import logging
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from django.db import Error as DatabaseError

from bpmn.errors import Rejection
from orchestrator import clock
from orchestrator.database import query, transactional
from orchestrator.database.transactions import is_fault_of_data
from orchestrator.events import log_events
from orchestrator.events.declared import live_rules
from orchestrator.processes import SendMessage, apply
from orchestrator.processes.models import Trigger
from orchestrator.processes.writes import storable
from orchestrator.rules.topics import Consumed, MessageTopic
from orchestrator.streams.models import SetAside
from orchestrator.streams.records import Incoming, meanings_of

logger = logging.getLogger(__name__)

Refusal = tuple[Incoming, Exception]


def consumed_topics() -> dict[str, Consumed]:
    return {topic: consumed for rules in live_rules() for topic, consumed in rules.consumed.items()}


def reply_topics() -> set[str]:
    """Those whose records start nothing, and only move on what is under way."""
    starting = set(Trigger.objects.filter(kind="message").values_list("name", flat=True))
    return {
        topic
        for topic, consumed in consumed_topics().items()
        if isinstance(consumed, MessageTopic) and starting.isdisjoint(consumed.messages.values())
    }


def receive(records: Sequence[Incoming]) -> None:
    """When it returns, all of them are committed. It raises only if the database cannot be used."""
    try:
        accept_or_set_aside(records)
    except Exception as error:
        if isinstance(error, DatabaseError) and not is_fault_of_data(error):
            raise
        # One of them has met a bug, and must not stop its partition for ever. Halving finds it.
        if len(records) == 1:
            logger.exception("a record of %s crashed", records[0].topic)
            set_aside([(records[0], error)])
        else:
            receive(records[: len(records) // 2])
            receive(records[len(records) // 2 :])


@transactional
def accept_or_set_aside(records: Sequence[Incoming]) -> None:
    sql = "SELECT fingerprint FROM orchestrator_setaside WHERE fingerprint = ANY(%s)"
    known = {fingerprint for (fingerprint,) in query(sql, [record.fingerprint for record in records])}
    set_aside(accept([record for record in records if record.fingerprint not in known]))


def accept(records: Sequence[Incoming]) -> list[Refusal]:
    """In their order. Returns those that were refused."""
    topics = consumed_topics()
    refusals: list[Refusal] = []
    meant: list[tuple[Incoming, Any]] = []
    for record in records:
        try:
            meant += [(record, meaning) for meaning in meanings_of(record, topics.get(record.topic))]
        except Rejection as rejection:
            refusals.append((record, rejection))
    for are_messages, group in groupby(meant, lambda pair: isinstance(pair[1], SendMessage)):
        alike, meanings = zip(*group, strict=True)
        results = apply(meanings) if are_messages else log_events(meanings)
        refusals += [(one, why) for one, why in zip(alike, results, strict=True) if isinstance(why, Exception)]
    return refusals


def set_aside(refusals: list[Refusal]) -> None:
    now = clock.now()
    rows = [
        SetAside(
            **{name: getattr(record, name) for name in Incoming.__struct_fields__},
            reason=reason_for(error),
            set_aside_at=now,
        )
        for record, error in refusals
    ]
    SetAside.objects.bulk_create(rows, ignore_conflicts=True)


def reason_for(error: Exception) -> str:
    return storable(str(error) if isinstance(error, Rejection) else f"{type(error).__name__}: {error}")
