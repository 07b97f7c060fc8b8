"""Seeded diagrams of nested blocks, which always can end, and random walks through them."""

import itertools

from bpmn.engine import effects as fx
from bpmn.engine.commands import Complete, SetVariables, ThrowError
from tests.support import diagrams as d

VARIABLES = {"yes": True, "no": False, "alarm": False, "items": [1, None, 3], "count": 0}


class Generator:
    def __init__(self, random):
        self.random = random
        self.numbers = itertools.count()
        self.callees = []

    def xml(self):
        main = self.block(self.block(d.process("main"), 3), 2).end()
        return d.definitions(main, *self.callees)

    def name(self, kind):
        return f"{kind}{next(self.numbers)}"

    def block(self, path, depth):
        leaves = [self.job, self.user_task, self.script, self.catch, self.signal]
        nested = [self.sequence, self.gateways, self.gateways, self.race, self.scope, self.scope, self.call]
        nested += [self.undone, self.discriminator, self.ad_hoc]
        return self.random.choice(nested if depth and self.random.random() < 0.85 else leaves)(path, depth - 1)

    def event(self):
        timers = [d.timer("PT1H"), d.timer(cycle="R2/PT1H")]
        return self.random.choice([*timers, d.message("news"), d.signal("bell"), d.condition("=alarm")])

    def loop(self):
        each = d.for_each("=items", sequential=self.random.random() < 0.5, output="=item", into="outputs")
        early = d.for_each("=items", until="=numberOfCompletedInstances = 2")
        return self.random.choice(["", "", "", "", each, early, d.repeat(maximum=2)])

    def job(self, path, depth):
        return path.service_task(self.name("job"), loop=self.loop(), headers={"model": "m"})

    def user_task(self, path, depth):
        return path.user_task(self.name("user"), inputs={"own": "=count"}, outputs={"count": "=count + 1"})

    def script(self, path, depth):
        return path.script(self.name("script"), "=count + 1", "count")

    def catch(self, path, depth):
        return path.catch(self.name("catch"), self.event())

    def signal(self, path, depth):
        return path.catch(self.name("catch"), d.timer("PT1M")).throw(self.name("ring"), d.signal("bell"))

    def sequence(self, path, depth):
        return self.block(self.block(path, depth), depth)

    def gateways(self, path, depth):
        kind = self.random.choice(["parallel", "inclusive", "exclusive"])
        fork, join = self.name("fork"), self.name("join")
        path.add(f"{kind}Gateway", fork)
        for guard in self.random.sample(["=yes", "=no", "=yes"], 3):
            self.block(path.at(fork).when(None if kind == "parallel" else guard), depth).to(join)
        return path.at(None).add(f"{kind}Gateway", join)

    def discriminator(self, path, depth):
        fork, join = self.name("fork"), self.name("first")
        self.block(path.parallel(fork), depth).to(join)
        self.block(path.at(fork), depth).to(join)
        return path.at(None).add("complexGateway", join, inside=d.tag("activationCondition", "=activationCount = 1"))

    def race(self, path, depth):
        fork, join = self.name("race"), self.name("join")
        path.event_gateway(fork)
        for _ in range(2):
            self.block(self.catch(path.at(fork), depth), depth).to(join)
        return path.at(None).exclusive(join)

    def scope(self, path, depth):
        body = self.block(d.path().start(self.name("start")), depth).service_task(self.name("fallible"))
        body.end(None, self.random.choice([None, d.TERMINATE, d.error("oops"), d.escalation("late")]))
        if self.random.random() < 0.5:
            trigger = d.started_by(self.event(), interrupting=self.random.random() < 0.5)
            body.event_subprocess(self.name("handler"), self.user_task(trigger, depth))
        merge = self.name("merge")
        boundaries = [
            d.on(d.error("oops")).to(merge),
            d.on(self.event()).to(merge),
            self.user_task(d.on(self.random.choice([self.event(), d.escalation()]), interrupting=False), depth),
        ]
        return path.subprocess(self.name("scope"), body, loop=self.loop(), boundaries=boundaries).exclusive(merge)

    def call(self, path, depth):
        key = self.name("callee")
        self.callees.append(self.block(d.Path(key).start(self.name("start")), depth).end())
        return path.call(self.name("call"), key, loop=self.loop())

    def undone(self, path, depth):
        body = d.path()
        for _ in range(2):
            body.service_task(self.name("book"), loop=self.loop(), undo=d.path().user_task(self.name("unbook")))
        self.block(body, depth).end(None, d.CANCEL)
        merge = self.name("merge")
        cancelled = d.on(d.CANCEL).to(merge)
        return path.subprocess(self.name("deal"), body, "transaction", boundaries=[cancelled]).exclusive(merge)

    def ad_hoc(self, path, depth):
        body = self.job(self.user_task(d.path(), depth).at(None), depth)
        ordering = self.random.choice(["Parallel", "Sequential"])
        return path.subprocess(self.name("free"), body, "adHocSubProcess", ordering=ordering)


def next_command(run, random):
    """Mostly work, sometimes an event."""
    work = run.open((fx.JobCreated, fx.TaskCreated))
    if work and random.random() < 0.85:
        wait = random.choice(work)
        fails = wait.element.startswith("fallible") and random.random() < 0.3
        return ThrowError(wait.token, "oops") if fails else Complete(wait.token, {"last": wait.element})
    calls = [0, *(called.call for called in run.all(fx.ProcessCalled) if called.call in run.visits)]
    alarms = [SetVariables({"alarm": random.random() < 0.5}, token=random.choice(calls))]
    return random.choice(alarms + [Complete(wait.token) for wait in run.open((fx.TimerSet, fx.Subscribed))])
