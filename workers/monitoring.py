"""Running the rule files, and sending what they publish, until told to stop."""

from contextlib import suppress
from threading import Event, Thread
from time import monotonic

from django.db import DatabaseError

from orchestrator.monitors import Watchers, ticks
from workers.deliveries import deliver
from workers.loops import keep_doing
from workers.lulls import Lulled
from workers.rule_functions import functions_for

# After a start or an outage, senders get this long to bring what they have kept back, before wall time counts.
SETTLE_S = 10
CHORES_EVERY_S = 1
# Well within half a lease.
LULL_S = 2.5


def passing_watchers() -> Watchers:
    """For a command that ends. It cannot know what is still on its way, so only events move its clocks."""
    return Watchers(functions_for)


def start_threads(stop: Event) -> list[Thread]:
    """When told to stop, each finishes its batch first."""
    threads = [Thread(target=work, args=[stop], name=work.__name__) for work in (watch, deliver)]
    for thread in threads:
        thread.start()
    return threads


def watch(stop: Event) -> None:
    watchers = passing_watchers()
    watchers.gathers = True
    up_since = chores_at = monotonic()

    def step() -> bool:
        nonlocal up_since, chores_at
        now = monotonic()
        if only_events := now < chores_at:
            return watchers.step(only_events)
        # A long silence is an outage too: the machine slept, or the process was stopped.
        up_since = now if now > chores_at + SETTLE_S else up_since
        chores_at = now + CHORES_EVERY_S
        watchers.time_us = ticks.wall_time_us if now >= up_since + SETTLE_S else None
        watchers.keep_leases()
        return watchers.step()

    lulled = Lulled(step, LULL_S, watchers.is_due_by)

    def noting_outages() -> bool:
        nonlocal up_since
        try:
            return lulled()
        except DatabaseError:
            up_since = monotonic()
            raise

    # If the database is away, the leases lapse instead.
    with suppress(DatabaseError), watchers:
        keep_doing(noting_outages, stop)
