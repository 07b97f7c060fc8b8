"""A signal goes to everything that waits for it. A long list is served in batches, so that other work goes on."""

from collections.abc import Callable

from django.db.models import Max, QuerySet
from msgspec.structs import replace

from bpmn.engine import commands as orders
from orchestrator.people.actors import Role
from orchestrator.processes.commands import Deliver, SendSignal, stored
from orchestrator.processes.models import Broadcast, Subscription, Trigger
from orchestrator.processes.wave import FollowUp, Place, Wave

BATCH = 1000


def desk(wave: Wave, commands: list[SendSignal]) -> Callable[[SendSignal], None]:
    def send(signal: SendSignal) -> None:
        signal.actor.require(Role.SERVICE)
        if signal.subscriptions is None:
            for trigger in Trigger.objects.filter(kind="signal", name=signal.name, suspended=False).order_by("id"):
                wave.start(orders.Start(trigger.version_id, signal.variables, element=trigger.element), signal)
        waiting = subscribers(signal)
        batch = list(waiting.order_by("id")[:BATCH])
        for each in batch:
            place = Place(each.root_id, each.instance_id, each.token, each.element)
            wave.follow_ups.append(FollowUp(Deliver(each.id, signal.variables, actor=signal.actor), place))
        if len(batch) == BATCH:
            rest = [batch[-1].id + 1, waiting.aggregate(last=Max("id"))["last"]]
            Broadcast.objects.create(signal=stored(replace(signal, subscriptions=rest)))

    return send


def subscribers(signal: SendSignal) -> QuerySet[Subscription]:
    waiting = Subscription.objects.filter(kind="signal", key="", name=signal.name)
    if signal.sender:
        waiting = waiting.exclude(root=signal.sender)
    return waiting.filter(id__range=signal.subscriptions) if signal.subscriptions else waiting
