"""Claim a batch, run the handler, and report the results with one `apply`. Celery and the embedded threads share it."""

import logging
import os
import secrets
import socket
import time
import traceback
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

from bpmn.errors import Conflict, NotFound, Rejection
from bpmn.feel import from_python
from orchestrator.database import transactional
from orchestrator.processes import Command, CompleteJob, FailJob, ThrowJobError, apply, leases
from orchestrator.processes.leases import Job
from workers import metrics
from workers.handlers import ENDED, BpmnError, Handler
from workers.lease_keeper import LeaseKeeper
from workers.own_variables import with_own_variables

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)
# A handler that takes one job at a time gets as many as it does in about this time.
BATCH_S = 0.2
BATCH_MAX = 500


@transactional
def apply_and_keep(reports: list[Command], keep: Callable[[list[Any]], None]) -> list[Any]:
    answers = apply(reports)
    keep(answers)
    return answers


class Runner:
    def __init__(self, handler: Handler) -> None:
        self.handler = handler
        self.size = handler.batch or 1
        self.worker = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        self.leases = LeaseKeeper(self.worker, LEASE)

    def run_batch(self) -> int:
        """Returns the number of jobs that it took."""
        jobs = leases.claim(self.handler.topic, self.worker, self.size, LEASE)
        if jobs:
            with self.leases.keeping([job.id for job in jobs]):
                started = time.perf_counter()
                results = self.results_for(jobs)
                elapsed_s = max(time.perf_counter() - started, 1e-6)
                metrics.BATCH_SECONDS.labels(self.handler.topic).observe(elapsed_s)
                if any(result is not ENDED for result in results):
                    self.report(jobs, results)
            if not self.handler.batch:
                self.size = max(1, min(2 * len(jobs), int(len(jobs) * BATCH_S / elapsed_s), BATCH_MAX))
        return len(jobs)

    def results_for(self, jobs: list[Job]) -> list[Any]:
        # The built-in handlers only read.
        if not self.handler.topic.startswith("casewright."):
            jobs = [with_own_variables(job) for job in jobs]
        if not self.handler.batch:
            return [self.call(job) for job in jobs]
        # One bad job can fail a whole batch, so those that have failed go alone.
        groups = [
            [job for job in jobs if job.last_error is None],
            *([job] for job in jobs if job.last_error is not None),
        ]
        results: dict[int, Any] = {}
        for group in filter(None, groups):
            results.update(zip((job.id for job in group), self.call_batch(group), strict=True))
        return [results[job.id] for job in jobs]

    def call(self, argument: Job | list[Job]) -> Any:
        try:
            return self.handler.function(argument)
        except Exception as error:
            return error
        except SystemExit as exit:
            # It would end this thread without a word, and the topic's work with it.
            return RuntimeError(f"the handler called exit({exit.code!r})")

    def call_batch(self, jobs: list[Job]) -> list[Any]:
        results = self.call(jobs)
        if isinstance(results, list) and len(results) == len(jobs):
            return results
        if not isinstance(results, Exception):
            results = Rejection(f"the handler of {self.handler.topic} must return a list with a result for each job")
        elif len(jobs) > 1 and isinstance(results, BpmnError | Rejection):
            results = RuntimeError(f"one job of the batch raised: {results}")
        return [results] * len(jobs)

    def report(self, jobs: list[Job], results: list[Any]) -> None:
        reports = [self.command_for(job, result) for job, result in zip(jobs, results, strict=True)]
        keep = self.handler.keep
        answers = apply(reports) if keep is None else apply_and_keep(reports, partial(keep, jobs, results))
        metrics.count_jobs(self.handler.topic, reports, answers)
        # NotFound and Conflict mean that the job has been cancelled, or has gone to another worker.
        apply(
            [
                self.failure(job, Rejection(f"its result was refused: {answer}"))
                for job, answer in zip(jobs, answers, strict=True)
                if isinstance(answer, Exception) and not isinstance(answer, NotFound | Conflict)
            ]
        )

    def command_for(self, job: Job, result: Any) -> Command:
        try:
            if isinstance(result, BpmnError):
                variables = from_python(result.variables)
                return ThrowJobError(
                    job.id, self.worker, job.attempt, code=str(result.code), message=result.message, variables=variables
                )
            if isinstance(result, Exception):
                return self.failure(job, result)
            if not isinstance(result, Mapping | None):
                raise Rejection(f"a handler must return a dict of variables or None, not a {type(result).__name__}")
            return CompleteJob(job.id, self.worker, job.attempt, variables=from_python(dict(result or {})))
        except Rejection as rejection:
            return self.failure(job, rejection)

    def failure(self, job: Job, error: Exception) -> FailJob:
        if isinstance(error, Rejection):
            # Trying again would change nothing.
            return FailJob(job.id, self.worker, job.attempt, error=str(error), attempts_left=0)
        facts = {"instance": job.instance, "element": job.element, "job": job.id, "topic": job.topic}
        logger.warning("a handler raised an exception", exc_info=error, extra=facts)
        details = "".join(traceback.format_exception(error))
        return FailJob(job.id, self.worker, job.attempt, error=f"{type(error).__name__}: {error}", details=details)
