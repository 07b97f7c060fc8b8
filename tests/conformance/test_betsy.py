"""betsy's execution cases. Its scripts are placeholders for each engine to fill in: here each becomes a job."""

import json
from datetime import timedelta

from lxml import etree

from bpmn.engine import effects as fx
from bpmn.engine import starts_on, variables
from bpmn.engine.commands import Complete, Start, ThrowError
from bpmn.errors import InvalidFiles
from tests.support.engine import MONDAY, Run, Shelf
from tests.support.programs import ROOT, shared

CAMUNDA = "{http://camunda.org/schema/1.0/bpmn}"
EXPRESSIONS = ("conditionExpression", "condition", "loopCondition", "completionCondition", "activationCondition")
SLOW_SCRIPTS = ("WAIT_TEN_SECONDS", "CREATE_TIMESTAMP_LOG_1", "CREATE_TIMESTAMP_LOG_2")
# Each is explained in docs/reference/processes/bpmn.md.
DIFFERENT = {
    "AdHocSubProcess_Parallel",
    "AdHocSubProcess_Sequential",
    "Conditional_StartEvent_EventSubProcess_NonInterrupting",
    "MultiInstance_ComplexBehavior",
    "MultiInstance_NoneBehavior",
    "MultiInstance_OneBehavior",
    "Timer_IntermediateTimeCycleEvent",
    "WCP09_Structured_Discriminator_MultiInstance",
    "WCP12_MultipleInstancesWithoutSynchronization",
}


def rewritten(path):
    root = etree.parse(path).getroot()
    for script in list(root.iter("{*}script")):
        task = script.getparent()
        task.attrib.update({f"{CAMUNDA}type": "external", f"{CAMUNDA}topic": script.text.strip()})
        task.remove(script)
    for expression in root.iter(*(f"{{*}}{name}" for name in EXPRESSIONS)):
        if (expression.text or "").strip():
            expression.text = f"${{{expression.text.strip()}}}"
    return etree.tostring(root)


class World:
    """The instances of one case, the workers that run its scripts, and the post between them."""

    def __init__(self, shelf, inputs):
        self.shelf, self.inputs = shelf, inputs
        self.now = MONDAY
        self.runs, self.trace, self.held = [], [], []
        self.busy_until, self.delivered = {}, {}

    def start(self, version, element=None):
        self.runs.append(Run(self.shelf, now=self.now).do(Start(version, self.inputs, element=element)))

    def start_by(self, kind, name):
        triggers = [(version, each) for version, process in enumerate(self.shelf.processes) for each in process.starts]
        matching = [(version, each.element) for version, each in triggers if (each.kind, each.name) == (kind, name)]
        for version, element in matching:
            self.start(version, element)
        return bool(matching)

    def play(self, delay):
        until = self.now + delay
        while True:
            while self.deliver() or self.work():
                pass
            timers = [wait.due for run in self.runs for wait in run.open(fx.TimerSet)]
            self.now = min((time for time in [*timers, *self.busy_until.values()] if time > self.now), default=None)
            if self.now is None or self.now > until:
                return
            for run in self.runs:
                run.advance(seconds=(self.now - run.now).total_seconds())

    def deliver(self):
        for run in list(self.runs):
            news, self.delivered[run] = run.effects[self.delivered.get(run, 0) :], len(run.effects)
            for effect in news:
                if isinstance(effect, fx.MessageSent):
                    self.held.append(effect.name)
                elif isinstance(effect, fx.SignalSent):
                    for other in self.runs:
                        if other is not run:
                            other.signal(effect.name)
                    self.start_by("signal", effect.name)
            if news:
                return True
        for name in self.held:
            waiting = next((run for run in self.runs if run.subscriptions("message", name)), None)
            if waiting.send(name) if waiting else self.start_by("message", name):
                self.held.remove(name)
                return True
        return False

    def work(self):
        for run in self.runs:
            for job in run.open(fx.JobCreated):
                length = timedelta(seconds=10 if job.topic in SLOW_SCRIPTS else 0)
                if self.busy_until.setdefault((run, job.token), self.now + length) <= self.now:
                    run.do(self.script(run, job))
                    return True
        return False

    def script(self, run, job):
        seen, results = variables(run.snapshot, job.token), {}
        match job.topic:
            case "THROW_ERROR":
                return ThrowError(job.token, "ERR_CODE")
            case "CREATE_MARKER_FILE":
                self.trace.append("MARKER_exists")
            case "SET_STRING_DATA":
                results["data"] = "String"
            case "LOG_DATA" if seen.get("data") == "String":
                self.trace.append("DATA_correct")
            case "INCREMENT_INTEGER_VARIABLE" | "INCREMENT_INTEGER_VARIABLE_AND_LOG":
                results["integerVariable"] = seen["integerVariable"] + 1
                self.trace += ["INCREMENT_correct"] * job.topic.endswith("LOG")
            case topic if "TIMESTAMP" in topic and sum("TIMESTAMP" in j.topic for j in run.open(fx.JobCreated)) == 2:
                self.trace.append("EXECUTION_parallel")
            case topic if topic.startswith("SCRIPT_"):
                self.trace.append(topic)
        return Complete(job.token, results)


def trace_of(path, key, case):
    try:
        shelf = Shelf(rewritten(path))
    except InvalidFiles:
        return ["ERROR_deployment"]
    world = World(shelf, case["inputs"])
    delay = timedelta(milliseconds=case.get("delay_ms", 0))
    if first := case.get("start_first"):
        world.start(shelf.find_process(first, 0))
        world.play(timedelta())
        world.now = MONDAY
    version = shelf.find_process(key, 0)
    [trigger, *_] = shelf.process(version).starts
    if trigger.kind != "conditional" or starts_on(trigger, case["inputs"], MONDAY):
        world.start(version)
    world.play(delay)
    causes = [wait.cause for run in world.runs for wait in run.open(fx.IncidentRaised)]
    errors = ["ERROR_thrownErrorEvent" if "nothing catches the error" in cause else "ERROR_runtime" for cause in causes]
    return world.trace + errors


def agrees(trace, expected):
    if "ERROR" in expected:
        trace = ["ERROR" if token in ("ERROR_deployment", "ERROR_runtime") else token for token in trace]
    optional = {"MARKER_exists", "DATA_correct"} - set(expected)
    return sorted(token for token in trace if token not in optional) == sorted(expected)


def test_all_but_the_documented_cases_give_betsys_trace():
    folder = shared("corpora/betsy")
    tests = json.loads((folder / "expectations.json").read_text())["tests"]
    cases = [(test, case) for test in tests for case in test["cases"]]
    failed = [
        (test["feature"], trace, case["expected_trace"])
        for test, case in cases
        if not agrees(trace := trace_of(folder / test["file"], test["process_id"], case), case["expected_trace"])
    ]

    assert {feature for feature, *_ in failed} == DIFFERENT, "\n".join(map(str, failed))
    assert len(cases) == 210
    assert len(failed) <= 10
    manual = (ROOT / "docs/reference/processes/bpmn.md").read_text()
    assert all(feature in manual for feature in DIFFERENT)
