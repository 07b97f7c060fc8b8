"""Whether a recorded answer is one to what the draft asks."""

from typing import NamedTuple

from bpmn import engine
from bpmn.feel import Variables
from bpmn.feel.comparison import equal
from orchestrator import processes
from orchestrator.people.actors import SYSTEM, Actor
from orchestrator.processes.alerts import alerts_in
from orchestrator.replay import acts
from orchestrator.replay.acts import Answer

WORKER = "replay"


class Running(NamedTuple):
    id: int
    started_us: int
    snapshot: str


class Wait(NamedTuple):
    kind: str
    to: str
    """As an answer names it."""
    id: int
    token: int
    topic: str


def command_for(answer: Answer, root: Running, waits: list[Wait]) -> processes.Command | None:
    actor, variables = Actor(answer.actor, SYSTEM.roles), answer.variables
    if answer.kind == acts.EDIT:
        return processes.SetVariables(root.id, variables)
    if answer.kind == acts.CANCEL:
        return processes.CancelInstance(root.id)
    for kind, to, id, token, topic in waits:
        if (kind, to) != (answer.kind, answer.to):
            continue
        if kind == acts.MESSAGE:
            return processes.Deliver(id, variables)
        known = engine.variables(root.snapshot, token)
        if kind == acts.JOB and answer.topic in (None, topic) and asks_the_same(answer, known):
            if answer.error:
                return processes.ThrowJobError(id, WORKER, code=answer.error, variables=variables)
            return processes.CompleteJob(id, WORKER, variables=variables)
        if kind == acts.TASK and (shown := covered(answer, known)) != 0:
            if answer.error:
                return processes.ThrowTaskError(id, answer.error, variables=variables, actor=actor)
            return processes.CompleteTask(id, variables, alerts_shown=shown, actor=actor)
    return None


def asks_the_same(answer: Answer, known: Variables) -> bool:
    asked = acts.gist({name: known.get(name) for name in answer.question})
    return bool(asked == answer.question or equal(asked, answer.question))


def covered(answer: Answer, known: Variables) -> int | None:
    """How far into the case's alerts the answer reaches: up to the first that its giver never saw. 0 if nowhere."""
    alerts = alerts_in(known)
    if alerts is None or answer.alerts is None or not alerts.at_stake:
        return None
    if not answer.alerts:
        return alerts.closed
    judged, reach = set(answer.alerts), 0
    for alert in alerts.at_stake:
        if acts.alert_name(alert) not in judged:
            break
        reach = alert.number
    return reach
