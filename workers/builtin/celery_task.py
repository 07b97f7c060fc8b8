"""`casewright.celery`: call a Celery task that the user already has."""

import json
from functools import cache
from typing import Annotated, Any

from django.conf import settings
from msgspec import Meta, Struct

from bpmn.errors import Rejection
from bpmn.feel import Variables, to_json
from orchestrator.processes.leases import Job
from workers.builtin.inputs import input_of


class Call(Struct, forbid_unknown_fields=True):
    task: str
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    queue: str | None = None
    timeout_s: Annotated[float, Meta(gt=0)] = 300


def call_task(job: Job) -> Variables | None:
    call = input_of(job, "call", Call)
    if call.task not in settings.CELERY_TASKS:
        raise Rejection(f"{call.task} is not among the tasks that CASEWRIGHT_CELERY_TASKS allows")
    if not settings.CELERY_BROKER:
        raise Rejection("calling a Celery task needs CASEWRIGHT_CELERY_BROKER or REDIS_URL")
    app = their_app(settings.CELERY_BROKER, settings.CELERY_RESULTS)
    args, kwargs = json.loads(to_json([call.args, call.kwargs]))
    result = app.send_task(call.task, args, kwargs, task_id=job.key, queue=call.queue)
    if not settings.CELERY_RESULTS:
        return None
    try:
        return {"result": result.get(timeout=call.timeout_s, disable_sync_subtasks=False)}
    finally:
        # The next attempt has the same id, and must not find this one's failure.
        result.forget()


@cache
def their_app(broker: str, results: str) -> Any:
    from celery import Celery

    return Celery(broker=broker, backend=results or None, fixups=[], set_as_current=False)
