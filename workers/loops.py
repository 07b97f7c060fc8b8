"""Work that goes on until it is told to stop."""

import logging
import signal
from collections.abc import Callable
from threading import Event, Thread

from django.db import DatabaseError, connection

from orchestrator.documents.topics import tend_lanes
from orchestrator.processes import leases, waking
from orchestrator.processes.due import do_what_is_due, is_due_by
from orchestrator.repair.working import work_on_batches
from orchestrator.reports.following import follow
from orchestrator.retention.expiring import expire
from workers.lulls import Lulled
from workers.training.runs import start_next_run
from workers.vacuuming import Vacuum

logger = logging.getLogger(__name__)

SWEEP_S = 0.25
SCORES_PAUSE_S = 2
LULL_S = 5
PAUSE_AFTER_ERROR_S = 1


def stop_on_signal() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def keep_doing(work: Callable[[], object], stop: Event, pause_s: float = SWEEP_S) -> None:
    """It pauses whenever there was nothing to do."""
    while not stop.is_set():
        if not surviving(work, stop):
            stop.wait(pause_s)


def surviving(work: Callable[[], object], stop: Event) -> bool:
    """Whether there was work. After an error, such as the database's restart, the next call connects again."""
    try:
        return bool(work())
    except Exception as error:
        logger.error("will try again: %s", error, exc_info=not isinstance(error, DatabaseError))
        connection.close()
        stop.wait(PAUSE_AFTER_ERROR_S)
        return False


def schedule(stop: Event) -> None:
    """Fire timers, and wake workers for jobs whose news was lost, whose lease ran out or whose back-off is over."""

    def sweep() -> bool:
        if topics := leases.topics_with_work():
            waking.wake(topics)
        return do_what_is_due()

    chores = sweep, work_on_batches, follow, expire, tend_lanes, start_next_run
    # In a thread of its own, as a slow shadow model or vacuum must not hold up the timers.
    scores = Thread(target=follow_scores, args=[stop], name="scores")
    scores.start()
    # Each does one batch a turn, so none holds up the others, not even by failing.
    keep_doing(Lulled(lambda: sum(surviving(chore, stop) for chore in chores), LULL_S, is_due_by), stop)
    scores.join()


def follow_scores(stop: Event) -> None:
    # numpy takes a while to import, which should not hold up a server's first answers.
    if stop.wait(SCORES_PAUSE_S):
        return
    from orchestrator.rollout.following import keep_up

    vacuum = Vacuum()

    def turn() -> bool:
        surviving(vacuum.clear_queues, stop)
        return keep_up()

    keep_doing(Lulled(turn, LULL_S), stop, SCORES_PAUSE_S)
    connection.close()
