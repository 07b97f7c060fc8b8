"""How coarse a replay's clock may be. Batching is what makes it fast, and a batch has one time."""

import re
from collections.abc import Iterable, Mapping

from bpmn.diagram import Element, Process
from bpmn.diagram.human_work import HumanWork
from bpmn.diagram.model import Conditional, Message, Signal, Timer
from orchestrator.catalog.models import Kind
from orchestrator.replay.tape import LAG_US
from orchestrator.solutions.files import kind_of

FINE_US = 100_000
READS_CLOCK = re.compile(rb"\b(now|utcnow|today|dateTime)\s*\(")


def span_us(files: Mapping[str, bytes], processes: Iterable[Process]) -> int:
    """How far apart the events of one batch may have come."""
    running = (content for name, content in files.items() if kind_of(name) in (Kind.PROCESS, Kind.DECISION))
    is_fine = any(map(READS_CLOCK.search, running)) or any(map(has_early_timer, processes))
    return FINE_US if is_fine else LAG_US


def has_early_timer(process: Process) -> bool:
    """Whether an event can lead to a timer with no person in between. People answer at their recorded time."""
    hearing = Message | Signal | Conditional
    starts = {start.element for start in process.starts}
    reached: list[Element] = [
        each
        for each in process.elements.values()
        if each.id in starts or each.triggered_by_event or any(isinstance(event, hearing) for event in each.catches)
    ]
    reached += process.body.entries
    seen = set(reached)
    for element in reached:
        if element.id not in starts and any(isinstance(event, Timer) for event in element.catches):
            return True
        flows = () if isinstance(element.work, HumanWork) else element.outgoing
        following = [*(process.elements[flow.target] for flow in flows), *element.boundaries, *element.children]
        reached += [each for each in following if each not in seen]
        seen.update(following)
    return False
