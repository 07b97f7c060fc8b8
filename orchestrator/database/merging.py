"""Group commit: what arrives while a transaction runs shares the next one. A lone caller never waits."""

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
# More are a batch already, and would only hold up the others.
ITEMS_MAX = 50


class Group(Generic[T]):
    def __init__(self) -> None:
        self.lists: list[Sequence[T]] = []
        self.results: Future[list[list[Any]]] = Future()
        self.is_open = True


class Merging(Generic[T]):
    """`work` takes a list, and gives a result for each item. The callers are sorted by their first item's `kind`."""

    def __init__(self, work: Callable[[list[T]], list[Any]], kind: Callable[[T], Any] = lambda item: 0) -> None:
        self._work, self._kind, self._lock = work, kind, Lock()
        self._latest: dict[object, Group[T]] = {}

    def __call__(self, items: Sequence[T]) -> list[Any]:
        connection = database()
        if connection.in_atomic_block or not 0 < len(items) <= ITEMS_MAX:
            return self._work(list(items))
        world = connection.settings_dict["NAME"], clock.source()
        with self._lock:
            group = before = self._latest.get(world)
            if group is None or not group.is_open:
                group = self._latest[world] = Group()
            place = len(group.lists)
            group.lists.append(items)
        if group is not before:
            self._lead(world, group, before)
        return group.results.result()[place]

    def _lead(self, world: object, group: Group[T], before: Group[T] | None) -> None:
        try:
            if before:
                with suppress(TimeoutError):
                    before.results.exception(PATIENCE_S)
            with self._lock:
                group.is_open = False
            group.results.set_result(self._results_for(group.lists))
        except BaseException as error:
            group.results.set_exception(error)
        finally:
            with self._lock:
                if self._latest.get(world) is group:
                    del self._latest[world]

    def _results_for(self, lists: list[Sequence[T]]) -> list[list[Any]]:
        order = sorted(range(len(lists)), key=lambda place: self._kind(lists[place][0]))
        results = iter(self._work([item for place in order for item in lists[place]]))
        by_place = {place: list(islice(results, len(lists[place]))) for place in order}
        return [by_place[place] for place in range(len(lists))]
