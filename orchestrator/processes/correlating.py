"""Messages that search for their receiver: by instance, business key or variables, whatever key it subscribed with."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import OuterRef, Subquery

from bpmn.engine import commands as orders
from bpmn.errors import NotFound, Rejection
from orchestrator.people.actors import Role
from orchestrator.processes.commands import Correlate, Correlated, Deliver
from orchestrator.processes.instances import has_values, owned_by
from orchestrator.processes.keys import check_keys
from orchestrator.processes.mentions import may_mention
from orchestrator.processes.messages import lock_addresses
from orchestrator.processes.models import Instance, Subscription, Trigger
from orchestrator.processes.suspending import postpone
from orchestrator.processes.wave import Wave

# Not a join, for which PostgreSQL would search the snapshots of instances that wait for nothing too.
SNAPSHOT = Subquery(Instance.objects.filter(id=OuterRef("root")).values("snapshot"))


class Receiver(NamedTuple):
    root: int
    instance: int
    token: int


def desk(wave: Wave, commands: list[Correlate]) -> Callable[[Correlate], list[Correlated]]:
    """One receiver may refuse a message that others have taken, so send one `to_all` through `apply_all`."""

    def correlate(message: Correlate) -> list[Correlated]:
        message.actor.require(Role.SERVICE)
        check_keys(message_name=message.name, business_key=message.business_key)
        receivers = locked_receivers(wave, message)
        if len(receivers) > 1 and not message.to_all:
            raise Rejection(f"several executions wait for the message {message.name!r}; narrow it, or send to all")
        reached = list(deliver(wave, message, receivers))
        if message.instance is None and (message.to_all or not reached):
            reached += start(wave, message)
        if not reached and not message.to_all:
            raise Rejection(f"no execution or start event matches the message {message.name!r}")
        return reached

    return correlate


def locked_receivers(wave: Wave, message: Correlate) -> list[Receiver]:
    # Receivers before the address, as for any message. What was read before its lock was held is read again.
    wave.lock({receiver.root for receiver in receivers_of(message)})
    lock_addresses([(message.name, message.business_key or "")])
    while True:
        receivers = receivers_of(message)
        unlocked = {receiver.root for receiver in receivers} - wave.roots.keys()
        if not unlocked:
            return receivers
        wave.lock(unlocked)


def receivers_of(message: Correlate) -> list[Receiver]:
    waiting = Subscription.objects.filter(kind="message", name=message.name).order_by("id")
    named = {"id": message.instance, "business_key": message.business_key}
    if named := {column: value for column, value in named.items() if value is not None}:
        waiting = waiting.filter(owned_by(Instance.objects.filter(**named)))
    for value in (*message.keys.values(), *message.local_keys.values()):
        waiting = waiting.alias(stored=SNAPSHOT).filter(may_mention("stored", value))
    compared = ("instance__call", "root__snapshot") if message.keys or message.local_keys else ()

    def matches(token: int, call: int = 0, snapshot: str = "") -> bool:
        return has_values(snapshot, call, message.keys) and has_values(snapshot, token, message.local_keys)

    rows: Any = waiting.values_list("root", "instance", "token", *compared).iterator(100)
    with closing(rows):
        matching = (Receiver(*row[:3]) for row in rows if matches(*row[2:]))
        receivers = list(islice(matching, settings.LIMITS.request_items + 1 if message.to_all else 2))
    settings.LIMITS.check("request_items", len(receivers), "the number of receivers of one message")
    return receivers


def deliver(wave: Wave, message: Correlate, receivers: list[Receiver]) -> Iterator[Correlated]:
    for root, instance, token in receivers:
        if message.to_all and root in wave.suspended:
            subscription = Subscription.objects.get(root=root, token=token).id
            postpone(wave, Deliver(subscription, message.variables, message.local_variables, actor=message.actor))
            continue
        # An earlier delivery may have interrupted this receiver.
        with suppress(NotFound):
            order = orders.Complete(token, message.variables, message.local_variables)
            wave.step(root, order, message, message=message.name)
            yield Correlated(instance, token)


def start(wave: Wave, message: Correlate) -> Iterator[Correlated]:
    for trigger in Trigger.objects.filter(kind="message", name=message.name):
        if trigger.suspended and message.to_all:
            continue
        wave.require_startable(trigger.version_id)
        variables = message.variables | message.local_variables
        root, _ = wave.start(
            orders.Start(trigger.version_id, variables, message.business_key or "", trigger.element), message
        )
        yield Correlated(root.id, None)
