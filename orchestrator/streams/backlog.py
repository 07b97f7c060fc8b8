"""How much accepted work is still to be done, and whether to take in more.

It counts jobs and outgoing records, which drain without further input. An instance that waits for a message is not
counted, or a full backlog would shut out the very replies that empty it. Nor is a job in an incident.
"""

import time
from dataclasses import dataclass

from django.conf import settings

from bpmn.errors import Rejection
from orchestrator.database import database_name, query

RETRY_AFTER_S = 2
# A count is reused for this many times as long as it took, so counting stays cheap at any size and rate of requests.
REUSE_FACTOR = 200
REUSE_S_MAX = 1.0

JOBS = "SELECT topic FROM orchestrator_job WHERE available_at IS NOT NULL"
RECORDS = "SELECT topic FROM orchestrator_outgoing"


class Overloaded(Rejection):
    """Nothing is wrong with the request: it can be sent again later."""


@dataclass(frozen=True)
class Backlog:
    """By topic. Counting stops just past the limit."""

    jobs: dict[str, int]
    records: dict[str, int]

    @property
    def excess(self) -> str | None:
        """If it is past the limit, what to do about it."""
        limit = settings.LIMITS.backlog
        # With no Kafka nothing sends them, so holding callers back would stop all work for good.
        records = self.records if settings.KAFKA_SERVERS else {}
        if sum(self.jobs.values()) + sum(records.values()) <= limit:
            return None
        causes = [(n, f"jobs of the topic {t}; check that its workers run") for t, n in self.jobs.items()]
        causes += [
            (n, f"records for the Kafka topic {t}; check that a bridge runs and reaches it") for t, n in records.items()
        ]
        count, cause = max(causes)
        return f"the backlog is past the limit of {limit:,} (CASEWRIGHT_LIMIT_BACKLOG), with at least {count:,} {cause}"


_recent: dict[str, tuple[float, Backlog]] = {}


def count() -> Backlog:
    sql = "SELECT topic, count(*) FROM ({} LIMIT %s) waiting GROUP BY topic"
    return Backlog(*(dict(query(sql.format(rows), settings.LIMITS.backlog + 1)) for rows in (JOBS, RECORDS)))


def recent() -> Backlog:
    started = time.monotonic()
    if (known := _recent.get(database_name())) and started < known[0]:
        return known[1]
    backlog = count()
    ended = time.monotonic()
    _recent[database_name()] = ended + min(REUSE_FACTOR * (ended - started), REUSE_S_MAX), backlog
    return backlog


def check() -> None:
    if excess := recent().excess:
        raise Overloaded(excess)
