"""Waiting for an event. A listener is a token of its own, inside the token on whose behalf it waits."""

from datetime import datetime
from typing import Generic, TypeVar

from SpiffWorkflow.specs import WorkflowSpec

from bpmn.diagram.model import Conditional, Element, Message, Signal, Timer
from bpmn.diagram.schedules import parse_schedule
from bpmn.engine import readings, scopes
from bpmn.engine.effects import KEY_LENGTH_MAX, Subscribed, TimerSet
from bpmn.engine.specs.base import FAULTS, Spec
from bpmn.engine.tokens import ARMED, WORKING, Fault, Token
from bpmn.feel import Variables

E = TypeVar("E")


class Listener(Spec, Generic[E]):
    shown = False
    listens = True

    def __init__(self, process: WorkflowSpec, catcher: Spec, event: E, suffix: str) -> None:
        element = catcher.element
        super().__init__(process, Element(element.id, element.name, element.kind, element.line), suffix)
        self.catcher = catcher
        self.event = event
        self.is_boundary = element.kind == "boundaryEvent"

    def _on_trigger(self, my_task: Token, variables: Variables, local_variables: Variables) -> None:
        owner, element = my_task.scope, self.catcher.element
        if element.interrupting:
            my_task.cancel()
        else:
            self.listen_again(my_task)
        if element.needs_all and owner.listeners:
            scopes.put(owner, local_variables, local=True)
            scopes.put(owner, variables, element.keeps_results)
        else:
            self.catcher.caught(owner, variables, local_variables)

    def listen_again(self, token: Token) -> None:
        """After an event that did not interrupt."""


def correlation_key(message: Message, token: Token) -> str:
    if not message.key or (message.key_is_optional and readings.optional(message.key, token) is None):
        return str(token.process.internal_data.get("key", ""))
    key = readings.text("the correlation key", message.key, token)
    if len(key) > KEY_LENGTH_MAX:
        raise Fault(f"the correlation key has {len(key):,} characters, and no message has more than {KEY_LENGTH_MAX}")
    return key


class MessageListener(Listener[Message]):
    def execute(self, token: Token) -> bool:
        name, key = readings.text("the message's name", self.event.name, token), correlation_key(self.event, token)
        token.wait = "subscription"
        token.workflow.effects.append(Subscribed(token.call, token.id, self.element.id, "message", name, key))
        return False


class SignalListener(Listener[Signal]):
    def execute(self, token: Token) -> bool:
        name = token.internal_data["name"] = readings.text("the signal's name", self.event.name, token)
        token.wait = "subscription"
        token.workflow.effects.append(Subscribed(token.call, token.id, self.element.id, "signal", name, ""))
        self.restore(token)
        return False

    def restore(self, token: Token) -> None:
        if token.wait == "subscription":
            token.workflow.signal_listeners[token.id] = token


class TimerListener(Listener[Timer]):
    def execute(self, token: Token) -> bool:
        text = readings.text("the timer", self.event.when, token)
        now = token.workflow.now
        timer = {"text": text}
        if self.event.calendar:
            timer["calendar"] = readings.text("the calendar", self.event.calendar, token)
        if due := self._next(token, timer, now, 0):
            self._set(token, timer, 0, due)
        elif self.event.form != "timeCycle":
            raise Fault(f"the timer {text!r} is too far in the future")
        elif token.scope.task_spec is self.catcher:
            raise Fault(f"the cycle {text!r} has no time left, so this event would wait for ever")
        return False

    def _next(self, token: Token, timer: Variables, since: datetime, fired: int) -> datetime | None:
        calendar = readings.calendar_named(timer["calendar"], token) if "calendar" in timer else None
        return parse_schedule(self.event.form, timer["text"]).due(since, fired, token.workflow.now, calendar)

    def _set(self, token: Token, timer: Variables, fired: int, due: datetime) -> None:
        if not self.catcher.element.interrupting:
            token.internal_data = timer | {"fired": fired, "due": due}
        token.wait = "timer"
        token.workflow.effects.append(TimerSet(token.call, token.id, self.element.id, due))

    def listen_again(self, token: Token) -> None:
        token.cancel()
        timer = token.internal_data
        fired, due = timer["fired"], timer["due"]
        # A cycle that an operator fires ahead of its time keeps its schedule, as in Camunda.
        if token.workflow.now >= due or self.event.form != "timeCycle":
            fired += 1
            due = self._next(token, timer, due, fired)
        if due:
            successor = token.scope.spawn(self)
            successor.stage = WORKING
            self._set(successor, timer, fired, due)


class ConditionListener(Listener[Conditional]):
    """Fires when its condition becomes true, and at once if it is true on entry."""

    def execute(self, token: Token) -> bool:
        self._check(token)
        return False

    def restore(self, token: Token) -> None:
        if token.stage == WORKING:
            token.workflow.condition_listeners[token.id] = token

    def notice(self, token: Token, changes: set[tuple[str, str]]) -> None:
        event = self.event
        try:
            if any(event.variable in (None, name) and kind in (event.changes or kind) for name, kind in changes):
                self._check(token)
        except FAULTS as fault:
            del token.workflow.condition_listeners[token.id]
            token.stage, token.cause = ARMED, str(fault)
            token.error()

    def _check(self, token: Token) -> None:
        is_met = readings.is_met(self.event.condition, scopes.view(token))
        token.workflow.condition_listeners[token.id] = token
        was_met, token.internal_data["met"] = token.internal_data.get("met"), is_met
        if is_met and not was_met:
            token.trigger({}, {})
