"""Group commit: callers who come at the same time share one transaction. A caller who has been alone never waits."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from threading import Lock
from typing import Any, Generic, TypeVar

from orchestrator import clock
from orchestrator.database.statements import database

T = TypeVar("T")

# A transaction that takes longer is probably waiting for a lock, which is no reason for the next to wait too.
PATIENCE_S = 0.05
# Busy callers are back this soon after their answers. Not waited for, they would split into groups that take turns.
BACK_WITHIN_S = 0.004
# More are a batch already, and would only hold up the others.
ITEMS_MAX = 50


class Group(Generic[T]):
    def __init__(self, world: object) -> None:
        self.world = world
        self.lists: list[Sequence[T]] = []
        self.results: Future[list[list[Any]]] = Future()
        self.expected, self.expected_until = 0, 0.0
        """How many callers are likely to join it, and by when."""
        self.filling = Lock()
        """Held until they have."""
        self.filling.acquire()


class Merging(Generic[T]):
    """`work` takes a list, and gives a result for each item. The callers are sorted by their first item's `kind`."""

    def __init__(self, work: Callable[[list[T]], list[Any]], kind: Callable[[T], Any] = lambda item: 0) -> None:
        self._work, self._kind, self._lock = work, kind, Lock()
        self._next: Group[T] = Group(None)
        self._running: Group[T] | None = None

    def __call__(self, items: Sequence[T]) -> list[Any]:
        connection = database()
        if connection.in_atomic_block or not 0 < len(items) <= ITEMS_MAX:
            return self._work(list(items))
        world = connection.settings_dict["NAME"], clock.source()
        with self._lock:
            if self._next.world != world:
                self._next = Group(world)
            group, place = self._next, len(self._next.lists)
            group.lists.append(items)
            if len(group.lists) == group.expected and group.filling.locked():
                group.filling.release()
        if place == 0:
            self._lead(group)
        return group.results.result()[place]

    def _lead(self, group: Group[T]) -> None:
        try:
            try:
                self._gather(group)
            finally:
                self._close(group)
            results = self._results_for(group.lists)
        except BaseException as error:
            group.results.set_exception(error)
        else:
            self._expect_again(group)
            group.results.set_result(results)

    def _gather(self, group: Group[T]) -> None:
        if (before := self._running) and not before.results.done():
            with suppress(TimeoutError):
                before.results.exception(PATIENCE_S)
        if len(group.lists) < group.expected:
            group.filling.acquire(timeout=max(group.expected_until - time.monotonic(), 0))

    def _close(self, group: Group[T]) -> None:
        with self._lock:
            self._running = group
            if self._next is group:
                self._next = Group(group.world)

    def _expect_again(self, group: Group[T]) -> None:
        with self._lock:
            self._running = None if self._running is group else self._running
            self._next.expected = len(self._next.lists) + len(group.lists)
            self._next.expected_until = time.monotonic() + BACK_WITHIN_S

    def _results_for(self, lists: list[Sequence[T]]) -> list[list[Any]]:
        order = sorted(range(len(lists)), key=lambda place: self._kind(lists[place][0]))
        results = iter(self._work([item for place in order for item in lists[place]]))
        by_place = {place: list(islice(results, len(lists[place]))) for place in order}
        return [by_place[place] for place in range(len(lists))]
