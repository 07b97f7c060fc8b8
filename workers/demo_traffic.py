"""Simulated card transactions for `casewright demo`."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from itertools import islice
from threading import Event
from typing import Any

from django.conf import settings

from orchestrator import clock
from orchestrator.events import log_events
from orchestrator.events.models import Event as LoggedEvent
from orchestrator.examples.card_simulator import simulate
from workers.embedded import drain
from workers.loops import surviving

SEED, CARDS, TERMINALS = 7, 600, 1200
HISTORY_DAYS, SCREENED_DAYS = 21, 3
STREAM_DAYS, STREAM_PAUSE_S = 365, 2


def seed() -> None:
    """Into an empty log: weeks of history for the windows, then some days that are screened and so raise cases."""
    if LoggedEvent.objects.exists():
        return
    now = clock.now()
    screened_from = now - timedelta(days=SCREENED_DAYS)
    events = [event for event, _ in simulate(SEED, CARDS, TERMINALS, now - timedelta(HISTORY_DAYS), HISTORY_DAYS)]
    log_all((event for event in events if event["time"] < screened_from), publish=False)
    log_all((event for event in events if event["time"] >= screened_from), publish=True)
    if not settings.REDIS_URL:
        drain()


def log_all(events: Iterable[dict[str, Any]], publish: bool) -> None:
    remaining = iter(events)
    while batch := list(islice(remaining, 1000)):
        for result in log_events(batch, publish=publish):
            if isinstance(result, Exception):
                raise result


def stream(stop: Event) -> None:
    for event, _ in simulate(SEED, CARDS, TERMINALS, clock.now(), STREAM_DAYS):
        if stop.wait(STREAM_PAUSE_S):
            return
        surviving(partial(log_all, [event | {"time": clock.now().replace(microsecond=0)}], publish=True), stop)
