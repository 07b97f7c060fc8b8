"""A message goes to the instance that waits for it, else starts one, else is held.

Sending, subscribing and ending all lock the correlation key, or a message and its receiver could miss each other.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import timedelta

from django.conf import settings
from django.db.models import Q

from bpmn.engine import commands as orders
from bpmn.engine import effects
from bpmn.errors import NotFound, Rejection
from orchestrator import clock
from orchestrator.database import insert_rows, lock_names, look_up, together
from orchestrator.people.actors import Role
from orchestrator.processes.commands import Deliver, Placed, ReleaseHeld, SendMessage, restored, stored
from orchestrator.processes.keys import check_keys
from orchestrator.processes.models import HeldMessage, Receipt, Subscription
from orchestrator.processes.suspending import postpone
from orchestrator.processes.wave import Address, Wave
from orchestrator.processes.writes import storable


def desk(wave: Wave, commands: list[SendMessage | ReleaseHeld]) -> Callable[[SendMessage | ReleaseHeld], object]:
    post = Post(wave, {(command.name, command.key) for command in commands})
    receipts = read_receipts([command.id for command in commands if isinstance(command, SendMessage) and command.id])

    def carry_out(command: SendMessage | ReleaseHeld) -> Placed | None:
        command.actor.require(Role.SERVICE)
        if isinstance(command, ReleaseHeld):
            post.release((command.name, command.key))
            return None
        check_keys(message_name=command.name, key=command.key, id=command.id, business_key=command.business_key)
        if command.id and (command.name, command.id) in receipts:
            return Placed(receipts[command.name, command.id], repeated=True)
        placed = post.send(command)
        if command.id:
            receipts[command.name, command.id] = placed.instance
            insert_rows(Receipt, ("name", "message_id", "instance_id"), [(command.name, command.id, placed.instance)])
        return placed

    return carry_out


def read_receipts(ids: list[str]) -> dict[tuple[str, str], int | None]:
    if not ids:
        return {}
    lock_names(ids)
    rows = look_up("SELECT name, message_id, instance_id FROM orchestrator_receipt WHERE message_id = ANY(%s)", ids)
    return {(name, id): instance for name, id, instance in rows}


def lock_addresses(addresses: Collection[Address]) -> None:
    lock_names({key or name for name, key in addresses})


def holding(addresses: set[Address]) -> list[Address]:
    """Those of the addresses that have held messages. The oldest is first, and so wins at an event-based gateway."""
    sql = """SELECT name, key FROM orchestrator_heldmessage WHERE key = ANY(%s) AND name = ANY(%s)
             GROUP BY name, key ORDER BY min(id)"""
    return [address for address in look_up(sql, *keys_and_names(addresses)) if address in addresses]


def keys_and_names(addresses: Collection[Address]) -> tuple[list[str], list[str]]:
    return list({key for _, key in addresses}), list({name for name, _ in addresses})


def releases(wave: Wave) -> list[ReleaseHeld]:
    if not wave.opened:
        return []
    lock_addresses(wave.opened)
    return [ReleaseHeld(*address) for address in holding(wave.opened)]


def note_placed(message: SendMessage, placed: Placed) -> None:
    if message.id:
        Receipt.objects.filter(name=message.name, message_id=message.id).update(instance=placed.instance)


def note_problem(address: Address, error: Exception) -> None:
    """On the oldest message at an address, so that an admin sees what blocks the key."""
    held = HeldMessage.objects.filter(name=address[0], key=address[1]).exclude(expires_at__lte=clock.now())
    HeldMessage.objects.filter(id__in=held.order_by("id").values("id")[:1]).update(problem=storable(str(error)))


class Post:
    """Who can take the messages at some addresses, kept up to date as they are placed."""

    def __init__(self, wave: Wave, addresses: set[Address]) -> None:
        self.wave = wave
        # Receivers before keys: that is the order in which an instance that subscribes or ends takes them.
        wave.lock({root for waiters in self.read_waiting(addresses).values() for root, _ in waiters})
        with together():
            lock_addresses(addresses)
            self.waiting = self.read_waiting(addresses)
        wave.lock({root for waiters in self.waiting.values() for root, _ in waiters})
        self.queued = set(holding(addresses))
        keys, names = keys_and_names(addresses)
        sql = "SELECT name, version_id, element, suspended FROM orchestrator_trigger WHERE kind = 'message'"
        self.starts = {name: rest for name, *rest in look_up(f"{sql} AND name = ANY(%s)", names)}
        sql = "SELECT process, start_key, id FROM orchestrator_instance WHERE start_key = ANY(%s) AND ended_at IS NULL"
        self.started = {(process, key): id for process, key, id in look_up(sql, keys)}

    @staticmethod
    def read_waiting(addresses: set[Address]) -> dict[Address, list[tuple[int, int]]]:
        sql = """SELECT name, key, root_id, token FROM orchestrator_subscription
                 WHERE key = ANY(%s) AND name = ANY(%s) AND kind = 'message' ORDER BY id"""
        waiting = defaultdict(list)
        for name, key, root, token in look_up(sql, *keys_and_names(addresses)):
            if (name, key) in addresses:
                waiting[name, key].append((root, token))
        return waiting

    def send(self, message: SendMessage) -> Placed:
        address = message.name, message.key
        if address in self.queued:
            self.release(address)
        placed = None if address in self.queued else self.place(message)
        return placed or self.hold(message)

    def release(self, address: Address) -> None:
        alive = Q(expires_at=None) | Q(expires_at__gt=self.wave.now)
        held = HeldMessage.objects.filter(alive, name=address[0], key=address[1]).order_by("id")
        while self.can_place(address) and (oldest := held.first()):
            message = restored(oldest.message)
            try:
                placed = self.place(message)
            except Rejection as refusal:
                # Its receiver is full. It stays held, for the instance that comes after.
                note_problem(address, refusal)
                return
            if placed is None:
                return
            oldest.delete()
            note_placed(message, placed)
        if self.can_place(address):
            self.queued.discard(address)

    def can_place(self, address: Address) -> bool:
        return bool(self.waiting[address]) or self.can_start(*address)

    def can_start(self, name: str, key: str) -> bool:
        if name not in self.starts or self.starts[name][2]:
            return False
        earlier = self.started.get((self.wave.catalog.version(self.starts[name][0]).key, key))
        return earlier is None or (earlier in self.wave.roots and not self.wave.roots[earlier].is_active)

    def place(self, message: SendMessage) -> Placed | None:
        waiters = self.waiting[message.name, message.key]
        while waiter := next((each for each in waiters if each[0] not in self.wave.suspended), None):
            root, token = waiter
            try:
                done = self.wave.step(root, orders.Complete(token, message.variables), message, message=message.name)
            except NotFound:
                waiters.remove(waiter)
            else:
                self.learn(root, done)
                return Placed(root)
        # A waiter that is left is suspended, and the message is kept for it.
        return self.start(message) if not waiters and self.can_start(message.name, message.key) else None

    def start(self, message: SendMessage) -> Placed:
        version, element, _ = self.starts[message.name]
        business_key = message.key if message.business_key is None else message.business_key
        root, done = self.wave.start(orders.Start(version, message.variables, business_key, element), message)
        root.event = message.event
        if message.key:
            root.start_key = message.key
            self.started[root.process, message.key] = root.id
        self.learn(root.id, done)
        return Placed(root.id, started=True)

    def learn(self, root: int, done: list[effects.Effect]) -> None:
        for effect in done:
            if type(effect) is effects.Subscribed and effect.kind == "message":
                self.waiting[effect.name, effect.key].append((root, effect.token))

    def hold(self, message: SendMessage) -> Placed:
        can_start_later = message.name in self.starts
        if message.time_to_live <= timedelta() and not (can_start_later or self.waiting[message.name, message.key]):
            raise NotFound(f"nothing waits for the message {message.name!r} with the key {message.key!r}")
        text = stored(message)
        settings.LIMITS.check("variables_bytes", len(text), "the message's size")
        expires_at = None if can_start_later else self.wave.now + message.time_to_live
        row = message.name, message.key, text, self.wave.now, expires_at, message.event
        insert_rows(HeldMessage, ("name", "key", "message", "held_at", "expires_at", "event"), [row])
        self.queued.add((message.name, message.key))
        return Placed(None)


def delivering(wave: Wave, commands: list[Deliver]) -> Callable[[Deliver], Placed]:
    ids = [command.id for command in commands]
    wave.lock_owners(Subscription, ids)
    sql = "SELECT id, root_id, instance_id, token, kind, name FROM orchestrator_subscription WHERE id = ANY(%s)"
    subscriptions = {row[0]: row for row in look_up(sql, ids)}

    def deliver(command: Deliver) -> Placed:
        command.actor.require(Role.SERVICE)
        if command.id not in subscriptions:
            raise NotFound("the instance has stopped waiting for this")
        _, root, instance, token, kind, name = subscriptions[command.id]
        if root in wave.suspended:
            postpone(wave, command)
            return Placed(None)
        wave.step(root, orders.Complete(token, command.variables, command.local_variables), command, **{kind: name})
        return Placed(instance)

    return deliver
