"""Who follows the log with which rule file. Any number of processes may try; one holds each file."""

import logging
import os
import secrets
import socket
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Self

from django.db.models import Q

from bpmn.feel import Scope
from orchestrator import clock
from orchestrator.catalog.models import Version
from orchestrator.database import look_up, transactional
from orchestrator.database.transactions import is_outage
from orchestrator.events import loads, rules_of
from orchestrator.measures.keeping import Kept, keep_up
from orchestrator.measures.storing import Overtaken
from orchestrator.monitors import ticks
from orchestrator.monitors.committing import Replaced
from orchestrator.monitors.following import BATCH_FIRST, Follower
from orchestrator.monitors.models import Monitor
from orchestrator.monitors.progress import log_end
from orchestrator.monitors.takeovers import reign
from orchestrator.processes.writes import storable
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.times import to_us

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=10)
STALLS_MAX = 6
PAUSE_AFTER_CRASH = timedelta(seconds=5)
# Storing measures costs by the index, whether one event has come for each or fifty. So it pays to let them gather.
GATHERING, GATHERED = timedelta(milliseconds=200), 2000


class Watchers:
    """This process's share of the monitors. Leaving a `with` block frees them, and keeps their windows.

    `functions` gives those that a version's rules may call. Without `time_us`, only events move the clocks.
    """

    def __init__(
        self, functions: Callable[[Version], Scope], time_us: Callable[[Monitor, RuleSet], int] | None = None
    ) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        self.time_us = time_us
        self.followers: dict[int, Follower] = defaultdict(lambda: Follower(functions))
        self.paused_until: dict[int, datetime] = {}
        self.due_us: dict[int, int] = {}
        self.has_held = False
        self.gathers = False
        """Only for a caller that goes on stepping, as it may then say that there is no work while there is some."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_held:
            Monitor.objects.filter(holder=self.name).update(holder="", held_until=None)
            self.has_held = False

    def step(self, only_events: bool = False) -> bool:
        """One batch for each file that nobody else holds. Says whether there was any."""
        monitors = list(Monitor.objects.order_by("id"))
        logs = look_up("SELECT stamp, position FROM orchestrator_log") if monitors else []
        if monitors and not only_events:
            loads.close_lapsed()
        for gone in self.followers.keys() - {monitor.id for monitor in monitors}:
            del self.followers[gone]
        if not only_events:
            self.due_us.clear()
        done = 0
        for monitor in monitors:
            if done:
                # The batch before took time, and may have added to the log.
                monitor = Monitor.objects.filter(id=monitor.id).first() or monitor
            [(stamp, end)] = logs
            done += self.step_one(monitor, stamp, end, only_events)
        return done > 0

    def is_due_by(self, time: datetime) -> bool:
        """Whether a pause is still to end, or a timer that it has seen comes up by then."""
        is_paused = any(until > clock.now() - GATHERING for until in self.paused_until.values())
        return is_paused or any(due_us < to_us(time - ticks.GRACE) for due_us in self.due_us.values())

    def keep_leases(self) -> None:
        """Also while there is nothing to do, so that the windows stay where they are in memory."""
        for monitor in Monitor.objects.order_by("id"):
            self.hold(monitor)

    def step_one(self, monitor: Monitor, stamp: str, end: int, only_events: bool) -> bool:
        now = clock.now()
        if self.is_anothers(monitor):
            self.followers.pop(monitor.id, None)
            return False
        if self.paused_until.get(monitor.id, now) > now:
            return False
        try:
            if (measured := self.measure(monitor)) is Kept.HOLDS_UP_RULES:
                return True
            if measured is Kept.CAUGHT_UP and self.gathers and end - monitor.position < GATHERED:
                self.paused_until[monitor.id] = now + GATHERING
                return True
            if monitor.position < end:
                if self.hold(monitor):
                    self.followers[monitor.id].follow(monitor, stamp, end)
                return True
            return measured is not Kept.IDLE or (not only_events and (self.retry(monitor, stamp) or self.tick(monitor)))
        except (Replaced, Overtaken):
            return True
        except Exception as error:
            if is_outage(error):
                raise
            return self.survive(monitor, error)

    def measure(self, monitor: Monitor) -> Kept:
        version, _ = reign(monitor)
        if version is None:
            return Kept.IDLE
        return keep_up(monitor.key, rules_of(version), monitor.position, lambda: self.hold(monitor))

    def retry(self, monitor: Monitor, stamp: str) -> bool:
        sql = "SELECT 1 FROM orchestrator_rulefailure WHERE monitor_id = %s AND is_retried LIMIT 1"
        if is_asked := bool(look_up(sql, monitor.id)) and self.hold(monitor):
            self.followers[monitor.id].retry(monitor, stamp)
        return is_asked

    def tick(self, monitor: Monitor) -> bool:
        """Log the time, if anything is due by then."""
        if not self.time_us or not (rules := ticks.rules_for(monitor)):
            return False
        self.due_us[monitor.id] = due_us = ticks.next_due_us(monitor, rules)
        if due_us >= to_us(clock.now()):
            return False
        time_us = self.time_us(monitor, rules)
        if is_due := due_us < time_us and self.hold(monitor):
            ticks.log_time(monitor, time_us)
        return is_due

    def survive(self, monitor: Monitor, error: Exception) -> bool:
        """Go as far as the event that causes it, and wait there: to skip it could lose any number of timers."""
        follower = self.followers[monitor.id]
        is_first, follower.has_crashed = not follower.has_crashed, True
        if is_first:
            return True
        if follower.size > 1:
            follower.size //= 4 if follower.size >= 4 else 2
            return True
        logger.error("the rules of %s cannot go on, and will try again", monitor.key, exc_info=error)
        Monitor.objects.filter(id=monitor.id).update(error=storable(f"{type(error).__name__}: {error}"))
        self.paused_until[monitor.id] = clock.now() + PAUSE_AFTER_CRASH
        return False

    def is_anothers(self, monitor: Monitor) -> bool:
        return monitor.holder != self.name and monitor.held_until is not None and monitor.held_until > clock.now()

    def hold(self, monitor: Monitor) -> bool:
        now = clock.now()
        is_own = monitor.holder == self.name
        if self.is_anothers(monitor) or (is_own and monitor.held_until and monitor.held_until > now + LEASE / 2):
            return is_own
        # Counting it as a commit stops whoever held it before, in whatever batch they are.
        is_seized = monitor.holder not in ("", self.name)
        commits = monitor.commits + is_seized
        # That batch may have been too long for any lease. So each who seizes it in a row does less, in more time.
        stalls = min(monitor.stalls + (is_seized and monitor.position < log_end()), STALLS_MAX)
        until = now + LEASE * 2 ** max(stalls - 1, 0)
        free = Q(holder=self.name) | Q(held_until=None) | Q(held_until__lte=now)
        unchanged = Monitor.objects.filter(free, id=monitor.id, commits=monitor.commits)
        if not transactional(unchanged.update)(holder=self.name, held_until=until, commits=commits, stalls=stalls):
            return False
        if is_seized:
            logger.warning("took over the rules of %s from %s, whose lease had run out", monitor.key, monitor.holder)
            self.followers[monitor.id].size = max(1, BATCH_FIRST >> 2 * max(stalls - 1, 0))
        monitor.commits, monitor.holder, monitor.held_until, self.has_held = commits, self.name, until, True
        return True
