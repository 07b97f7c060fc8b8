"""The rig on which one case runs."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.db.models import Max

from bpmn.dmn import Decision, Outcome
from bpmn.dmn.records import evaluations_in, record_of
from orchestrator import scoring
from orchestrator.monitors import Watchers, ticks
from orchestrator.processes import leases, models
from workers import builtin  # noqa: F401
from workers.deliveries import deliver_some
from workers.embedded import do_some
from workers.handlers import Handler, registry
from workers.rig import Rig
from workers.rule_functions import functions_for
from workers.runner import LEASE, Runner
from workers.scenarios.results import Decided
from workers.scenarios.script import Place, Script

# The built-in topics that touch nothing but the database.
HARMLESS = (
    scoring.FEATURES_TOPIC,
    scoring.SCORE_TOPIC,
    scoring.EXPLAIN_TOPIC,
    "casewright.emit",
    "casewright.documents",
)


class OutOfTime(Exception):
    pass


class Stage(Rig):
    def __init__(self, script: Script, start: datetime, check_time: Callable[[], None]) -> None:
        super().__init__({topic: registry[topic] for topic in HARMLESS})
        self.script, self.now, self.check_time = script, start, check_time
        self.stand_ins: dict[Place, object] = {}
        self.decided_alone: list[tuple[int, Decided]] = []
        """Each after the id of the last step before it."""
        self.looking_at: tuple[str, str | None] | None = None
        self.asked_about: Decided | None = None
        self.expected_incidents: set[int] = set()
        self.events_sent = self.strangers = 0
        self.watchers = Watchers(partial(functions_for, on_decided=self.note_decision), ticks.exact_time_us)

    def note_decision(self, decision: Decision, outcome: Outcome) -> None:
        """One that no process made: a rule, or the sheet itself."""
        last_step = models.Step.objects.aggregate(last=Max("id"))["last"] or 0
        evaluations = evaluations_in(record_of(decision, outcome), decision, outcome.rules, outcome.result)
        self.decided_alone += [
            (last_step, Decided(node.key, tuple(each.rules), each.result)) for node, each in evaluations
        ]

    def settle(self) -> None:
        """Job by job, as an element may have a stand-in while others with its topic have none."""
        is_busy = True
        while is_busy:
            self.check_time()
            ready = models.Job.objects.filter(available_at__lte=self.now).order_by("id")
            is_busy = False
            for id, topic, process, element in ready.values_list("id", "topic", "instance__process", "element"):
                if (place := Place(process, element)) in self.stand_ins:
                    is_busy |= self.answer_job(id, topic, self.stand_ins[place])
                elif topic in self.handlers:
                    is_busy |= self.run_job(id, self.handlers[topic])
            with self.watchers:
                is_busy |= do_some({}) | self.watchers.step() | deliver_some(reaches_outside=False)

    def answer_job(self, id: int, topic: str, result: object) -> bool:
        """`result` is what a handler would return or raise."""
        return self.run_job(id, Handler(topic, lambda _: result, None))

    def run_job(self, id: int, handler: Handler) -> bool:
        self.check_time()
        runner = Runner(handler)
        if jobs := leases.claim(handler.topic, runner.worker, 1, LEASE, [id]):
            runner.report(jobs, runner.results_for(jobs))
        return bool(jobs)
