"""Runs inside each part of the stack, and does what cannot be timed from outside. Its orders are files."""

import os
import signal
import threading
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper


def orders():
    return Path(os.environ["CHAOS_ORDERS"])


def is_ordered(what):
    """Each order is carried out once."""
    try:
        (orders() / f"{what} {os.environ['CHAOS_PART']}").unlink()
    except FileNotFoundError:
        return False
    return True


def dying_around(commit):
    def sabotaged(connection):
        if is_ordered("die before a commit:"):
            os.kill(os.getpid(), signal.SIGKILL)
        commit(connection)
        if is_ordered("die after a commit:"):
            os.kill(os.getpid(), signal.SIGKILL)

    return sabotaged


def signing(score):
    """A result says which attempt made it. On order, the worker freezes with its jobs in hand."""

    def sabotaged(jobs):
        if is_ordered("freeze:"):
            (orders() / "frozen").write_text(str(os.getpid()))
            # Sent to the process, it would let this thread run on until another has handled it.
            signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)
        elif (orders() / "frozen").exists() and any(job.attempt > 1 for job in jobs):
            # This worker has taken over. The frozen one now wakes, and reports first.
            os.kill(int((orders() / "frozen").read_text()), signal.SIGCONT)
            (orders() / "frozen").unlink(missing_ok=True)
            time.sleep(5)
        return [result | {"scored_in_attempt": job.attempt} for job, result in zip(jobs, score(jobs), strict=True)]

    return sabotaged


class Saboteur(AppConfig):
    name = "tests.chaos.saboteur"
    path = str(Path(__file__).parent)

    def ready(self):
        from orchestrator.monitors import watching
        from orchestrator.processes import jobs
        from workers.handlers import load_handlers

        BaseDatabaseWrapper._commit = dying_around(BaseDatabaseWrapper._commit)
        handlers = load_handlers()
        score = handlers["casewright.score"]
        handlers[score.topic] = replace(score, function=signing(score.function))
        if lease_s := os.environ.get("CHAOS_MONITOR_LEASE_S"):
            watching.LEASE = timedelta(seconds=float(lease_s))
        if os.environ.get("CHAOS_WITHOUT_FENCING"):
            jobs.is_stale = lambda *_: False
