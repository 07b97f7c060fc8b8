"""Casewright on a PostgreSQL with fsync on and a Redis, with just the parts that a benchmark starts."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from redis import Redis

from benchmarks.meter import Cost, metering
from orchestrator.database import query
from tests.support import servers
from tests.support.cli import Casewright
from tests.support.databases import using_url

BUSY = """SELECT (SELECT min(id) FROM orchestrator_job), (SELECT min(id) FROM orchestrator_unread),
                 (SELECT min(id) FROM orchestrator_score WHERE NOT counted)"""
STALL_S = 600


class Installation:
    def __init__(self, folder: Path, running: ExitStack) -> None:
        self.folder, self._running = folder, running
        self.postgresql = running.enter_context(servers.postgresql(durable=True))
        self.database_url, self.redis_url = (
            f"{self.postgresql.url}/postgres",
            running.enter_context(servers.redis_server()),
        )
        self.casewright = Casewright(folder)
        self.casewright.env |= {"DATABASE_URL": self.database_url, "REDIS_URL": self.redis_url}
        self.pids = {"PostgreSQL": self.postgresql.pid, "Redis": Redis.from_url(self.redis_url).info()["process_id"]}

    def start(self, name: str, *command: str) -> None:
        self.pids[name] = self._running.enter_context(self.casewright.started(*command, stdout=sys.stderr)).pid

    def serve(self) -> str:
        """Returns its address."""
        address, server = self._running.enter_context(self.casewright.serving(stdout=subprocess.DEVNULL))
        self.pids["web"] = server.pid
        return str(address)

    def metering(self, units: int, own_name: str | None = None) -> AbstractContextManager[Cost]:
        return metering(units, self.pids, self.database_url, own_name)


@contextmanager
def installed(**environment: str) -> Iterator[Installation]:
    """Migrated, and this process's database meanwhile."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        installation = Installation(Path(folder), running)
        installation.casewright.env |= environment
        installation.casewright("migrate")
        with using_url(installation.database_url):
            yield installation


def wait_until_at_rest() -> None:
    """No job is left, and reports and roll-ups have read all. It asks cheaply, as what is measured pays for it."""
    deadline = time.monotonic() + STALL_S
    while any(query(BUSY)[0]):
        if time.monotonic() > deadline:
            sys.exit("the work did not get through")
        time.sleep(0.1)
