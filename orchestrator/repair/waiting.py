"""Why an instance waits, whatever it waits for. The first reason is the one that an admin should hear."""

from collections.abc import Iterator
from dataclasses import replace

from bpmn.diagram.model import Conditional, Element, Process
from orchestrator import catalog
from orchestrator.processes import history, standing
from orchestrator.processes.history import Visit
from orchestrator.processes.models import Instance
from orchestrator.processes.narration import Story
from orchestrator.processes.standing import SHOWN_MAX, Reason

CALLS_FOLLOWED = 5
ORDER = ("suspension", "incident", "job", "task", "call", "message", "signal", "condition", "timer", "join")


def why(story: Story) -> list[Reason]:
    return reasons_of(story.instance, [visit for visit in history.visits_in(story.steps) if not visit.left_at])


def reasons_of(instance: Instance, visits: list[Visit], depth: int = CALLS_FOLLOWED) -> list[Reason]:
    """`visits` are the open ones of its whole tree."""
    if instance.ended_at:
        return []
    found = [*standing.incidents_of(instance), *standing.reasons_of(instance)]
    if not instance.suspended:
        process = catalog.process_of(catalog.current().version(instance.version_id))
        own = {visit.token: visit for visit in visits if visit.call == instance.call}
        one_each = {visit.element: visit for visit in reversed(own.values())}
        found += calls(instance, process, own, visits, depth)
        found += (each for visit in one_each.values() for each in unstored(process, visit, list(one_each)))
    return sorted(found, key=lambda reason: (reason.is_aside, ORDER.index(reason.kind)))


def calls(
    instance: Instance, process: Process, own: dict[int, Visit], visits: list[Visit], depth: int
) -> Iterator[Reason]:
    """The first of them is followed, to say why that one waits in turn."""
    running = Instance.objects.filter(root=instance.tree, caller=instance, ended_at=None).defer("snapshot")
    for number, called in enumerate(running.order_by("call")[:SHOWN_MAX]):
        element = name_of(process.elements[own[called.call].element]) if called.call in own else called.process
        reason = Reason("call", element, f"It has called instance {called.id}", called.started_at, called=called.id)
        if inner := reasons_of(called, visits, depth - 1) if depth and not number else []:
            text = f"{reason.text}, which waits at “{inner[0].element}”. {inner[0].text}"
            reason = replace(reason, text=text, until=inner[0].until)
        yield reason


def unstored(process: Process, visit: Visit, occupied: list[str]) -> Iterator[Reason]:
    """The waits that only the snapshot knows of."""
    element = process.elements[visit.element]
    ahead = [process.elements[flow.target] for flow in element.outgoing if element.kind == "eventBasedGateway"]
    for catcher in (element, *ahead, *element.boundaries):
        for event in catcher.catches:
            if isinstance(event, Conditional):
                text = f"The condition “{event.condition.text.strip()}” does not hold yet"
                yield Reason("condition", name_of(catcher), text, visit.entered_at, is_aside=standing.is_aside(catcher))
    if element.kind in ("parallelGateway", "inclusiveGateway", "complexGateway") and len(element.incoming) > 1:
        others = ", ".join(f"“{name_of(process.elements[id])}”" for id in occupied if id != element.id)
        text = f"The join waits for its other branches; there are tokens at {others or 'no other element'}"
        yield Reason("join", name_of(element), text, visit.entered_at)
    if element.kind == "adHocSubProcess" and not any(child.id in occupied for child in element.children):
        text = "Nothing runs in this ad-hoc subprocess, and its completion condition does not hold"
        yield Reason("condition", name_of(element), text, visit.entered_at)


def name_of(element: Element) -> str:
    return element.name or element.id
