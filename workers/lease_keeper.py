"""Renewing the leases on the batch that a worker has in hand."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock, Thread

from django.db import Error, connection

from orchestrator.processes import leases

logger = logging.getLogger(__name__)


class LeaseKeeper:
    """Its thread lives on from batch to batch, as starting one costs as much as a small batch's handler."""

    def __init__(self, worker: str, lease: timedelta) -> None:
        self._worker, self._lease, self._lock = worker, lease, Lock()
        self._in_hand: list[int] = []
        self._has_thread = False

    @contextmanager
    def keeping(self, jobs: list[int]) -> Iterator[None]:
        with self._lock:
            self._in_hand = jobs
            if not self._has_thread:
                Thread(target=self._renew, name="leases", daemon=True).start()
                self._has_thread = True
        try:
            yield
        finally:
            self._in_hand = []

    def _renew(self) -> None:
        while jobs := self._next_due():
            try:
                leases.renew(jobs, self._worker, self._lease)
            except Error as error:
                logger.warning("could not renew the leases on %d jobs: %s", len(jobs), error)
            finally:
                connection.close()

    def _next_due(self) -> list[int]:
        time.sleep(self._lease.total_seconds() / 3)
        with self._lock:
            self._has_thread = bool(jobs := self._in_hand)
        return jobs
