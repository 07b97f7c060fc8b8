"""Errors, escalations and cancellations, which travel outwards until something catches them."""

from bpmn.diagram.model import Raised
from bpmn.engine.specs.base import Spec
from bpmn.engine.tokens import Fault, Token
from bpmn.feel import Variables


def throw(source: Token, kind: str, code: str, message: str = "", variables: Variables | None = None) -> None:
    found = _find_catcher(source, kind, code)
    if found is None:
        if kind == "escalation":
            return
        what = f"the error {code}" if kind == "error" else "the cancellation"
        raise Fault(f"nothing catches {what}" + (f": {message}" if message else ""))
    owner, catcher, event = found
    carried = variables or {}
    for token in source.outwards():
        carried = token.task_spec.let_out(token, carried)
        if token is owner:
            break
    if source.task_spec.element.throws and catcher.element.interrupting:
        source.task_spec.leave_early(source)
    details = {event.code_variable: code, event.message_variable: message or None}
    catcher.caught(owner, carried | {name: value for name, value in details.items() if name}, {})


def _find_catcher(source: Token, kind: str, code: str) -> tuple[Token, Spec, Raised] | None:
    inner = source
    for token in source.outwards():
        spec = token.task_spec
        # An event subprocess does not catch what it throws, and none starts once one has interrupted.
        inside = [] if "interrupted" in token.internal_data else spec.catchers_inside
        inside = [start for start in inside if start.element not in inner.task_spec.element.children]
        for catchers in (inside, spec.catchers_attached):
            matches = [
                (token, catcher, event)
                for catcher in catchers
                for event in catcher.element.catches
                if isinstance(event, Raised) and event.kind == kind and (not event.code or event.code({}) == code)
            ]
            if matches:
                return min(matches, key=lambda match: match[2].code is None)
        inner = token
    return None
