"""What a token takes with it to another version: its notes, its listeners, and its place at a join."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import Flow
from bpmn.engine import readings, scopes
from bpmn.engine.specs.base import FAULTS, Spec, walk
from bpmn.engine.specs.compensation import Record
from bpmn.engine.specs.listeners import TimerListener
from bpmn.engine.specs.loops import MultiInstanceBody
from bpmn.engine.surgery.nesting import label, pass_start
from bpmn.engine.tokens import ARMED, WORKING, Token
from bpmn.errors import Blocked
from bpmn.feel import Variables, to_text

Renamed = Callable[[str], Spec | None]


def carry_notes(token: Token, renamed: Renamed) -> None:
    """What the new version no longer has is not started, and what it no longer compensates is forgotten."""
    notes, spec = token.internal_data, token.task_spec
    if "done" in notes:
        weight = sum(record["weight"] for record in notes["done"])
        notes["done"] = _records(notes["done"], renamed)
        scopes.charge(token, sum(record["weight"] for record in notes["done"]) - weight)
    if "waves" in notes:
        notes["waves"] = [records for wave in notes["waves"] if (records := _records(wave, renamed))]
    if "left" in notes:
        offered = {entry.id for entry in spec.element.entries}
        notes["left"] = [new.name for name in notes["left"] if (new := renamed(name)) and new.name in offered]
    if "start" in notes:
        if (start := renamed(notes["start"][0])) is None or start.element not in spec.element.children:
            raise Blocked([f"it is about to start at {notes['start'][0]}, which is not mapped"])
        notes["start"] = [start.name, *notes["start"][1:]]
    if "last" in notes and (last := renamed(notes["last"])):
        notes["last"] = last.element.id
    if isinstance(spec, MultiInstanceBody) and spec.loop.output and "total" in notes:
        notes.setdefault("outputs", [None] * notes["total"])


def _records(records: list[Record], renamed: Renamed) -> list[Record]:
    carried = (
        (record | {"undo": undo.name, "done": _records(record["done"], renamed)}, undo)
        for record in records
        if (undo := renamed(record["undo"]))
    )
    return [record for record, undo in carried if record["done"] or getattr(undo, "handler", None)]


def listeners_kept(old: Spec, new: Spec, mapping: Mapping[str, str], renewed: Collection[str]) -> dict[Spec, Spec]:
    """Each listener of the old element whose event is mapped to one of the same kind on the new."""
    free, kept = new.boundaries + new.listeners, {}
    for listener in old.boundaries + old.listeners:
        wanted = None if listener.element.id in renewed else mapping.get(listener.element.id)
        for candidate in free:
            if candidate.element.id == wanted and type(candidate) is type(listener):
                kept[listener] = candidate
                free.remove(candidate)
                break
    return kept


def carry_hooks(token: Token, old: Spec) -> dict[Spec, Spec]:
    """A visit that is among its execution or task listeners can go on only among their likes."""
    new, notes = token.task_spec, token.internal_data

    def kinds(spec: Spec) -> list[object]:
        return [(type(each), each.hook.moment, each.hook.event, each.hook.flow) for each in spec.hooks if each.hook]

    if not {flow.id for flow in new.element.outgoing}.issuperset(notes.get("route", ())):
        raise Blocked([f"it is leaving {label(old.element)} by a flow that the new version lacks"])
    if kinds(old) == kinds(new):
        return dict(zip(old.hooks, new.hooks, strict=True))
    is_at_work = token.stage in (ARMED, WORKING)
    if any(each.task_spec.hook for each in token.listeners.values()) or ("hooks" in notes and not is_at_work):
        raise Blocked([f"the listeners of {label(old.element)} are running, and the new version has others"])
    if token.stage >= ARMED:
        pass_start(token)
    return {}


def carry_listener(token: Token, new: Spec) -> None:
    old, token.task_spec = token.task_spec, new
    if isinstance(new, TimerListener) and token.wait == "timer" and not new.catcher.element.interrupting:
        assert isinstance(old, TimerListener)
        if old.event.form != new.event.form or "text" not in token.internal_data:
            # It keeps its due time, and needs to know what comes after that.
            try:
                timer: Variables = {"text": readings.text("the timer", new.event.when, token)}
                if new.event.calendar:
                    timer["calendar"] = readings.text("the calendar", new.event.calendar, token)
            except FAULTS as fault:
                raise Blocked([f"{label(new.element)}: {fault}"]) from None
            token.internal_data = timer | {"fired": 0, "due": token.workflow.now}


def flow_like(came: Flow, join: Spec, source: Spec | None) -> Flow | None:
    """The flow into a join with the same source or id, or else the only one that its source leads to."""
    incoming = join.element.incoming
    same_source = [flow for flow in incoming if source and flow.source == source.element.id]
    if found := [flow for flow in same_source if flow.id == came.id] or same_source:
        return found[0]
    ahead = {spec.element.id for spec in walk([source], "outputs", barrier=join)} if source else set()
    found = [flow for flow in incoming if flow.source in ahead] or [flow for flow in incoming if flow.id == came.id]
    return found[0] if len(found) == 1 else None


def relabelled(token: Token, new: Spec) -> tuple[int, str, str | None] | None:
    """The token, name and form of a task, if the new version gives it others."""

    def labels(spec: Spec) -> tuple[str, str | None]:
        work = spec.element.work
        assert isinstance(work, HumanWork)
        form = readings.text("the form", work.form, token) if work.form else None
        return to_text(readings.optional(work.name, token)), form

    before = None
    with suppress(*FAULTS):
        before = labels(token.task_spec)
    try:
        after = labels(new)
    except FAULTS as fault:
        raise Blocked([f"{label(new.element)}: {fault}"]) from None
    return None if after == before else (token.id, *after)
