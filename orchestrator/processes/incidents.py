"""Trying again what has stopped."""

from collections.abc import Callable

from bpmn.engine import commands as orders
from bpmn.errors import NotFound
from orchestrator.database import execute, query, update_rows
from orchestrator.people.actors import Role
from orchestrator.processes import jobs
from orchestrator.processes.commands import RetryIncident, restored
from orchestrator.processes.models import Incident, Instance
from orchestrator.processes.wave import FollowUp, Place, Wave


def desk(wave: Wave, commands: list[RetryIncident]) -> Callable[[RetryIncident], None]:
    ids = [command.id for command in commands]
    wave.lock_owners(Incident, ids)
    open_incidents = Incident.objects.filter(resolved_at=None).defer("cause").in_bulk(ids)
    restarted: list[Incident] = []
    revised: set[int] = set()
    wave.afterwards.append(lambda: restart(wave, restarted))
    wave.afterwards.append(
        lambda: update_rows(Instance, ("revision",), [(wave.catalog.revision, id) for id in revised])
    )

    def retry(command: RetryIncident) -> None:
        command.actor.require(Role.SERVICE)
        incident = open_incidents.pop(command.id, None)
        if incident is None:
            raise NotFound(f"the incident {command.id} does not exist, or is resolved")
        root = wave.roots[incident.root_id]
        # One that has ended can still have something to send, and must stay as it ended.
        if root.is_active and root.revision != wave.catalog.revision:
            # The remedy is often a new decision, form, rule file or model, so the instance now takes those.
            root.revision = wave.catalog.revision
            revised.add(root.id)
        if incident.source == Incident.Source.ELEMENT:
            wave.step(root.id, orders.Retry(incident.token), command, element=incident.element)
            return
        restarted.append(incident)
        wave.note(root.id, command, element=incident.element)
        if incident.unsent:
            place = Place(incident.root_id, incident.instance_id, incident.token, incident.element)
            wave.follow_ups.append(FollowUp(restored(incident.unsent), place))

    return retry


def restart(wave: Wave, incidents: list[Incident]) -> None:
    def waits(table: str) -> list[int]:
        tokens = {(each.root_id, each.token) for each in incidents if each.source == table}
        sql = f"SELECT id, root_id, token FROM orchestrator_{table} WHERE root_id = ANY(%s)"
        rows = query(sql, [root for root, _ in tokens]) if tokens else []
        return [id for id, root, token in rows if (root, token) in tokens]

    if ids := waits(Incident.Source.JOB):
        sql = "UPDATE orchestrator_job SET attempts_left = %s, unreported = 0, available_at = %s WHERE id = ANY(%s)"
        wave.ready_topics.update(topic for (topic,) in query(f"{sql} RETURNING topic", jobs.ATTEMPTS, wave.now, ids))
    if ids := waits(Incident.Source.TIMER):
        execute("UPDATE orchestrator_timer SET due = %s WHERE id = ANY(%s)", wave.now, ids)
    update_rows(Incident, ("resolved_at",), [(wave.now, incident.id) for incident in incidents])
