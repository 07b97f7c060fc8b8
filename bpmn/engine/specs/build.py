"""From a process to its SpiffWorkflow spec, once."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from SpiffWorkflow.specs import WorkflowSpec

from bpmn.diagram import model
from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import Compensation, Element, Hook, MultiInstance, Process, Raised
from bpmn.engine.specs import containers, events, gateways, hooks, listeners, loops, tasks
from bpmn.engine.specs.base import Spec
from bpmn.engine.specs.compensation import Undo
from bpmn.engine.specs.decisions import DecisionTask
from bpmn.engine.specs.user_tasks import UserTask

BY_WORK: dict[type, type[Spec]] = {
    model.Job: tasks.JobTask,
    HumanWork: UserTask,
    model.Script: tasks.ScriptTask,
    model.Decide: DecisionTask,
    model.Call: containers.CallActivity,
    model.AdHoc: containers.AdHocSubprocess,
}
BY_KIND: dict[str, type[Spec]] = {
    "subProcess": containers.Subprocess,
    "transaction": containers.Subprocess,
    "exclusiveGateway": gateways.ExclusiveGateway,
    "parallelGateway": gateways.Join,
    "inclusiveGateway": gateways.InclusiveGateway,
    "complexGateway": gateways.InclusiveGateway,
    "eventBasedGateway": gateways.EventGateway,
    "intermediateCatchEvent": events.CatchEvent,
    "receiveTask": events.CatchEvent,
    "boundaryEvent": events.BoundaryEvent,
}
BY_LOOP: dict[type, type[loops.Body[Any]]] = {
    model.MultiInstance: loops.MultiInstanceBody,
    model.StandardLoop: loops.LoopBody,
}
LISTENERS: dict[type, type[listeners.Listener[Any]]] = {
    model.Message: listeners.MessageListener,
    model.Signal: listeners.SignalListener,
    model.Timer: listeners.TimerListener,
    model.Conditional: listeners.ConditionListener,
}
HOOKS: dict[type, type[Spec]] = {model.Job: hooks.JobHook, model.Script: hooks.ScriptHook}

_compiled: WeakKeyDictionary[Process, "ProcessSpec"] = WeakKeyDictionary()


def specs_of(process: Process) -> "ProcessSpec":
    # Two threads may compile one process at once, which does no harm.
    return _compiled.get(process) or _compiled.setdefault(process, ProcessSpec(process))


class ProcessSpec(WorkflowSpec):  # type: ignore[misc]
    task_specs: dict[str, Spec]
    compile = staticmethod(specs_of)

    def __init__(self, process: Process) -> None:
        super().__init__(process.key)
        self.asks_execution = process.asks_execution
        self.compensates = any(
            isinstance(event, Compensation) or event == Raised("cancel")
            for element in process.elements.values()
            for event in element.throws
        )
        self.start = containers.ProcessScope(self, process.body)
        self.undoer = Undo(self, _bare(process.body), "#undo")
        self._add_hooks(self.start, process.body.hooks)
        self._add_children(self.start)

    def _add_children(self, parent: Spec) -> None:
        children = [(element, self._add(element, parent)) for element in parent.element.children]
        for element, (outer, inner) in children:
            self._wire(element, outer, inner)
            if element.triggered_by_event:
                start = self.task_specs[element.start_events[0].id]
                start.subprocess = outer
                parent.listeners += self._listeners(start)
                parent.catchers_inside.append(start)

    def _add(self, element: Element, parent: Spec) -> tuple[Spec, Spec]:
        """The spec that has the element's flows, and the one that does its work. They differ for a loop."""
        suffix = "#started" if element.tokens_needed > 1 else ""
        kind = _spec_class(element, parent.element)
        if element.loop is None:
            outer = inner = kind(self, element, suffix)
            self._add_hooks(outer, element.hooks)
        else:
            inner = kind(self, replace(element, outgoing=[], default=None), "#item")
            outer = BY_LOOP[type(element.loop)](self, replace(element, inputs=(), outputs=(), skip=None), inner, suffix)
            self._add_hooks(inner, [hook for hook in element.hooks if not hook.whole])
            self._add_hooks(outer, [hook for hook in element.hooks if hook.whole])
        if suffix:
            quorum = gateways.Quorum(self, replace(_bare(element), tokens_needed=element.tokens_needed))
            quorum.activity = outer
            quorum.connect(outer)
        self._add_children(inner)
        return outer, inner

    def _add_hooks(self, host: Spec, hooks: Iterable[Hook]) -> None:
        for index, hook in enumerate(sorted(hooks, key=lambda hook: hook.moment)):
            suffix = f"{host.name.removeprefix(host.element.id)}#hook{index}"
            spec = HOOKS[type(hook.work)](self, replace(_bare(host.element), work=hook.work), suffix)
            spec.hook = hook
            host.hooks.append(spec)

    def _wire(self, element: Element, outer: Spec, inner: Spec) -> None:
        for flow in element.outgoing:
            target = self.task_specs[flow.target]
            outer.connect(target)
            if element.kind == "eventBasedGateway":
                outer.listeners += self._listeners(target, f"#{flow.id}")
        for boundary in (self.task_specs[boundary.id] for boundary in element.boundaries):
            outer.connect(boundary)
            outer.boundaries += self._listeners(boundary)
            outer.catchers_attached.append(boundary)
        if isinstance(inner, events.CatchEvent):
            inner.listeners += self._listeners(inner)
        if self.compensates and (element.undone_by or element.children):
            self._add_undo(element, outer, inner)

    def _listeners(self, catcher: Spec, suffix: str = "") -> list[Spec]:
        return [
            LISTENERS[type(event)](self, catcher, event, f"{suffix}#{index}")
            for index, event in enumerate(catcher.element.catches)
            if type(event) in LISTENERS
        ]

    def _add_undo(self, element: Element, outer: Spec, inner: Spec) -> None:
        handlers = [element.undone_by] if element.undone_by else filter(_is_compensation_handler, element.children)
        handler = next(iter(handlers), None)
        undo = inner.undo = Undo(self, _bare(element), "#undo")
        undo.activity = inner
        undo.handler = self.task_specs[handler.id] if handler else None
        if outer is not inner:
            whole = outer.undo = Undo(self, _bare(element), "#undo-all")
            whole.activity = outer
            whole.in_sequence = not isinstance(element.loop, MultiInstance) or element.loop.sequential


def _spec_class(element: Element, parent: Element) -> type[Spec]:
    if element.work:
        return BY_WORK[type(element.work)]
    if element.throws:
        return events.ThrowEvent
    if element.activation:
        return gateways.ComplexGateway
    if element.kind == "startEvent" and parent.triggered_by_event:
        return events.SubprocessStart
    return BY_KIND.get(element.kind, Spec)


def _is_compensation_handler(element: Element) -> bool:
    return element.triggered_by_event and any(isinstance(e, Compensation) for e in element.start_events[0].catches)


def _bare(element: Element) -> Element:
    """For a spec that acts in an element's name, without its flows and mappings."""
    return Element(element.id, element.name, element.kind, element.line)
