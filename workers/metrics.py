"""What this process has done since it started."""

import collections
from collections.abc import Sequence

from prometheus_client import Counter, Histogram, disable_created_metrics

from orchestrator.database import transactions
from orchestrator.processes import Command, CompleteJob, FailJob, ThrowJobError

SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
OUTCOMES: dict[type[Command], str] = {CompleteJob: "completed", ThrowJobError: "bpmn_error", FailJob: "failed"}

JOBS = Counter("casewright_jobs_handled", "Jobs that this process ran a handler for.", ["topic", "outcome"])
BATCH_SECONDS = Histogram("casewright_batch_seconds", "Time in the handler, for one batch.", ["topic"], buckets=SECONDS)
COMMITS = Counter("casewright_commits", "Transactions that this process committed.")

disable_created_metrics()  # type: ignore[no-untyped-call]
transactions.commit_listeners.append(COMMITS.inc)


def count_jobs(topic: str, reports: Sequence[Command], answers: Sequence[object]) -> None:
    outcomes = collections.Counter(
        "refused" if isinstance(answer, Exception) else OUTCOMES[type(report)]
        for report, answer in zip(reports, answers, strict=True)
    )
    for outcome, count in outcomes.items():
        JOBS.labels(topic, outcome).inc(count)
