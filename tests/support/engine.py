"""One instance on the pure engine, with its waits kept from the effects alone, as storage keeps them."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from bpmn.diagram import read_diagram
from bpmn.engine import Limits, step, variables
from bpmn.engine import effects as fx
from bpmn.engine.commands import Complete, Retry, SetVariables, Start, ThrowError

MONDAY = datetime(2027, 1, 4, 9, tzinfo=UTC)
KINDS = {
    fx.JobCreated: "job",
    fx.TaskCreated: "task",
    fx.TimerSet: "timer",
    fx.Subscribed: "subscription",
    fx.IncidentRaised: "incident",
}


class Shelf:
    """A catalog in memory. A process's version is its place in the list."""

    def __init__(self, *diagrams, decisions=()):
        self.processes = []
        self.decisions = dict(decisions)
        for diagram in diagrams:
            self.deploy(diagram)

    def deploy(self, diagram):
        self.processes += read_diagram("test.bpmn", diagram if isinstance(diagram, bytes) else diagram.xml()).processes

    def process(self, version):
        return self.processes[version]

    def find_process(self, key, caller):
        return next((version for version, process in enumerate(self.processes) if process.key == key), None)

    def find_decision(self, key, caller):
        return self.decisions.get(key)


class Run:
    def __init__(self, shelf, limits=None, now=MONDAY):
        self.shelf, self.limits, self.now = shelf, limits or Limits(), now
        self.snapshot = None
        self.effects, self.waits, self.visits = [], {}, {}

    def do(self, command):
        result = step(self.snapshot, command, self.now, self.shelf, self.limits)
        self.snapshot = result.snapshot
        self.record(result.effects)
        return self

    def record(self, effects):
        """Also checks what storage relies on: waits and visits begin once, end once, and end with the instance."""
        self.effects += effects
        for effect in effects:
            if isinstance(effect, fx.Wait):
                assert self.waits.setdefault(effect.token, effect) is effect
            elif isinstance(effect, fx.WaitEnded):
                assert KINDS[type(self.waits.pop(effect.token))] == effect.kind
            elif isinstance(effect, fx.ElementEntered):
                assert effect.scope == 0 or effect.scope in self.visits
                assert self.visits.setdefault(effect.token, effect) is effect
            elif isinstance(effect, fx.ElementLeft):
                assert self.visits.pop(effect.token).element == effect.element
            elif isinstance(effect, fx.ProcessMigrated):
                for token, element in effect.moved:
                    for known in (self.waits, self.visits):
                        if token in known:
                            known[token] = replace(known[token], element=element)
            elif isinstance(effect, fx.ProcessEnded) and effect.call == 0:
                assert not self.waits and not self.visits
                assert effect is effects[-1]

    def all(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def open(self, kind=fx.Wait, element=None):
        return [wait for wait in self.waits.values() if isinstance(wait, kind) and element in (None, wait.element)]

    def waiting_at(self):
        """The elements with an open job, task or incident."""
        return sorted(wait.element for wait in self.open((fx.JobCreated, fx.TaskCreated, fx.IncidentRaised)))

    def completed(self):
        left = self.all(fx.ElementLeft)
        return Counter(each.element for each in left if each.call == 0 and not each.cancelled and not each.body)

    @property
    def ended(self):
        return isinstance(self.effects[-1], fx.ProcessEnded) and self.effects[-1].call == 0

    def ended_at(self):
        return self.effects[-1].element if self.ended else None

    def variables(self, element=None):
        return variables(self.snapshot, self.open(element=element)[0].token if element else 0)

    def incident(self):
        [incident] = self.open(fx.IncidentRaised)
        return incident

    def complete(self, element, /, **results):
        return self.do(Complete(self.open(element=element)[0].token, results))

    def fail(self, element, code, /, **results):
        return self.do(ThrowError(self.open(element=element)[0].token, code, "it failed", results))

    def set(self, **values):
        return self.do(SetVariables(values))

    def retry(self):
        return self.do(Retry(self.incident().token))

    def subscriptions(self, kind, name):
        return [wait for wait in self.open(fx.Subscribed) if (wait.kind, wait.name) == (kind, name)]

    def send(self, name, /, **payload):
        return self.do(Complete(self.subscriptions("message", name)[0].token, payload))

    def signal(self, name, payload=None):
        for wait in self.subscriptions("signal", name):
            if wait.token in self.waits:
                self.do(Complete(wait.token, payload or {}))
        return self

    def advance(self, **length):
        """Move the clock, and fire each timer on the way at its time."""
        until = self.now + timedelta(**length)
        while due := [wait for wait in self.open(fx.TimerSet) if wait.due <= until]:
            first = min(due, key=lambda wait: wait.due)
            self.now = max(self.now, first.due)
            self.do(Complete(first.token))
        self.now = until
        return self


def start(*diagrams, decisions=(), limits=None, now=MONDAY, key="", **values):
    """Start the first of these processes, with these variables."""
    return Run(Shelf(*diagrams, decisions=decisions), limits, now).do(Start(0, values, key))
