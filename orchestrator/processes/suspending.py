"""Stopping instances where they are, and letting them go on. A root and all that it calls are suspended together."""

from collections.abc import Callable

from django.conf import settings
from django.db.models import Q

from bpmn.errors import NotFound
from orchestrator.database import query
from orchestrator.people.actors import Role
from orchestrator.processes import freezing
from orchestrator.processes.commands import TIME_TO_LIVE, Deliver, OnJob, SuspendInstance, restored, stored
from orchestrator.processes.instances import locked_places
from orchestrator.processes.models import HeldMessage, Instance, Job, Subscription
from orchestrator.processes.wave import FollowUp, Place, Wave


def desk(wave: Wave, commands: list[SuspendInstance]) -> Callable[[SuspendInstance], None]:
    place_of = locked_places(wave, commands)
    before = set(wave.suspended)
    wave.afterwards.append(lambda: write(wave, wave.suspended - before, before - wave.suspended))

    def switch(command: SuspendInstance) -> None:
        command.actor.require(Role.SERVICE)
        root, _ = place_of(command)
        if not wave.roots[root].is_active:
            raise NotFound(f"the instance {root} has ended")
        if command.suspended != (root in wave.suspended):
            wave.suspended ^= {root}
            wave.note(root, command, suspended=command.suspended)

    return switch


def write(wave: Wave, suspended: set[int], resumed: set[int]) -> None:
    """The wave itself freezes the waits of whatever is suspended."""
    for roots, flag in ((suspended, True), (resumed, False)):
        Instance.objects.filter(Q(id__in=roots) | Q(root__in=roots, ended_at=None)).update(suspended=flag)
    if resumed:
        freezing.thaw(resumed)
        sql = "SELECT DISTINCT topic FROM orchestrator_job WHERE root_id = ANY(%s)"
        wave.ready_topics.update(topic for (topic,) in query(sql, list(resumed)))
        catch_up(wave, resumed)


def postpone(wave: Wave, command: OnJob | Deliver) -> None:
    """Until its suspended instance is resumed."""
    receiver = (Job if isinstance(command, OnJob) else Subscription).objects.get(id=command.id)
    receiver.postponed = [*(receiver.postponed or ()), (wave.now.timestamp(), stored(command))]
    size = sum(len(text) for _, text in receiver.postponed)
    settings.LIMITS.check("variables_bytes", size, "what has come for this suspended instance")
    receiver.save(update_fields=["postponed"])


def catch_up(wave: Wave, roots: set[int]) -> None:
    """Deliver what came meanwhile."""
    subscriptions = Subscription.objects.filter(root__in=roots)
    deliveries = []
    for receivers in (Job.objects.filter(root__in=roots), subscriptions):
        missed = receivers.exclude(postponed=None)
        deliveries += [
            (at, FollowUp(restored(command), Place(each.root_id, each.instance_id, each.token, each.element)))
            for each in missed
            for at, command in each.postponed
        ]
        missed.update(postponed=None)
    wave.follow_ups += [follow_up for _, follow_up in sorted(deliveries, key=lambda pair: pair[0])]
    addresses = set(subscriptions.filter(kind="message").values_list("name", "key"))
    lapsed = HeldMessage.objects.filter(expires_at__lte=wave.now).values_list("id", "name", "key")
    awaited = [id for id, name, key in lapsed if (name, key) in addresses]
    HeldMessage.objects.filter(id__in=awaited).update(expires_at=wave.now + TIME_TO_LIVE)
    wave.opened |= addresses
