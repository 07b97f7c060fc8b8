"""The parts of the compose file but Kafka, screening card transactions that come over HTTP."""

import asyncio
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from random import Random
from statistics import quantiles
from typing import Any
from urllib.parse import urlsplit

from django.db import connection

from benchmarks.installation import Installation, installed
from bpmn.feel import from_python, to_json
from orchestrator.database import execute, query
from orchestrator.examples.card_simulator import simulate

PARTS = {
    "scheduler": "scheduler",
    "monitor": "monitor",
    "features": "worker --topics casewright.features",
    "scoring": "worker --topics casewright.score",
    "other topics": "worker --without casewright.features --without casewright.score",
}
ONE_WORKER = {"scheduler": "scheduler", "monitor": "monitor", "worker": "worker"}
CARDS, A_DAY, PACE = 1200, 2400, 300
CONNECTIONS_MAX, STALL_S = 200, 600
# Nothing writes an instance's row after the transaction that ends it.
ENDS = """SELECT e.event_id, extract(epoch FROM pg_xact_commit_timestamp(i.xmin))::float
          FROM orchestrator_event e JOIN orchestrator_instance i ON i.event = e.position
          WHERE e.event_id = ANY(%s) AND e.type = 'CardTransaction' AND i.state = 'completed'"""

Transaction = dict[str, Any]


def transactions(start: datetime, days: float = 100_000) -> Iterator[Transaction]:
    """The same cards do the same, whatever the start."""
    return (event for event, _ in simulate(11, CARDS, 2 * CARDS, start, days))


@dataclass
class Latency:
    seconds: list[float]

    def ms(self, percentile: int) -> float:
        return 1000 * quantiles(self.seconds, n=100)[percentile - 1]

    def __str__(self) -> str:
        percentiles = ", ".join(f"p{percentile} {self.ms(percentile):.0f}" for percentile in (50, 95, 99))
        return f"{percentiles}, most {1000 * max(self.seconds):.0f} ms"


class Desk:
    def __init__(self, installation: Installation, parts: dict[str, str]) -> None:
        self.installation = installation
        self.sent_again = 0
        """Requests that were told to come back. The wait counts in their latency."""
        installation.casewright("deploy", "card_fraud")
        self._token = installation.casewright("token", "load", "--role", "service").stdout.strip()
        for name, command in parts.items():
            installation.start(name, *command.split())
        self._address = urlsplit(installation.serve())

    def request(self, body: Transaction | Sequence[Transaction]) -> bytes:
        content = to_json(from_python(body)).encode()
        headers = (
            f"Host: {self._address.netloc}\r\nAuthorization: Bearer {self._token}\r\nContent-Type: application/json"
        )
        return f"POST /api/events HTTP/1.1\r\n{headers}\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content

    def send(self, requests: Sequence[bytes], due: Sequence[float] | None = None) -> None:
        """Each when it is `due`, however late the answers to the others are. Or else one after the other."""
        asyncio.run(self._send(requests, due))

    async def _send(self, requests: Sequence[bytes], due: Sequence[float] | None) -> None:
        idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        room = asyncio.Semaphore(CONNECTIONS_MAX if due else 1)

        async def post(request: bytes) -> None:
            async with room, asyncio.timeout(STALL_S):
                address = self._address
                reader, writer = idle.pop() if idle else await asyncio.open_connection(address.hostname, address.port)
                while not await is_accepted(request, reader, writer):
                    self.sent_again += 1
                    await asyncio.sleep(1)
                idle.append((reader, writer))

        async with asyncio.TaskGroup() as posts:
            for request, at in zip(requests, due or [0] * len(requests), strict=True):
                await asyncio.sleep(at - time.time())
                posts.create_task(post(request))
        for _, writer in idle:
            writer.close()


async def is_accepted(request: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
    """By hand, as a client library would cost as much as the server that it shares the cores with."""
    writer.write(request)
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
    if (status := int(head.split()[1])) not in (200, 429, 503):
        raise RuntimeError(f"refused: {answer[:500]!r}")
    return status == 200


def arrivals(count: int, pace: float) -> list[float]:
    """From now on, as those of independent senders: unevenly, and `pace` a second on average."""
    random = Random(count)
    return list(accumulate((random.expovariate(pace) for _ in range(count)), initial=time.time()))[1:]


def wait_for_jobs() -> None:
    deadline = time.monotonic() + STALL_S
    while query("SELECT min(id) FROM orchestrator_job") != [(None,)]:
        if time.monotonic() > deadline:
            sys.exit("the transactions did not get through")
        time.sleep(0.05)


def decided_at(sent: Sequence[Transaction]) -> list[float]:
    """When PostgreSQL committed the end of each one's instance. That of an alert includes its reasons and its case."""
    ends = dict(query(ENDS, [event["id"] for event in sent]))
    if len(ends) != len(sent):
        sys.exit("not every transaction got its decision")
    return [ends[event["id"]] for event in sent]


def latency_of(sent: Sequence[Transaction], due: Sequence[float]) -> Latency:
    return Latency([end - at for end, at in zip(decided_at(sent), due, strict=True)])


@contextmanager
def open_desk(parts: dict[str, str] = PARTS) -> Iterator[Desk]:
    with installed() as installation:
        execute("ALTER SYSTEM SET track_commit_timestamp = on")
        connection.close()
        installation.postgresql.run("pg_ctl", "stop")
        installation.postgresql.start()
        installation.pids["PostgreSQL"] = installation.postgresql.pid
        yield Desk(installation, parts)
