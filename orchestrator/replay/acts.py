"""What reached an instance from outside, read back from its history: its start, and each answer."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from bpmn.diagram import Element, Process
from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import Call, Constant, Job, Message, Raised, Signal, Timer
from bpmn.engine.effects import ElementEntered, ElementLeft, IncidentRaised, ProcessCalled, VariablesChanged
from bpmn.engine.specs.base import PAYLOAD
from bpmn.feel import Value, Variables, to_text
from orchestrator import catalog
from orchestrator.people.actors import SYSTEM
from orchestrator.processes import history
from orchestrator.processes.alerts import Alert, alerts_in, number
from orchestrator.replay.outcomes import Root
from orchestrator.rules.times import to_us

# They differ between two runs of the same thing.
VOLATILE = ("position", "model_version", "reasons")
JOB, TASK, MESSAGE, EDIT, CANCEL = "job", "task", "message", "edit", "cancel"
COMPLETIONS = {"CompleteJob": JOB, "CompleteTask": TASK}
ERRORS = {"ThrowJobError": JOB, "ThrowTaskError": TASK}


class Start(Struct, gc=False):
    at_us: int
    root: int
    actor: str
    process: str
    element: str
    business_key: str
    variables: Variables
    address: tuple[str, str] | None
    """The name and key of its message, if that had a key."""


class Answer(Struct, gc=False, kw_only=True):
    at_us: int
    name: str
    """Of its root."""
    until_us: int | None
    """When its root ended."""
    kind: str
    to: str = ""
    """An element's id, or the name of a message or signal."""
    actor: str
    variables: Variables = {}
    error: str | None = None
    took_us: int = 0
    topic: str | None = None
    question: Variables = {}
    """The gist of a job's own variables."""
    alerts: list[str] | None = None
    """Those that the person judged."""


def gist(value: Value) -> Value:
    """Without what is bound to differ in a replay."""
    if type(value) is dict:
        return {name: gist(member) for name, member in value.items() if name not in VOLATILE}
    return [gist(item) for item in value] if type(value) is list else None if type(value) is datetime else value


def alert_name(alert: Alert) -> str:
    return f"{to_text(alert.event.get('type'))} {to_text(alert.event.get('id'))}"


def topic_of(job: Job) -> str | None:
    return job.topic.value if isinstance(job.topic, Constant) else None


def is_automatic(process: Process, own_topics: Collection[str]) -> bool:
    """Nothing reaches it from outside after its start, so its history need not be read."""
    starts = {start.element for start in process.starts}
    return not any(
        isinstance(each.work, HumanWork | Call)
        or (isinstance(each.work, Job) and topic_of(each.work) not in own_topics)
        or any(isinstance(hook.work, Job) for hook in (*each.hooks, *each.on_interruption))
        or (each.id not in starts and any(isinstance(event, Message | Signal | Timer) for event in each.catches))
        for each in process.elements.values()
    )


