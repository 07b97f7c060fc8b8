"""One rule file, taken through the log a batch at a time by whoever holds its monitor."""

from collections.abc import Callable
from time import monotonic

from django.conf import settings

from bpmn.feel import Scope
from orchestrator import clock
from orchestrator.catalog.models import Version
from orchestrator.database import transactional
from orchestrator.events import index_keys, loads, rules_of, stored
from orchestrator.events.models import Quiet
from orchestrator.monitors.committing import Batch, commit, move_on
from orchestrator.monitors.models import Monitor, RuleFailure
from orchestrator.monitors.past import MonitorPast, shifted
from orchestrator.monitors.progress import with_batch
from orchestrator.monitors.takeovers import reign
from orchestrator.rules.batches import CLOCK, run_batch
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.evaluator import Evaluator
from orchestrator.rules.firing import id_for
from orchestrator.rules.recent import Timer, position_of

# A batch is as large as takes about this long, well within a lease.
BATCH_S = 2
BATCH_FIRST, BATCH_MAX = 500, 5000
TIMERS_PER_EVENT = 2


class Follower:
    def __init__(self, functions: Callable[[Version], Scope]) -> None:
        self.functions = functions
        self.size = BATCH_FIRST
        self.has_crashed = False
        # With the version, the commit and the log that its windows are right for.
        self.kept: tuple[tuple[int, int, str], Evaluator] | None = None

    def follow(self, monitor: Monitor, stamp: str, end: int) -> None:
        version, reign_end = reign(monitor)
        quiet, stretch_end = stretch_after(monitor.position)
        last = min(filter(None, (end, monitor.position + self.size, reign_end, stretch_end)))
        rules = rules_of(version).rule_set if version else None
        if version is None or rules is None:
            move_on(monitor, {"position": reign_end or end, "error": None, "stalls": 0})
            return
        started = monotonic()
        evaluator, past = self.begin(monitor, stamp, version, rules)
        events = [event for event, _ in stored.between(monitor.position, last, [*rules.inputs, CLOCK])]
        events = [event for event in events if event.type != CLOCK or event.fields["rules"] == monitor.key]
        timers = past.timers_before(max(event.time_us for event in events), self.timers_max) if events else []
        held = loads.held_between(monitor.position, last) if events else set()
        found = past.found_by_reruns(last)
        taken = sorted(events + found, key=position_of) if found else events
        untaken = run_batch(evaluator, taken, unfired(timers), settings.LIMITS.window_entries, held)
        changes: dict[str, object] = {"position": untaken.position - 1 if untaken else last}
        if any(event.type != CLOCK for event in events):
            changes["fed_at"] = clock.now()
        commit(Batch(monitor, stamp, version.id, evaluator, past, quiet), changes | state_of(monitor, evaluator))
        self.kept, self.has_crashed = ((version.id, monitor.commits + 1, stamp), evaluator), False
        fitting = int(self.size * BATCH_S / max(monotonic() - started, 1e-3))
        self.size = max(1, min(fitting, 4 * self.size if untaken or last < end else self.size, BATCH_MAX))

    def retry(self, monitor: Monitor, stamp: str) -> None:
        """Evaluate again what an operator has asked for."""
        asked = list(monitor.failures.filter(is_retried=True).order_by("id")[: self.size])
        settled = RuleFailure.objects.filter(id__in=[failure.id for failure in asked])
        version, _ = reign(monitor)
        rules = rules_of(version).rule_set if version else None
        if version is None or rules is None:
            settled.delete()
            return
        evaluator, past = self.begin(monitor, stamp, version, rules)
        for rule, position in dict.fromkeys((failure.rule, failure.position) for failure in asked):
            for event in stored.at_positions([position]):
                placed = past.placed([(event, None)])
                evaluator.try_again(rule, placed[0][0] if placed else shifted(event))

        @transactional
        def commit_and_settle() -> None:
            commit(Batch(monitor, stamp, version.id, evaluator, past), state_of(monitor, evaluator))
            settled.delete()

        commit_and_settle()

    @property
    def timers_max(self) -> int:
        return TIMERS_PER_EVENT * self.size

    def begin(self, monitor: Monitor, stamp: str, version: Version, rules: RuleSet) -> tuple[Evaluator, MonitorPast]:
        # It is taken out while it changes, so that an error half-way leaves no half-filled windows behind.
        (state, evaluator), self.kept = self.kept or (None, None), None
        if evaluator is None or state != (version.id, monitor.commits, stamp):
            index_keys(rules_of(version))
            evaluator = Evaluator(rules, self.functions(version), settings.LIMITS.event_bytes)
        past = MonitorPast(monitor, rules)
        evaluator.begin(past, monitor.clock_us, monitor.place, self.timers_max)
        evaluator.seconds.clear()
        # It costs a query for each derived event, and the log's unique ids tell when it is needed.
        evaluator.is_wary = self.has_crashed
        return evaluator, past


def state_of(monitor: Monitor, evaluator: Evaluator) -> dict[str, object]:
    figures = with_batch(monitor.figures, evaluator)
    return {"place": evaluator.position, "clock_us": evaluator.clock_us, "figures": figures, "error": None, "stalls": 0}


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
