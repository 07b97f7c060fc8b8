"""Take next."""

from contextlib import suppress

from bpmn.errors import Conflict, Forbidden, NotFound
from orchestrator import clock
from orchestrator.database import transactional
from orchestrator.people.actors import Actor, Role
from orchestrator.processes import ClaimTask, apply_one
from orchestrator.queues.listing import most_urgent
from orchestrator.queues.selection import Queue, Selection, narrowing, tasks_in

ANYTHING = Selection(Queue.AVAILABLE)


@transactional
def take_next(actor: Actor, selection: Selection = ANYTHING) -> int | None:
    """Claim the most urgent task that is available and passes the filters. Whoever loses a race gets the next."""
    actor.require(Role.HANDLER, Role.LEAD)
    now = clock.now()
    available = tasks_in(ANYTHING, actor, now).filter(narrowing(selection, now))
    if selection.queue == Queue.APPROVALS:
        available = available.exclude(four_eyes="")
    lost: list[int] = []
    while found := most_urgent(available.exclude(id__in=lost), now, 1):
        with suppress(Conflict, NotFound, Forbidden):
            apply_one(ClaimTask(found[0], actor=actor))
            return found[0]
        lost += found
    return None


def next_for(actor: Actor) -> int | None:
    """Their own tasks come before new ones."""
    now = clock.now()
    if own := most_urgent(tasks_in(Selection(Queue.MINE), actor, now), now, 1):
        return own[0]
    return take_next(actor) if actor.has(Role.HANDLER, Role.LEAD) else None
