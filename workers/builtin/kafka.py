"""`casewright.kafka`: publish a record. It goes into the outbox in the transaction that completes its job."""

from typing import Any

from django.conf import settings
from msgspec import Struct

from bpmn.errors import Rejection
from bpmn.feel import to_json, to_text
from orchestrator import outbox
from orchestrator.database import transactional
from orchestrator.processes import CompleteJob, FailJob, apply, leases
from orchestrator.processes.keys import check_keys
from orchestrator.processes.leases import Job
from orchestrator.rules.topics import TOPIC, TOPIC_RULE
from workers import metrics
from workers.builtin.inputs import input_of
from workers.handlers import ENDED

WORKER = "outbox"


class Record(Struct, forbid_unknown_fields=True):
    topic: str
    value: Any
    key: Any = None


def publish(jobs: list[Job]) -> list[object]:
    topic = jobs[0].topic
    for outcome, count in publish_up_to(topic, max(job.id for job in jobs)).items():
        metrics.JOBS.labels(topic, outcome).inc(count)
    return [ENDED] * len(jobs)


@transactional
def publish_up_to(topic: str, last: int) -> dict[str, int]:
    """Earlier jobs go first, whoever holds them: a slow or dead worker's records must not be overtaken."""
    records: dict[int, tuple[str, str | None, str]] = {}
    refusals: dict[int, object] = {}
    for job in leases.take_over(topic, WORKER, last):
        try:
            records[job.id] = record_of(job)
        except Rejection as rejection:
            refusals[job.id] = rejection
    results = zip(records, apply([CompleteJob(id, WORKER) for id in records]), strict=True)
    refusals |= {id: result for id, result in results if isinstance(result, Exception)}
    outbox.append(record for id, record in records.items() if id not in refusals)
    apply([FailJob(id, WORKER, error=str(error), attempts_left=0) for id, error in refusals.items()])
    return {"completed": len(records.keys() - refusals.keys()), "failed": len(refusals)}


def record_of(job: Job) -> tuple[str, str | None, str]:
    record = input_of(job, "kafka", Record)
    if not TOPIC.fullmatch(record.topic):
        raise Rejection(f"{TOPIC_RULE}; found {record.topic[:300]!r}")
    key, value = None if record.key is None else to_text(record.key), to_json(record.value)
    check_keys(key=key)
    settings.LIMITS.check("event_bytes", len(value.encode()), "the record's size in bytes")
    return record.topic, key, value
