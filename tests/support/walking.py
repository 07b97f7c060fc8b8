"""An automatic walk through any diagram, with stand-ins for its workers, its people, its decisions and its callees."""

import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from random import Random

from bpmn.diagram import read_diagram
from bpmn.diagram.model import Raised
from bpmn.dmn import read_decisions
from bpmn.engine import Limits
from bpmn.engine import effects as fx
from bpmn.engine.commands import Cancel, Complete, Retry, SetVariables, Start, StartBefore, ThrowError
from bpmn.errors import Rejection
from tests.support import decisions
from tests.support import diagrams as d
from tests.support.engine import MONDAY, Run, Shelf

COMMANDS_MAX = 150
TRIES_MAX = 30
LIMITS = Limits(steps=2000)  # A diagram whose gateways have no conditions may loop for ever.
WORD = re.compile(r"[A-Za-z_]\w*")
MEMBER = re.compile(r"""\.prop\(["'](\w+)["']\)|\.(?:get|is)([A-Z])(\w*)\(\)""")
LITERAL = re.compile(r"""(?:=|\()\s*["']([\w -]{1,30})["']""")
[ANY_DECISION] = read_decisions(
    "any.dmn", decisions.definitions(decisions.decision("any", decisions.table('1 => result\n- => "yes"')))
)


class StandIns(Shelf):
    """A callee that the file does not hold ends at once."""

    def find_process(self, key, caller):
        found = super().find_process(key, caller)
        if found is None:
            self.deploy(d.process("stand_in").end())
            return len(self.processes) - 1
        return found

    def find_decision(self, key, caller):
        return ANY_DECISION


class Walker:
    """It answers an incident by guessing values for the variables that the cause or the element names."""

    def __init__(self, xml, processes, seed):
        self.random = Random(seed)
        self.shelf = StandIns()
        self.shelf.processes = list(processes)
        self.texts = sorted(set(LITERAL.findall(xml.decode(errors="replace").replace("&#34;", '"'))))
        dotted = MEMBER.sub(lambda call: f".{call[1] or call[2].lower() + call[3]}", xml.decode(errors="replace"))
        self.paths = re.findall(r"\b(\w+)((?:\.\w+)+)", dotted)
        self.guessed = []

    def walk(self, version, start=None, moves=()):
        run = Run(self.shelf, LIMITS).do(Start(version, {}, "key", start, moves=moves, instance="1", started_by="ann"))
        self.root, tries = version, {}
        for _ in range(COMMANDS_MAX):
            waits = [wait for wait in run.open() if tries.get(wait.element, 0) < TRIES_MAX]
            if run.ended or not waits:
                break
            wait = self.random.choices(waits, [1 if isinstance(w, fx.TimerSet | fx.Subscribed) else 4 for w in waits])[
                0
            ]
            tries[wait.element] = tries.get(wait.element, 0) + 1
            self.answer(run, wait)
        self.finished = run.ended
        return run if run.ended else run.do(Cancel())

    def answer(self, run, wait):
        process = self.shelf.processes[
            next((c.version for c in run.all(fx.ProcessCalled) if c.call == wait.call), self.root)
        ]
        if isinstance(wait, fx.IncidentRaised):
            named = self.suspects(process, wait)
            self.guessed += [name for name in named if "not defined" in wait.cause and name not in self.guessed]
            others = [] if named and "not defined" in wait.cause else self.guessed[-2:]
            guesses = {name: self.guess(name) for name in named + others}
            try:
                run.do(SetVariables(guesses, token=wait.token))
            except Rejection:
                return
            if wait.token in run.waits:
                run.do(Retry(wait.token))
        elif isinstance(wait, fx.JobCreated) and (codes := self.codes(process)) and self.random.random() < 0.15:
            run.do(ThrowError(wait.token, self.random.choice(codes)))
        else:
            run.now = max(run.now, wait.due) if isinstance(wait, fx.TimerSet) else run.now
            is_asked = isinstance(wait, fx.JobCreated) and "resultVariable" in run.variables(wait.element)
            name = run.variables(wait.element).get("resultVariable") if is_asked else None
            run.do(Complete(wait.token, {name: self.guess(name)} if isinstance(name, str) else {}))

    def codes(self, process):
        caught = (event for element in process.elements.values() for event in element.catches)
        return [e.code({}) if e.code else "any" for e in caught if isinstance(e, Raised) and e.kind == "error"]

    def suspects(self, process, incident):
        named = re.findall(r"([\w., ]+?)'?,? (?:which )?is not defined", incident.cause)
        if named and "() reads" not in incident.cause:
            return [name.split()[-1].partition(".")[0] for part in named for name in part.split(",") if name.strip()]
        element = process.elements.get(incident.element)
        conditions = [flow.condition for flow in element.outgoing if flow.condition] if element else []
        quoted = " ".join(re.findall(r"'(.*?)'", incident.cause))
        return sorted({name for condition in conditions for name in condition.names} | set(WORD.findall(quoted)))

    def guess(self, name):
        members = [path[1:].split(".") for root, path in self.paths if root == name][:10]
        if members and self.random.random() < 0.7:
            return {path[0]: {path[1]: self.scalar()} if path[1:] else self.scalar() for path in members}
        return self.random.choice([self.scalar(), self.scalar(), self.scalar(), [self.scalar(), self.scalar()]])

    def scalar(self):
        kinds = [
            [True, False],
            [0, 3, Decimal("0.5"), 5000],
            self.texts or ["text"],
            [MONDAY + timedelta(days=1), "PT1H"],
        ]
        return self.random.choice(self.random.choice(kinds))


def walks(name, xml, seeds):
    """For each process: its elements, those that any walk entered, and whether any walk ended."""
    processes = read_diagram(name, xml).processes
    for version, process in enumerate(processes):
        entered, finished = set(), False
        for start in process.starts:
            for seed in range(seeds):
                if seed and finished and entered == process.elements.keys():
                    break
                walker = Walker(xml, processes, seed)
                run = walker.walk(version, start.element)
                entered |= {visit.element for visit in run.all(fx.ElementEntered) if not visit.call}
                finished |= walker.finished
        # No guess leads down some branches, so those are entered from the side.
        for element in process.elements:
            if element not in entered and process.starts:
                with suppress(Rejection):
                    run = Walker(xml, processes, 0).walk(version, moves=(StartBefore(element=element),))
                    entered |= {visit.element for visit in run.all(fx.ElementEntered) if not visit.call}
        yield set(process.elements), entered, finished
