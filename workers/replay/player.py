"""One solution, taken through a recorded period by the code that runs it in earnest. It lives in a helper process."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial

from django.db.models import Count
from msgspec import Struct

from orchestrator import monitors, processes, scoring, solutions
from orchestrator.database import execute, query
from orchestrator.events import deliveries, log, replies
from orchestrator.monitors.models import Monitor, RuleFailure
from orchestrator.processes import leases, models
from orchestrator.processes.due import do_what_is_due
from orchestrator.processes.leases import Job
from orchestrator.processes.models.unread import Unread
from orchestrator.replay.derived import derived_in
from orchestrator.replay.outcomes import STOPPED, Outcome, outcomes_of, roots_in
from orchestrator.replay.period import Period, moment
from orchestrator.replay.sides import Side
from orchestrator.replay.tape import STRETCH, Recorded, Stretch
from orchestrator.retention.deleting import delete_trees
from orchestrator.rules.batches import CLOCK
from orchestrator.rules.times import BEGINNING_US, DEFAULT_ZONE, END_US, local_to_us
from orchestrator.rules.topics import Call
from orchestrator.tables.records import chunks
from workers.builtin.emit import events_of, log_all
from workers.deliveries import ask, error_of
from workers.extensions import BUILT_IN_PROVIDERS
from workers.handlers import Handler, registry
from workers.replay import pace
from workers.replay.abandoning import Abandoning
from workers.replay.echoes import Echoes, emitted
from workers.replay.express import Express
from workers.replay.feeding import Feeder
from workers.replay.pruning import prune
from workers.replay.stand_ins import StandIns
from workers.rule_functions import functions_for
from workers.runner import LEASE, Runner
from workers.scenarios.stage import HARMLESS

BATCH = 1000
EMIT_TOPIC = "casewright.emit"
REASONS_MAX = 10


class Played(Struct):
    """What has come of it since the last such report."""

    outcomes: list[Outcome]
    counts: dict[str, Counter[str]]


class Player:
    def __init__(self, files: Mapping[str, bytes], period: Period, labelled: set[str], open_us: dict[str, int]) -> None:
        self.side, self.period, self.labelled = Side(files), period, labelled
        self.now_us, self.now = 0, moment(0)
        self.ahead: deque[Stretch] = deque()
        self.echoes, self.abandoning = Echoes(), Abandoning(open_us)
        starts = {key: [start.element for start in each.starts] for key, each in self.side.processes.items()}
        self.stand_ins = StandIns(starts, HARMLESS)
        self.span_us = pace.span_us(files, self.side.processes.values())
        self.watchers = monitors.Watchers(functions_for)
        self.outcomes: list[Outcome] = []
        self.unasked: Counter[str] = Counter()
        self.read_position = 0
        self.checked_root = self.newest_root = 0
        handlers = {topic: replace(registry[topic], keep=None) for topic in HARMLESS}
        handlers[EMIT_TOPIC] = Handler(EMIT_TOPIC, self.emit, None)
        handlers[scoring.EXPLAIN_TOPIC] = Handler(scoring.EXPLAIN_TOPIC, lambda _: {"reasons": []}, None)
        self.runners = {topic: Runner(handler) for topic, handler in handlers.items()}

    def deploy(self) -> None:
        solutions.deploy(solutions.Solution("draft", self.side.files))
        # The recorded starts of a timer are played like any others.
        models.Trigger.objects.filter(kind="timer").delete()
        self.feeder, self.has_rules = Feeder(), Monitor.objects.exists()
        reading = {topic: runner for topic, runner in self.runners.items() if topic != EMIT_TOPIC}
        self.express = Express(self.side, reading, self.period)

    def set_clock(self, time_us: int) -> None:
        self.now_us, self.now = time_us, moment(time_us)

    def warm(self, stretch: Stretch) -> Played:
        batch: list[Recorded] = []
        for event in (*filter(self.feeder.takes, stretch.events), None):
            if batch and (not event or CLOCK in (event.type, batch[0].type) or event.logged_us != batch[0].logged_us):
                self.set_clock(batch[0].logged_us)
                self.feeder.feed(batch)
                self.follow_rules()
                batch = []
            batch += [event] if event else []
        self.set_clock(0)
        self.read_position = monitors.log_end()
        return Played([], {})

    def take(self, stretch: Stretch) -> Played:
        """It stays a stretch behind, so that it knows what the live solution was about to emit."""
        stretch.events = list(filter(self.feeder.takes, stretch.events))
        self.echoes.expect(stretch.events)
        self.stand_ins.expect(stretch)
        self.abandoning.expect(stretch)
        if stretch.until_us > BEGINNING_US or stretch.events:
            self.ahead.append(stretch)
        while len(self.ahead) > 1:
            self.play(self.ahead.popleft())
        return self.report()

    def finish(self) -> Played:
        """What was begun in the period goes on up to today, as it did in earnest."""
        while self.ahead:
            self.play(self.ahead.popleft())
        self.run_before(self.period.now_us + 1)
        while roots := list(models.Instance.objects.filter(call=0).values_list("id", flat=True)[:STRETCH]):
            self.take_out(roots)
        played, failures = self.report(), RuleFailure.objects.values_list("rule").annotate(count=Count("*"))
        played.counts |= {"left_out": +self.echoes.left_out, "lacking": self.feeder.lacking, "unasked": self.unasked}
        played.counts["refused"] = Counter(dict((self.feeder.refused + self.express.refused).most_common(REASONS_MAX)))
        reasons = RuleFailure.objects.order_by("id").values_list("reason", flat=True)
        played.counts["failures"] = Counter({f"{rule}: {reasons.filter(rule=rule)[0]}": n for rule, n in failures})
        return played

    def play(self, stretch: Stretch) -> None:
        batch: list[Recorded] = []
        limit_us = END_US
        for event in stretch.events:
            is_awaited = event.is_echo and not self.echoes.is_caused(event)
            if batch and (is_awaited or event.logged_us > limit_us or not joins(event, batch)):
                self.feed(batch)
                batch = []
            if not batch:
                # Of an event and an answer with the same time the event comes first, unless the answer caused it.
                self.run_before(event.logged_us + is_awaited)
                limit_us = min(event.logged_us + self.span_us, self.next_us())
            if not event.is_echo or self.echoes.passes(event):
                batch.append(event)
        if batch:
            self.feed(batch)
        self.run_before(stretch.until_us)
        self.tidy()
        prune(self.side, stretch.earliest_us)

    def feed(self, batch: list[Recorded]) -> None:
        self.set_clock(max(self.now_us, batch[-1].logged_us))
        if self.express.is_open and not (batch[0].is_quiet or batch[0].type == CLOCK):
            self.outcomes += self.express.run(list(map(self.feeder.checked, batch)))
        else:
            self.feeder.feed(batch)
        self.settle()

    def next_us(self) -> int:
        return min(self.stand_ins.next_us, self.timer_us())

    def timer_us(self) -> int:
        found: list[tuple[datetime]] = query(
            "SELECT due FROM orchestrator_timer WHERE due IS NOT NULL ORDER BY due LIMIT 1"
        )
        return min(local_to_us(found[0][0], DEFAULT_ZONE) if found else END_US, self.abandoning.next_us)

    def run_before(self, limit_us: int) -> None:
        while (at_us := min(self.stand_ins.next_us, timer_us := self.timer_us())) < limit_us:
            self.set_clock(max(self.now_us, at_us))
            latest_us = min(limit_us - 1, timer_us)
            self.stand_ins.come(min(at_us + pace.FINE_US, latest_us), min(at_us + self.span_us, latest_us))
            self.settle()
            if timer_us <= self.now_us:
                while do_what_is_due():
                    self.settle()
                self.abandon()

    def settle(self) -> None:
        while self.work() | self.follow_rules() | self.ask_providers() or self.stand_ins.give() or self.broadcast():
            pass
        self.abandoning.watch(self.now_us, self.stand_ins.origins)

    def work(self) -> bool:
        topics = sorted(leases.topics_with_work() & self.runners.keys())
        for runner in map(self.runners.__getitem__, topics):
            if jobs := leases.claim(runner.handler.topic, runner.worker, BATCH, LEASE):
                runner.report(jobs, runner.results_for(jobs))
        return bool(topics)

    def follow_rules(self) -> bool:
        steps = 0
        while self.has_rules and self.watchers.step(only_events=True):
            steps += 1
        return steps > 0

    def broadcast(self) -> bool:
        return bool(query("SELECT 1 FROM orchestrator_broadcast LIMIT 1")) and do_what_is_due()

    def emit(self, job: Job) -> None:
        def is_recorded(sent: dict[str, object]) -> bool:
            checked = log.check(sent, self.feeder.types, END_US)
            if isinstance(checked, Exception):
                return False
            return self.echoes.claim(emitted(checked.event.type, checked.event.fields), self.now_us)

        log_all([event for event in events_of(job) if not is_recorded(event)], job)

    def ask_providers(self) -> bool:
        """Nothing is posted. A provider that is not built in gives only the replies that it gave then."""
        attempts = deliveries.claim(BATCH) if self.side.has_deliveries and deliveries.is_any_due() else []
        for attempt in attempts:
            if isinstance(call := attempt.route, Call):
                is_recorded = self.echoes.claim((call.reply, replies.reply_id(call, attempt.event)), self.now_us)
                if not is_recorded and error_of(partial(ask, BUILT_IN_PROVIDERS, call, attempt.event)):
                    self.unasked[call.provider] += 1
            deliveries.end(attempt)
        return bool(attempts)

    def abandon(self) -> None:
        if roots := self.abandoning.due(self.now_us):
            self.take_out(roots, cancel=True)
            self.settle()

    def tidy(self) -> None:
        """What has ended leaves the database, and so does what only an answer that will never come could move."""
        ended = query("SELECT id FROM orchestrator_instance WHERE call = 0 AND ended_at IS NOT NULL")
        sql = """SELECT id, process, business_key FROM orchestrator_instance r
                 WHERE id > %s AND id <= %s AND call = 0 AND ended_at IS NULL AND start_key IS NULL
                 AND NOT EXISTS (SELECT 1 FROM orchestrator_timer WHERE root_id = r.id)
                 AND NOT EXISTS (SELECT 1 FROM orchestrator_subscription WHERE root_id = r.id)"""
        idle = query(sql, self.checked_root, self.newest_root)
        awaited = self.stand_ins.names() if idle else set()
        stuck = [id for id, process, key in idle if self.stand_ins.name_of(id, process, key) not in awaited]
        self.checked_root = self.newest_root
        self.newest_root = max(self.newest_root, query("SELECT max(id) FROM orchestrator_instance")[0][0] or 0)
        self.take_out([*(id for (id,) in ended), *stuck])
        self.stand_ins.forget_before(self.now_us)
        self.abandoning.forget_before(self.now_us)
        for table in (Unread._meta.db_table, "orchestrator_outgoing", "orchestrator_auditentry"):
            execute(f"DELETE FROM {table}")

    def take_out(self, ids: list[int], cancel: bool = False) -> None:
        for some in chunks(ids, STRETCH):
            roots = roots_in(models.Instance.objects.filter(id__in=some))
            self.outcomes += outcomes_of(roots, self.stand_ins.origins, self.period, is_replayed=True)
            if cancel:
                # So that a message which is held for their key starts the next.
                processes.apply([processes.CancelInstance(id) for id in some])
            delete_trees(some)
            self.stand_ins.forget(some)

    def report(self) -> Played:
        after, self.read_position = self.read_position, monitors.log_end()
        counts, derived = derived_in(after, self.read_position, self.side, self.labelled, self.period)
        refused = [
            Outcome(f"#{start.root}", STOPPED, "", f"Cannot start: {why[:200]}", {}, process=start.process)
            for start, why in self.stand_ins.refused
        ]
        outcomes, self.outcomes, self.stand_ins.refused = self.outcomes + derived + refused, [], []
        return Played(outcomes, {"derived": counts})


def joins(event: Recorded, batch: list[Recorded]) -> bool:
    return len(batch) < BATCH and event.is_quiet == batch[0].is_quiet and CLOCK not in (event.type, batch[0].type)
