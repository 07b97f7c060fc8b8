"""Instances that would be stored only to be deleted a moment later, run to their end in memory.

It is the same engine with the same handlers, less the snapshots, jobs and history that make a step survive a crash.
Nothing leaves an instance before it has ended, so one that does anything else is dropped and sent the ordinary way.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings

from bpmn import engine
from bpmn.engine import commands as orders
from bpmn.engine import effects
from bpmn.errors import Rejection
from bpmn.feel import from_python
from orchestrator import catalog, clock, processes
from orchestrator.events import log
from orchestrator.events.declared import publications
from orchestrator.processes.definitions import Definitions
from orchestrator.processes.leases import Job
from orchestrator.processes.models import Trigger
from orchestrator.replay.acts import is_automatic
from orchestrator.replay.outcomes import ENDED, Outcome, ending_in, flagging_ends, name_of
from orchestrator.replay.period import Period
from orchestrator.replay.sides import Side
from orchestrator.rules import Publication
from workers.runner import Runner

PASSING = (effects.ElementEntered, effects.ElementLeft, effects.FlowTaken, effects.VariablesChanged, effects.WaitEnded)


@dataclass(slots=True)
class Trip:
    item: log.Checked
    message: processes.SendMessage
    version: int
    stepper: engine.Stepper
    jobs: list[effects.JobCreated] = field(default_factory=list)
    facts: list[effects.DecisionEvaluated | effects.MessageSent] = field(default_factory=list)
    end: str | None = None
    is_dropped: bool = False

    def step(self, order: orders.Command) -> None:
        try:
            done = self.stepper.step(order)
        except Exception:
            self.is_dropped = True
            return
        for effect in done:
            if type(effect) in PASSING:
                continue
            if isinstance(effect, effects.JobCreated):
                self.jobs.append(effect)
            elif isinstance(effect, effects.DecisionEvaluated | effects.MessageSent):
                self.facts.append(effect)
            elif isinstance(effect, effects.ProcessEnded):
                self.end = effect.element
            else:
                self.is_dropped = True


class Express:
    """`runners` are those of the topics that only read."""

    def __init__(self, side: Side, runners: Mapping[str, Runner], period: Period) -> None:
        self.runners, self.period, self.deployed = runners, period, catalog.current()
        self.definitions = Definitions(self.deployed, self.deployed.revision)
        starts = {each.name: each for each in Trigger.objects.filter(kind="message")}
        self.routes, self.refused = publications(), Counter[str]()
        self.lines: dict[str, tuple[Publication, Trigger]] = {}
        for name in side.messaging:
            [sent, *more] = [route for route in self.routes[name] if isinstance(route, Publication)]
            start = None if more or sent.correlate or sent.message in side.awaited else starts.get(sent.message)
            if start and is_automatic(self.definitions.process(start.version_id), runners):
                self.lines[name] = sent, start
                self.routes[name] = [route for route in self.routes[name] if route != sent]
        # With others beside them, the order of the messages would change.
        self.is_open = bool(self.lines) and self.lines.keys() == side.messaging

    def run(self, batch: Sequence[log.Checked]) -> list[Outcome]:
        """Log these events, and work off what they start."""
        now, results = clock.now(), log.append(batch, self.routes, {})
        logged = (
            item for item, it in zip(batch, results, strict=True) if isinstance(it, log.Logged) and not it.repeated
        )
        trips = [self.started(item, now) for item in logged if item.event.type in self.lines]
        while waiting := [trip for trip in trips if trip.jobs and not trip.is_dropped]:
            self.work(waiting, now)
        commands = []
        for trip in trips:
            sent = (fact for fact in trip.facts if isinstance(fact, effects.MessageSent))
            trip.is_dropped |= trip.end is None
            commands += (
                [trip.message]
                if trip.is_dropped
                else [processes.SendMessage(it.name, it.key, it.variables) for it in sent]
            )
        self.refused.update(str(it) for it in (*results, *processes.apply(commands)) if isinstance(it, Exception))
        return [self.outcome(it) for it in trips if not it.is_dropped and self.period.holds(it.item.event.time_us)]

    def started(self, item: log.Checked, now: datetime) -> Trip:
        publication, start = self.lines[item.event.type]
        message = log.message(item, publication, {})
        trip = Trip(item, message, start.version_id, engine.Stepper(None, now, self.definitions, settings.LIMITS))
        id = str(item.event.position)
        trip.step(orders.Start(start.version_id, message.variables, item.event.id, start.element, instance=id))
        return trip

    def work(self, trips: list[Trip], now: datetime) -> None:
        by_topic = defaultdict(list)
        for trip in trips:
            created = trip.jobs.pop(0)
            try:
                variables, event = trip.stepper.variables(created.token), trip.item.event
            except Rejection:
                continue  # A terminating end or an error has cancelled it.
            about = event.position, 1, event.position, created.element, None, event.id, trip.version
            job = Job(*about, self.deployed.revision, created.topic, now, variables)
            by_topic[created.topic].append((trip, created.token, job))
        for topic, work in by_topic.items():
            results = self.runners[topic].results_for([job for *_, job in work])
            for (trip, token, _), result in zip(work, results, strict=True):
                try:
                    if isinstance(result, Exception):
                        raise Rejection from result
                    trip.step(orders.Complete(token, from_python(dict(result or {}))))
                except Rejection:
                    trip.is_dropped = True

    def outcome(self, trip: Trip) -> Outcome:
        process, name = self.definitions.process(trip.version), f"{trip.item.event.type} {trip.item.event.id}"
        tables, has_alerted = ending_in(trip.facts)
        flags = name if has_alerted or trip.end in flagging_ends(process) else None
        return Outcome(name, ENDED, trip.end or "", name_of(process, trip.end), tables, flags, process=process.key)
