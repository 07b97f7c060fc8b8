"""Idling cheaply. While nobody commits and nothing falls due, one question stands for all that a loop would ask."""

from collections.abc import Callable
from datetime import datetime, timedelta
from time import monotonic

from orchestrator import clock
from orchestrator.database import look_up
from orchestrator.database.statements import database


def commits_mark() -> object:
    """It changes whenever another connection has committed a change."""
    return look_up("PRAGMA data_version" if database().vendor == "sqlite" else "SELECT pg_current_snapshot()::text")


class Lulled:
    """Stands for `work`, which says whether there was any, and skips it for up to `longest_s` after there was none.

    `is_due_by` says whether the mere passing of time will bring work by then.
    """

    def __init__(
        self, work: Callable[[], object], longest_s: float, is_due_by: Callable[[datetime], bool] = lambda _: False
    ) -> None:
        self._work, self._longest_s, self._is_due_by = work, longest_s, is_due_by
        self._mark: object = None
        self._until = 0.0

    def __call__(self) -> bool:
        # Before the work, so that what commits meanwhile is seen next time.
        mark, now = commits_mark(), monotonic()
        if mark == self._mark and now < self._until:
            return False
        self._mark = None
        if self._work():
            return True
        if not self._is_due_by(clock.now() + timedelta(seconds=self._longest_s)):
            self._mark, self._until = mark, now + self._longest_s
        return False
