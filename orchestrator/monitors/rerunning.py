"""Running a live file's rules over the stored past, beside its monitor.

What a rerun finds is appended as the monitor's own, at a place that is its position in the log. The monitor takes it
into its windows when it gets there. Ids follow from rule and trigger, so whichever comes second adds nothing.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain

from django.conf import settings

from bpmn.errors import Conflict, NotFound
from bpmn.feel import Scope
from orchestrator import clock
from orchestrator.audit.log import record
from orchestrator.catalog.models import Version
from orchestrator.database import insert_rows, query, transactional
from orchestrator.events import rules_of, stored
from orchestrator.events.models import Quiet
from orchestrator.monitors import publishing
from orchestrator.monitors.committing import TIMER, append, end_if_frozen, insert_derivations
from orchestrator.monitors.history import History
from orchestrator.monitors.models import Monitor, PendingTimer, Takeover
from orchestrator.monitors.progress import log_end
from orchestrator.monitors.watching import Watchers
from orchestrator.people.actors import Actor, Role
from orchestrator.rules.derivations import RuleSet
from orchestrator.rules.document import unknown
from orchestrator.rules.evaluator import SHIFT
from orchestrator.rules.firing import Derived
from orchestrator.rules.rerunning import Precedent, Rerun, narrowed
from orchestrator.rules.times import BEGINNING_US, END_US, to_us
from orchestrator.tables.records import chunks

# Senders and monitors wait for one commit at most.
BATCH = 1000
REASONS_MAX = 20
PAUSE_S = 0.1
HELD = "what it has found is kept, but the number of entries that these rules hold in memory"


@dataclass(frozen=True)
class Request:
    file: str
    rules: Collection[str] = ()
    """With none, all."""
    since_us: int = BEGINNING_US
    publish_since_us: int = END_US


@dataclass
class Tally:
    """Stored with each batch, so that a run which was interrupted goes on from there."""

    reached_us: int
    added: dict[str, int] = field(default_factory=dict)
    published: dict[str, int] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)
    """By rule and reason."""


def latest_takeover(file: str) -> tuple[Takeover, RuleSet]:
    takeovers = Takeover.objects.filter(monitor__key=file).select_related("version")
    if (takeover := takeovers.order_by("position", "id").last()) is None:
        raise NotFound(unknown("deployed file with rules", file, Monitor.objects.values_list("key", flat=True)))
    if (rules := rules_of(takeover.version).rule_set) is None:
        raise NotFound(f"{takeover.version.file} has no rules any more")
    return takeover, rules


class HistoryRun:
    def __init__(self, request: Request, functions: Callable[[Version], Scope], by: Actor) -> None:
        by.require(Role.DESIGNER)
        self.request, self.functions, self.by = request, functions, by
        self.takeover, rules = latest_takeover(request.file)
        for name in (name for name in request.rules if name not in rules.rules):
            raise NotFound(unknown("rule", name, rules.rules))
        self.rules = narrowed(rules, request.rules or rules.rules)
        self.name = f"{request.since_us} {' '.join(self.rules.rules)}"
        self.tally = Tally(**self.takeover.reruns.get(self.name, {"reached_us": request.since_us}))
        self.timers_set = 0

    def run(self, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Tally:
        monitor = self._caught_up()
        # In this order, so that a timer which fires meanwhile is seen either as set or as fired.
        timers = set(PendingTimer.objects.filter(monitor=monitor).values_list("rule", "moment", "trigger"))
        [(self.stamp, end)] = query("SELECT stamp, position FROM orchestrator_log")
        history = History(monitor, self.rules, end, max(monitor.clock_us, to_us(clock.now())))
        firings = chain.from_iterable(history.instants({row.rule for row in self.rules.outputs}))
        precedent, functions = Precedent(timers, live_after(monitor), firings), self.functions(self.takeover.version)
        rerun = Rerun(self.rules, functions, settings.LIMITS.event_bytes, precedent, self.tally.reached_us)
        total, done, saved = history.count(rerun.reads), 0, 0
        for instant in history.instants(rerun.reads):
            rerun.play(instant, history.until_us)
            done += len(instant)
            if done - saved >= BATCH or len(rerun.derived) >= BATCH:
                self._save(monitor, rerun, min(instant[0].time_us + 1, history.until_us))
                on_progress(saved := done, max(done, total))
                settings.LIMITS.check("rerun_entries", rerun.entries_held, HELD)
        if done:
            rerun.advance(history.until_us)
        self._save(monitor, rerun, history.until_us)
        # It must have passed a timer's trigger before it gets the timer.
        self._finish(self._caught_up(), rerun)
        on_progress(done, done)
        return self.tally

    def _caught_up(self) -> Monitor:
        """Follows the log itself, if nobody else does."""
        end = log_end()
        with Watchers(self.functions) as watchers:
            while (monitor := Monitor.objects.get(id=self.takeover.monitor_id)).position < end:
                if monitor.error:
                    raise Conflict(f"the monitor of {monitor.key} is stuck, and must go on first: {monitor.error}")
                if not watchers.step(only_events=True):
                    time.sleep(PAUSE_S)
        return monitor

    def _save(self, monitor: Monitor, rerun: Rerun, reached_us: int) -> None:
        for made in chunks(rerun.hand_over(), BATCH):
            positions, self.tally = self._commit(monitor, rerun, made)
            rerun.located |= positions
        failures = self.tally.failures
        for failure in rerun.failures:
            reason = f"{failure.rule or 'The rules'}: {failure.reason}"
            reason = reason if reason in failures or len(failures) < REASONS_MAX else "for other reasons"
            failures[reason] = failures.get(reason, 0) + 1
        rerun.failures.clear()
        if reached_us > self.tally.reached_us:
            self.tally.reached_us = reached_us
            self._note(self.tally)

    @transactional
    def _commit(self, monitor: Monitor, rerun: Rerun, made: Sequence[Derived]) -> tuple[dict[int, int], Tally]:
        """Returns where they are in the log. It changes nothing in memory, as a deadlock runs it again."""
        end_if_frozen()
        if stored.lock_log().stamp != self.stamp:
            raise Conflict("events were erased meanwhile; run this again, and it goes on without them")
        positions = already_logged(made)
        made = [item for item in made if item.event.position not in positions]
        new = append(made, self.rules.types, self.stamp)
        positions |= {item.event.position: logged.event.position for item, logged in zip(made, new, strict=True)}
        causes = {place: at for item in made for place in item.causes if (at := rerun.position_of(place))}
        origins = [(item, positions[item.event.position] << SHIFT) for item in made]
        insert_derivations(monitor, self.takeover.version_id, origins, causes | positions)
        # They are in time order. Other files' monitors publish nothing for a quiet stretch either.
        quiet = [item.event.position for item in new if item.event.time_us < self.request.publish_since_us]
        if quiet:
            Quiet.objects.create(first=quiet[0], last=quiet[-1], loaded_us=to_us(clock.now()))
        sent = publishing.send(monitor, new[len(quiet) :])
        added = Counter(self.tally.added) + Counter(item.event.type for item in new)
        published = Counter(self.tally.published) + Counter(item.event.type for item in sent)
        self._note(tally := Tally(self.tally.reached_us, dict(added), dict(published), self.tally.failures))
        return positions, tally

    @transactional
    def _note(self, tally: Tally | None) -> None:
        if latest_takeover(self.request.file)[0] != self.takeover:
            raise Conflict(f"a new version of {self.request.file} was deployed meanwhile; run this again for that one")
        takeover = Takeover.objects.select_for_update(no_key=True).get(id=self.takeover.id)
        takeover.reruns.pop(self.name, None)
        takeover.reruns |= {self.name: vars(tally)} if tally else {}
        takeover.save(update_fields=["reruns"])

    @transactional
    def _finish(self, monitor: Monitor, rerun: Rerun) -> None:
        timers = [(timer, at) for timer in rerun.timers_left_over() if (at := rerun.position_of(timer.position))]
        derived = [at for timer, at in timers if timer.trigger and self.rules.types[timer.trigger.type].is_derived]
        sql = "SELECT position, place FROM orchestrator_derivation WHERE position = ANY(%s) AND monitor_id + 0 = %s"
        places = dict(query(sql, derived, monitor.id))
        rows = [(monitor.id, t.due_us, places.get(at, at << SHIFT), t.rule, t.moment, at) for t, at in timers]
        insert_rows(PendingTimer, (*TIMER, "trigger"), rows, "ON CONFLICT DO NOTHING")
        self.timers_set = len(rows)
        self._note(None)
        details = {"rules": list(self.rules.rules), "added": self.tally.added, "published": self.tally.published}
        record(self.by.name, "RerunRules", f"rules {monitor.key}", "", **details)


def live_after(monitor: Monitor) -> dict[str, int]:
    first: dict[str, int] = {}
    for takeover in monitor.takeovers.select_related("version").order_by("-position"):
        if rules := rules_of(takeover.version).rule_set:
            first |= dict.fromkeys(rules.rules, takeover.position)
    return first


def already_logged(made: Sequence[Derived]) -> dict[int, int]:
    """By place. An event that was erased counts, so that it does not come back."""
    places: dict[str, dict[str, int]] = defaultdict(dict)
    for item in made:
        places[item.event.type][item.event.id] = item.event.position
    return {
        places[name][id_]: logged if isinstance(logged, int) else logged.position
        for name in places
        for id_, logged in stored.with_ids(name, list(places[name])).items()
    }
