"""Changing when a timer is due."""

from collections.abc import Callable

from bpmn.errors import Conflict, NotFound
from orchestrator.people.actors import Role
from orchestrator.processes.commands import MoveTimer
from orchestrator.processes.models import Timer
from orchestrator.processes.wave import Wave


def desk(wave: Wave, commands: list[MoveTimer]) -> Callable[[MoveTimer], None]:
    wave.lock_owners(Timer, [command.id for command in commands])

    def move(command: MoveTimer) -> None:
        command.actor.require(Role.SERVICE)
        timer = Timer.objects.filter(id=command.id).first()
        if timer is None:
            raise NotFound(f"the timer {command.id} does not exist, or has fired")
        wave.require_running(timer.root_id)
        if timer.due is None:
            raise Conflict(f"the timer {command.id} has an incident; retry that")
        before, timer.due = timer.due, command.due
        timer.save(update_fields=["due"])
        wave.note(timer.root_id, command, element=timer.element, due=command.due, before=before)

    return move
