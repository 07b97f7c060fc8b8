"""Files that are being loaded. While one is open, only its own events move the rules' clocks.

Its events may be years old. The wall clock, or one live event between two of its batches, would fire every timer that
they have set, before the events that answer those timers are there.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread

from django.db import DatabaseError, connection

from orchestrator import clock
from orchestrator.database import query, transactional
from orchestrator.events import stored
from orchestrator.events.models import Interlude, OpenLoad

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=1)


@contextmanager
def open_load(name: str) -> Iterator[None]:
    """After a crash its lease lapses, unless a load of the same name carries on with it."""
    done = Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 4):
            try:
                OpenLoad.objects.filter(name=name).update(open_until=clock.now() + LEASE)
            except DatabaseError as error:
                logger.warning("could not renew the lease on the load %s: %s", name, error)
            finally:
                connection.close()

    close_lapsed()
    begin(name)
    Thread(target=renew, name="load", daemon=True).start()
    try:
        yield
    finally:
        done.set()
    # Not after an error or Ctrl-C: the rest of the file is still missing.
    close([name])


@transactional
def begin(name: str) -> None:
    end = stored.lock_log().position
    note_batch(name, end + 1, end)


def note_batch(name: str, first: int, last: int) -> None:
    """With the log locked."""
    load = OpenLoad.objects.filter(name=name).first()
    if load and load.position + 1 < first:
        Interlude.objects.create(first=load.position + 1, last=first - 1)
    OpenLoad(name, last, clock.now() + LEASE).save()


@transactional
def close(names: list[str]) -> None:
    for name in names:
        begin(name)
    OpenLoad.objects.filter(name__in=names).delete()


def close_lapsed() -> None:
    if lapsed := query("SELECT name FROM orchestrator_openload WHERE open_until <= %s", clock.now()):
        close([name for (name,) in lapsed])


def held_between(after: int, last: int) -> set[int]:
    """The positions that may not move a clock. The answer never changes for those that are logged already."""
    # In this order: a load that writes in between turns its open stretch into an interlude.
    stretches = [(position + 1, last) for position in OpenLoad.objects.values_list("position", flat=True)]
    stretches += Interlude.objects.filter(last__gt=after, first__lte=last).values_list("first", "last")
    return {position for first, end in stretches for position in range(max(first, after + 1), min(end, last) + 1)}
