"""Following the log with each rule file, a batch at a time. Any number of processes may try; one holds each file."""

import secrets
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models import Q

from bpmn.feel import Scope
from orchestrator import clock
from orchestrator.catalog.models import Version
from orchestrator.database import query
from orchestrator.events import index_keys, rules_of, stored
from orchestrator.events.models import Quiet
from orchestrator.monitors import ticks
from orchestrator.monitors.committing import Replaced, commit, move_on
from orchestrator.monitors.models import Monitor
from orchestrator.monitors.past import MonitorPast
from orchestrator.monitors.takeovers import reign
from orchestrator.rules.batches import CLOCK, run_batch
from orchestrator.rules.evaluator import Evaluator
from orchestrator.rules.firing import id_for
from orchestrator.rules.recent import Timer

LEASE = timedelta(seconds=10)
BATCH = 5000
TIMERS_MAX = 10_000


class Watchers:
    """This process's share of the monitors. `functions` gives those that a version's rules may call."""

    def __init__(self, functions: Callable[[Version], Scope], may_tick: Callable[[], bool] = lambda: True) -> None:
        self.name = secrets.token_hex(8)
        self.functions, self.may_tick = functions, may_tick
        # By monitor: the version, commit and log that an evaluator's windows are right for.
        self.evaluators: dict[int, tuple[tuple[int, int, str], Evaluator]] = {}

    def step(self) -> bool:
        """One batch for each file that nobody else holds. Says whether there was any."""
        return sum(map(self.step_one, Monitor.objects.order_by("id"))) > 0

    def step_one(self, monitor: Monitor) -> bool:
        if not self.hold(monitor):
            self.evaluators.pop(monitor.id, None)
            return False
        [(stamp, end)] = query("SELECT stamp, position FROM orchestrator_log")
        if monitor.position < end:
            try:
                self.follow(monitor, stamp, end)
            except Replaced:
                self.evaluators.pop(monitor.id, None)
            return True
        return ticks.is_idle(monitor) and self.may_tick() and ticks.tick(monitor)

    def release(self) -> None:
        Monitor.objects.filter(holder=self.name).update(holder="", held_until=None)

    def hold(self, monitor: Monitor) -> bool:
        now = clock.now()
        if monitor.held_until and monitor.held_until > now + (
            LEASE / 2 if monitor.holder == self.name else timedelta()
        ):
            return monitor.holder == self.name
        free = Q(holder=self.name) | Q(held_until=None) | Q(held_until__lte=now)
        # Counting it as a commit stops whoever held it before, in whatever batch they are.
        commits = monitor.commits + (monitor.holder not in ("", self.name))
        taken = Monitor.objects.filter(free, id=monitor.id, commits=monitor.commits)
        monitor.commits = commits
        return bool(taken.update(holder=self.name, held_until=now + LEASE, commits=commits))

    def follow(self, monitor: Monitor, stamp: str, end: int) -> None:
        version, reign_end = reign(monitor)
        quiet, stretch_end = stretch_after(monitor.position)
        last = min(filter(None, (end, monitor.position + BATCH, reign_end, stretch_end)))
        rules = rules_of(version).rule_set if version else None
        if version is None or rules is None:
            move_on(monitor, {"position": last})
            return
        past = MonitorPast(monitor, rules)
        # It is taken out while it changes, so that an error half-way leaves no half-filled windows behind.
        state, evaluator = self.evaluators.pop(monitor.id) if monitor.id in self.evaluators else (None, None)
        if evaluator is None or state != (version.id, monitor.commits, stamp):
            index_keys(rules_of(version))
            evaluator = Evaluator(rules, self.functions(version), settings.LIMITS.event_bytes)
        evaluator.begin(past, monitor.clock_us, monitor.place, TIMERS_MAX)
        events = [event for event, _ in stored.between(monitor.position, last, [*rules.inputs, CLOCK])]
        events = [event for event in events if event.type != CLOCK or event.fields["rules"] == monitor.key]
        timers = past.timers_before(max(event.time_us for event in events), TIMERS_MAX) if events else []
        untaken = run_batch(evaluator, events, unfired(timers), settings.LIMITS.window_entries)
        now = clock.now()
        changes: dict[str, object] = {
            "position": untaken.position - 1 if untaken else last,
            "place": evaluator.position,
            "clock_us": evaluator.clock_us,
            "held_until": now + LEASE,
        }
        if any(event.type != CLOCK for event in events):
            changes["fed_at"] = now
        commit(monitor, changes, stamp, version.id, evaluator, past, quiet)
        self.evaluators[monitor.id] = (version.id, monitor.commits + 1, stamp), evaluator


def stretch_after(position: int) -> tuple[bool, int | None]:
    """Whether the next event was logged as history, and the last position of which the same holds."""
    quiet = Quiet.objects.filter(last__gt=position).order_by("last").first()
    if quiet is None:
        return False, None
    return (True, quiet.last) if quiet.first <= position + 1 else (False, quiet.first - 1)


def unfired(timers: list[Timer]) -> list[Timer]:
    """After a new version has shortened a delay, a late event may have fired a rule whose timer was still set."""
    ids = {timer.name: id_for(timer.moment, timer.trigger) for timer in timers if timer.trigger}
    for rule in {timer.rule for timer in timers}:
        logged = stored.with_ids(rule, [ids[t.name] for t in timers if t.rule == rule and t.trigger])
        for timer in timers:
            if timer.rule == rule and ids.get(timer.name) in logged:
                timer.trigger = None
    return timers
