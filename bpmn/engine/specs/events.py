"""Events that are caught and thrown, and the send and receive tasks that behave like them."""

from bpmn.diagram.model import Compensation, Event, Link, Message, Raised, Signal, Terminate
from bpmn.engine import readings, scopes
from bpmn.engine.effects import MessageSent, SignalSent
from bpmn.engine.specs.base import PAYLOAD, Spec
from bpmn.engine.specs.compensation import compensate
from bpmn.engine.specs.gateways import EventGateway
from bpmn.engine.specs.listeners import correlation_key
from bpmn.engine.specs.raising import throw
from bpmn.engine.tokens import Token
from bpmn.feel import Variables, to_text


class CatchEvent(Spec):
    def execute(self, token: Token) -> bool:
        if isinstance(self.element.catches[0], Link):
            return True
        if self.element.needs_all:
            # All must be listening before a condition that holds already can fire.
            for listener in [token.spawn(spec) for spec in self.listeners]:
                listener.run()
        else:
            self.arm(token, self.listeners)
        return False

    def caught(self, owner: Token, variables: Variables, local_variables: Variables) -> None:
        if isinstance(owner.task_spec, EventGateway):
            owner.task_spec.take(owner, self, variables, local_variables)
        else:
            super().caught(owner, variables, local_variables)


class BoundaryEvent(Spec):
    def caught(self, owner: Token, variables: Variables, local_variables: Variables) -> None:
        if self.element.interrupting:
            owner.cancel()
        owner.scope.spawn(self).trigger(variables, local_variables)


class SubprocessStart(Spec):
    """The start event of an event subprocess."""

    subprocess: Spec

    def caught(self, owner: Token, variables: Variables, local_variables: Variables) -> None:
        if self.element.interrupting:
            owner.clear()
        owner.launch(self.subprocess).internal_data["start"] = [self.name, variables, local_variables]


class ThrowEvent(Spec):
    @property
    def is_patient(self) -> bool:  # type: ignore[override]
        """A branch that is on its way to catch a signal gets there first, whichever was drawn first."""
        return any(isinstance(event, Signal) for event in self.element.throws)

    def execute(self, token: Token) -> bool:
        match self.element.throws[0]:
            case Compensation(activity, wait):
                return compensate(token, activity, wait)
            case Raised(kind="cancel"):
                token.scope.clear(but=token)
                return compensate(token, None, wait=True)
            case Raised(kind, code, message) if code:
                text = to_text(readings.optional(message, token))
                throw(token, kind, to_text(readings.optional(code, token)), text, self._inputs_of(token))
                return True
        for sent in [self._sending(token, event) for event in self.element.throws]:
            if sent:
                token.workflow.effects.append(sent)
            if isinstance(sent, SignalSent):
                _broadcast(token, sent)
        if token.alive and Terminate(whole=True) in self.element.throws:
            self._terminate_all(token)
        elif token.alive and Terminate() in self.element.throws:
            token.scope.clear(but=token)
        return True

    def _terminate_all(self, token: Token) -> None:
        root = token.workflow.tasks[0]
        # The root ends at an element of its own: this one, or the call that led here.
        last = next(outer for outer in token.outwards() if outer.id > 0 and not outer.call)
        self.leave_early(token)
        root.clear()
        root.task_spec.inner_left(root, last)

    def collect(self, token: Token) -> None:
        if Raised("cancel") in self.element.throws:
            throw(token, "cancel", "")

    def _sending(self, token: Token, event: Event) -> MessageSent | SignalSent | None:
        place = token.call, token.id, self.element.id
        if isinstance(event, Message):
            name = readings.text("the message's name", event.name, token)
            payload = self._inputs_of(token) if self.element.inputs or self.element.payload else scopes.visible(token)
            token.workflow.steps_left -= token.workflow.size // scopes.BYTES_PER_STEP
            return MessageSent(*place, name, correlation_key(event, token), payload)
        if isinstance(event, Signal):
            scopes.make_room(token, token.weight * len(token.workflow.signal_listeners))
            return SignalSent(*place, readings.text("the signal's name", event.name, token), self._inputs_of(token))
        return None

    def _inputs_of(self, token: Token) -> Variables:
        if self.element.payload:
            value = readings.optional(self.element.payload, token)
            scopes.make_room(token, scopes.weigh(value))
            return value if type(value) is dict else {PAYLOAD: value}
        return {mapping.target[0]: token.data[mapping.target[0]] for mapping in self.element.inputs}


def _broadcast(token: Token, signal: SignalSent) -> None:
    listeners = token.workflow.signal_listeners
    for listener in [listener for listener in listeners.values() if listener.internal_data["name"] == signal.name]:
        if listener.alive:
            listener.trigger(signal.variables, {})
