"""Listeners and pre- and post-scripts, in every dialect."""

from collections.abc import Iterator
from dataclasses import replace

from bpmn.diagram import formulas, scripts
from bpmn.diagram.model import Element, Hook, Job, Moment, Script
from bpmn.diagram.tags import Refusal, Tag
from bpmn.expressions.execution import fact
from bpmn.feel import Expression

# In the order in which they fire. Flowable's "all" is each of them.
TASK_EVENTS = {
    "create": Moment.START,
    "creating": Moment.START,
    "assignment": Moment.START,
    "assigning": Moment.START,
    "complete": Moment.END,
    "completing": Moment.END,
}
DELETIONS = ("delete", "canceling")
NEVER_FIRED = ("update", "updating", "timeout")


def read_hooks(tag: Tag, element: Element) -> None:
    starts, ends = list(_listeners(tag, "start")), list(_listeners(tag, "end"))
    of_task = list(_task_listeners(tag)) if tag.kind == "userTask" else []
    element.hooks += (
        *_initiator(tag),
        *_scripts(tag, "spiffworkflow:preScript", "drools:onEntry-script", Moment.START),
        *starts,
        *(hook for event in TASK_EVENTS for hook in of_task if hook.event == event),
        *ends,
        *_scripts(tag, "spiffworkflow:postScript", "drools:onExit-script", Moment.END),
    )
    # Camunda 7 tells end listeners of an interruption too, and Camunda 8 does not.
    last = [hook for hook in of_task if hook.event in DELETIONS] + [hook for hook in ends if hook.moment == Moment.END]
    element.on_interruption = tuple(replace(hook, moment=Moment.BEFORE_INPUTS, interrupted=element) for hook in last)
    for listener in tag.all("camunda:executionListener"):
        if listener.get("event") not in ("start", "end"):
            listener.pass_over(f"a listener for {listener.get('event') or 'no event'} never runs on this element")


def read_flow_hooks(tag: Tag, flow: str) -> tuple[Hook, ...]:
    """Camunda 7 runs a flow's listeners whatever event they name."""
    return tuple(
        Hook(Moment.TAKE, _work(listener, "take"), "take", flow, whole=True, line=listener.line)
        for listener in tag.all("camunda:executionListener")
    )


def _listeners(tag: Tag, event: str) -> Iterator[Hook]:
    for listener in tag.all("camunda:executionListener"):
        if listener.get("event") == event:
            moment = Moment.START if event == "start" else Moment.END
            yield Hook(moment, _work(listener, event), event, line=listener.line)
    for listener in tag.all("zeebe:executionListeners", "zeebe:executionListener"):
        if listener.need("eventType") not in ("start", "end"):
            raise Refusal(listener, f"eventType may be start or end, not {listener.get('eventType')!r}")
        if listener.get("eventType") == event:
            moment = Moment.START if event == "start" else Moment.AFTER_OUTPUTS
            yield Hook(moment, _work(listener, event), event, line=listener.line)


def _task_listeners(tag: Tag) -> Iterator[Hook]:
    for listener in tag.all("camunda:taskListener") + tag.all("zeebe:taskListeners", "zeebe:taskListener"):
        written = listener.get("event", "eventType") or "all"
        if written in NEVER_FIRED:
            listener.pass_over(f"a task's {written} listener never runs here; use a boundary event, or remove it")
            continue
        if written not in (*TASK_EVENTS, *DELETIONS, "all"):
            raise Refusal(listener, f"a task has no event {written!r}")
        if written in (*DELETIONS, "all"):
            listener.warn("a deletion runs this listener only if it is by one of the task's own boundary events")
        work = _work(listener, written, in_task=True)
        for event in ("create", "assignment", "complete", "delete") if written == "all" else (written,):
            yield Hook(TASK_EVENTS.get(event, Moment.END), work, event, of_task=True, line=listener.line)


def _work(tag: Tag, event: str, in_task: bool = False) -> Job | Script:
    if tag.kind.startswith("zeebe:"):
        return Job(formulas.text(tag, tag.need("type")), formulas.attribute(tag, "retries"))
    if tag.get("onTransaction"):
        tag.warn("onTransaction has no effect here: the listener runs at its event, like any other")
    work: Job | Script | None
    if script := tag.one("camunda:script"):
        language, result = script.get("scriptFormat", "language"), script.get("resultVariable")
        work = scripts.read_script(script, language, script.text, result, event, in_task)
    elif source := tag.get("expression"):
        work = scripts.read_statement(tag, source, in_task=in_task)
    elif (work := scripts.delegate_job(tag)) is None:
        raise Refusal(tag, "a listener needs a class, a delegateExpression, an expression or a script")
    return scripts.with_fields(tag, work)


def _scripts(tag: Tag, spiff: str, drools: str, moment: Moment) -> Iterator[Hook]:
    label = "pre" if moment == Moment.START else "post"
    loops = tag.all("multiInstanceLoopCharacteristics") + tag.all("standardLoopCharacteristics")
    for part in tag.all(spiff):
        if part.text:
            whole = not any(loop.flag("spiffworkflow:scriptsOnInstances") for loop in loops)
            yield Hook(moment, scripts.read_script(part, "python", part.code, label=label), whole=whole, line=part.line)
    for part in tag.all(drools):
        for script in part.all("drools:script") + part.all("script"):
            if script.text:
                work = scripts.read_script(part, part.get("scriptFormat") or "java", script.code, label=label)
                yield Hook(moment, work, line=part.line)


def _initiator(tag: Tag) -> Iterator[Hook]:
    if tag.kind == "process":
        for start in tag.all("startEvent"):
            if name := start.get("camunda:initiator"):
                tag.file.asks_execution = True
                yield Hook(Moment.BEFORE_INPUTS, Script(_starter(name), name), line=start.line)


def _starter(name: str) -> Expression:
    """A service that starts a process for someone says who that is."""
    started_by = fact("startedBy")
    return Expression(name, lambda frame: frame[0].get(name) or started_by(frame), [((name,), False)], metered=False)
