"""Timers are rows that the scheduler fires: late if it must, never early."""

from collections.abc import Callable

from bpmn.engine import commands as orders
from bpmn.errors import Conflict, NotFound
from orchestrator.database import query
from orchestrator.people.actors import Role
from orchestrator.processes.commands import FireTimer, ParkTimer
from orchestrator.processes.models import Incident, Timer
from orchestrator.processes.wave import Place, Wave


def desk(wave: Wave, commands: list[FireTimer | ParkTimer]) -> Callable[[FireTimer | ParkTimer], None]:
    ids = [command.id for command in commands]
    wave.lock_owners(Timer, ids)
    sql = "SELECT id, due <= %s, root_id, instance_id, token, element FROM orchestrator_timer WHERE id = ANY(%s)"
    timers = {id: (is_due, Place(*place)) for id, is_due, *place in query(sql, wave.now, ids)}

    def carry_out(command: FireTimer | ParkTimer) -> None:
        command.actor.require(Role.SERVICE)
        if command.id not in timers:
            raise NotFound(f"the timer {command.id} does not exist, or has fired")
        is_due, place = timers[command.id]
        wave.require_running(place.root)
        if not is_due and (isinstance(command, ParkTimer) or command.only_if_due):
            raise Conflict(f"the timer {command.id} is no longer due")
        if isinstance(command, FireTimer):
            wave.step(place.root, orders.Complete(place.token), command)
        else:
            Timer.objects.filter(id=command.id).update(due=None)
            wave.raise_incident(place, Incident.Source.TIMER, f"the timer could not fire: {command.cause}")

    return carry_out