class Recollection:
    """One pass through a root's history. `sent` names what the solution sends itself, and so sends again."""

    def __init__(self, root: Root, sent: Collection[str], own_topics: Collection[str]) -> None:
        self.root, self.sent, self.own_topics = root, sent, own_topics
        self.steps = history.steps_of(root.id)
        self.deployed = catalog.current()
        self.processes = {0: catalog.process_of(self.deployed.version(root.version_id))}
        self.scopes: dict[int, Variables] = defaultdict(dict)
        self.entered: dict[int, datetime] = {}

    def start(self) -> Start | None:
        """None where the solution brought it about."""
        root, step = self.root, self.steps[0]
        element = next((fact.element for fact in step.facts if isinstance(fact, ElementEntered)), "")
        name = next((start.name for start in self.processes[0].starts if start.element == element), "")
        if root.event or (step.action != "StartProcess" and step.actor == SYSTEM.name and name in self.sent):
            return None
        address = (name, root.start_key) if root.start_key else None
        variables = self.given(step)
        return Start(to_us(step.at), root.id, step.actor, root.process, element, root.business_key, variables, address)

    def answers(self, name: str) -> Iterator[Answer]:
        until_us = to_us(self.root.ended_at) if self.root.ended_at else None
        for step in self.steps:
            for fact in step.facts:
                if isinstance(fact, ProcessCalled):
                    self.processes[fact.call] = catalog.process_of(self.deployed.version(fact.version))
            answer = Answer(at_us=to_us(step.at), name=name, until_us=until_us, kind="", actor=step.actor)
            if step is not self.steps[0] and self.fill_in(answer, step):
                yield answer
            for fact in step.facts:
                if isinstance(fact, ElementEntered):
                    self.entered[fact.token] = step.at
                elif isinstance(fact, VariablesChanged):
                    self.scopes[fact.scope].update(fact.variables)

    def fill_in(self, answer: Answer, step: history.PastStep) -> bool:
        """False if the step holds none."""
        noted = next((fact.details for fact in step.facts if isinstance(fact, history.Noted)), {})
        if step.action in COMPLETIONS or step.action in ERRORS:
            return self.fill_in_work(answer, step)
        if heard := noted.get("message") or noted.get("signal"):
            answer.kind, answer.to, answer.variables = MESSAGE, heard, self.given(step)
            return step.actor != SYSTEM.name or heard not in self.sent
        if step.action == "SetVariables":
            changed = next((fact for fact in step.facts if isinstance(fact, VariablesChanged)), None)
            answer.kind, answer.variables = EDIT, changed.variables if changed and not changed.scope else {}
            return bool(answer.variables)
        answer.kind = CANCEL
        return step.action == "CancelInstance"

    def fill_in_work(self, answer: Answer, step: history.PastStep) -> bool:
        is_error = step.action in ERRORS
        answer.kind = (ERRORS | COMPLETIONS)[step.action]
        left = (fact for fact in step.facts if isinstance(fact, ElementLeft | IncidentRaised))
        visits = [fact for fact in left if getattr(fact, "cancelled", False) == is_error and fact.token in self.entered]
        working = Job if answer.kind == JOB else HumanWork
        if is_error:
            visits = [visit for visit in visits if isinstance(self.element(visit).work, working)]
        # History does not say which of several threw, nor whether an element's own job or a listener's was done.
        if not visits or (is_error and len(visits) > 1):
            return False
        visit, element = visits[0], self.element(visits[0])
        if not isinstance(element.work, working) or any(isinstance(hook.work, Job) for hook in element.hooks):
            return False
        answer.to, answer.variables = element.id, self.given(step)
        answer.took_us = to_us(step.at) - to_us(self.entered[visit.token])
        answer.error = self.code_caught(step) if is_error else None
        if isinstance(element.work, Job):
            answer.topic, answer.question = topic_of(element.work), gist(self.scopes[visit.token])
            return answer.topic not in self.own_topics
        known = self.scopes[visit.call] | self.scopes[visit.token]
        if alerts := alerts_in(known):
            shown = number(answer.variables.pop("alerts_shown", known.get("alerts_shown")))
            answer.alerts = [alert_name(each) for each in alerts.at_stake if shown is None or each.number <= shown]
        return True

    def element(self, fact: ElementEntered | ElementLeft | IncidentRaised) -> Element:
        """After a migration, the instance's version may lack it."""
        return self.processes[fact.call].elements.get(fact.element) or Element(fact.element, "", "", None)

    def given(self, step: history.PastStep) -> Variables:
        """What the command brought: all that changed before the first element was done, but for its output mappings."""
        changes: list[Variables] = []
        for fact in step.facts:
            if isinstance(fact, VariablesChanged):
                changes.append(fact.variables)
            elif isinstance(fact, IncidentRaised):
                break
            elif isinstance(fact, ElementLeft) and not fact.cancelled:
                return without_mappings(changes, self.element(fact))
        return merged(changes)

    def code_caught(self, step: history.PastStep) -> str:
        entered = (self.element(fact) for fact in step.facts if isinstance(fact, ElementEntered))
        codes = (event.code for element in entered for event in element.catches if isinstance(event, Raised))
        return to_text(code.value) if isinstance(code := next(codes, None), Constant) else "unknown"


def without_mappings(changes: list[Variables], element: Element) -> Variables:
    mapped = {mapping.target[0] for mapping in element.outputs}
    while changes and mapped and changes[-1].keys() <= mapped:
        mapped -= changes.pop().keys()
    given = merged(changes)
    return {PAYLOAD: given[element.payload_variable]} if element.payload_variable in given else given


def merged(changes: Sequence[Variables]) -> Variables:
    return {name: value for variables in changes for name, value in variables.items()}
