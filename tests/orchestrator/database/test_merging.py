from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import transaction

from orchestrator.database import merging
from orchestrator.database.merging import Merging
from tests.support.servers import wait_until


class Held:
    """Its first run lasts until it is let go."""

    def __init__(self, threads):
        self.runs, self.go, self.threads = [], Event(), threads
        self.merged = Merging(self.work, kind=lambda item: item[0])
        self.first = threads.submit(self.merged, ["first"])
        wait_until(lambda: self.runs, "the first run")

    def work(self, items):
        self.runs.append(items)
        if items == ["first"]:
            self.go.wait(30)
        if "fatal" in items:
            raise OSError("the disk")
        return [item.upper() for item in items]

    def queued(self, *lists):
        futures = [self.threads.submit(self.merged, items) for items in lists]
        wait_until(lambda: len(self.merged._next.lists) == len(lists), "the callers")
        self.go.set()
        return futures


@pytest.fixture
def held(monkeypatch):
    monkeypatch.setattr(merging, "PATIENCE_S", 30)
    with ThreadPoolExecutor(8) as threads:
        yield (held := Held(threads))
        held.go.set()


def test_callers_who_come_during_a_run_share_the_next_and_each_gets_their_own_results(held):
    futures = held.queued(["b1", "a3"], ["a1"], ["c1"])

    assert [future.result() for future in futures] == [["B1", "A3"], ["A1"], ["C1"]]
    assert held.runs == [["first"], ["a1", "b1", "a3", "c1"]]


def test_callers_who_were_together_wait_for_each_other(held, monkeypatch):
    monkeypatch.setattr(merging, "BACK_WITHIN_S", 30)
    [second] = held.queued(["second"])
    held.first.result()

    assert (held.merged(["first again"]), second.result()) == (["FIRST AGAIN"], ["SECOND"])
    assert held.runs == [["first"], ["first again", "second"]]


def test_when_a_run_fails_all_in_it_are_told_and_later_callers_are_served(held):
    futures = held.queued(["fatal"], ["other"])

    assert [type(future.exception()) for future in futures] == [OSError, OSError]
    assert (held.first.result(), held.merged(["later"])) == (["FIRST"], ["LATER"])


def test_a_run_that_is_stuck_holds_up_nobody_for_long(held, monkeypatch):
    monkeypatch.setattr(merging, "PATIENCE_S", 0.01)

    assert (held.merged(["next"]), held.first.done()) == (["NEXT"], False)


def test_a_caller_inside_a_transaction_keeps_to_it(sqlite, held):
    with transaction.atomic():
        assert (held.merged(["mine"]), held.first.done()) == (["MINE"], False)
