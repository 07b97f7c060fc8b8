"""What becomes of a held message that nothing takes: it expires, is kept a while, and can be resent or discarded."""

from collections.abc import Callable
from datetime import timedelta

from django.db.models import Exists, OuterRef
from msgspec.structs import replace

from bpmn.errors import NotFound
from orchestrator import clock
from orchestrator.audit.log import record
from orchestrator.database import transactional
from orchestrator.people.actors import Role
from orchestrator.processes.commands import TIME_TO_LIVE, DiscardMessage, OnMessage, Placed, ResendMessage, restored
from orchestrator.processes.keys import check_keys
from orchestrator.processes.messages import Post, note_placed
from orchestrator.processes.models import ExpiredMessage, HeldMessage, Subscription
from orchestrator.processes.wave import Wave

KEPT = timedelta(days=7)


@transactional
def expire(ids: list[int]) -> None:
    now = clock.now()
    lapsed = HeldMessage.objects.filter(id__in=ids, expires_at__lte=now)
    receivers = Subscription.objects.filter(kind="message", name=OuterRef("name"), key=OuterRef("key"), suspended=True)
    lapsed.filter(Exists(receivers)).update(expires_at=now + TIME_TO_LIVE)
    gone = list(lapsed.select_for_update().order_by("id"))
    ExpiredMessage.objects.bulk_create(
        ExpiredMessage(name=m.name, key=m.key, message=m.message, held_at=m.held_at, problem=m.problem, expired_at=now)
        for m in gone
    )
    HeldMessage.objects.filter(id__in=[message.id for message in gone]).delete()


def desk(wave: Wave, commands: list[OnMessage]) -> Callable[[OnMessage], Placed | None]:
    def stored_as(command: OnMessage) -> HeldMessage | ExpiredMessage | None:
        return (ExpiredMessage if command.expired else HeldMessage).objects.filter(id=command.id).first()

    def key_for(command: OnMessage, row: HeldMessage | ExpiredMessage) -> str:
        return command.key if isinstance(command, ResendMessage) and command.key is not None else row.key

    rows = [(command, row) for command in commands if (row := stored_as(command))]
    post = Post(wave, {(row.name, key) for command, row in rows for key in (row.key, key_for(command, row))})

    def carry_out(command: OnMessage) -> Placed | None:
        command.actor.require(Role.ADMIN)
        # Read again, now that its address is locked.
        row = stored_as(command)
        if row is None:
            raise NotFound("this message is no longer there; it may have been placed, or have expired")
        placed, key = None, key_for(command, row)
        check_keys(key=key)
        correction = {} if key == row.key else {"old_key": row.key, "new_key": key}
        if not isinstance(command, DiscardMessage):
            message = replace(restored(row.message), key=key, actor=command.actor, time_to_live=TIME_TO_LIVE)
            placed = post.send(message) if command.expired or correction else post.place(message)
            if placed is None:
                raise NotFound(f"still nothing can take the message {row.name!r} with the key {row.key!r}")
            note_placed(message, placed)
        row.delete()
        # It may have stood in the way of others.
        wave.opened.add((row.name, row.key))
        details = {"held_at": row.held_at, "instance": placed and placed.instance, **correction}
        record(command.actor.name, type(command).__name__, f"message {row.name}", command.reason, **details)
        return placed

    return carry_out
