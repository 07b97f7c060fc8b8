"""Trying again what has stopped."""

from collections.abc import Callable

from bpmn.engine import commands as orders
from bpmn.errors import NotFound
from orchestrator.people.actors import Role
from orchestrator.processes import jobs
from orchestrator.processes.commands import RetryIncident, restored
from orchestrator.processes.models import Incident, Job, Timer
from orchestrator.processes.wave import FollowUp, Place, Wave


def desk(wave: Wave, commands: list[RetryIncident]) -> Callable[[RetryIncident], None]:
    ids = [command.id for command in commands]
    wave.lock_owners(Incident, ids)
    open_incidents = Incident.objects.filter(resolved_at=None).in_bulk(ids)

    def retry(command: RetryIncident) -> None:
        command.actor.require(Role.SERVICE)
        incident = open_incidents.pop(command.id, None)
        if incident is None:
            raise NotFound(f"the incident {command.id} does not exist, or is resolved")
        root = wave.roots[incident.root_id]
        # One that has ended can still have something to send, and must stay as it ended.
        if root.is_active:
            # The remedy is often a new decision, form, rule file or model, so the instance now takes those.
            root.revision = wave.catalog.revision
            wave.writes.instances[root.id] = root
        if incident.source == Incident.Source.ELEMENT:
            wave.step(root.id, orders.Retry(incident.token), command, element=incident.element)
        else:
            restart(wave, incident)
            wave.note(root.id, command, element=incident.element)

    return retry


def restart(wave: Wave, incident: Incident) -> None:
    if incident.source == Incident.Source.JOB:
        jobs.set_attempts(wave, Job.objects.get(root=incident.root_id, token=incident.token), jobs.ATTEMPTS)
    elif incident.source == Incident.Source.TIMER:
        Timer.objects.filter(root=incident.root_id, token=incident.token).update(due=wave.now)
    elif incident.unsent:
        place = Place(incident.root_id, incident.instance_id, incident.token, incident.element)
        wave.follow_ups.append(FollowUp(restored(incident.unsent), place))
    Incident.objects.filter(id=incident.id).update(resolved_at=wave.now)
