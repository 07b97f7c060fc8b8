"""Sending derived events where their rule file says. One is a fact whether or not its message is taken."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from orchestrator import clock
from orchestrator.events import deliveries, log, stored
from orchestrator.events.declared import publications
from orchestrator.events.models import Quiet
from orchestrator.monitors.causes import DEPTH_MAX, alerts_for, origins_of, triggers_of
from orchestrator.monitors.models import Monitor, RuleFailure
from orchestrator.processes.writes import storable
from orchestrator.rules import Event, Publication
from orchestrator.rules.rule_file import Route


def publish(monitor: Monitor, new: Sequence[log.Checked], quiet: bool) -> None:
    """`quiet` says that the batch was loaded as history."""
    routes = publications() if new else {}
    send(monitor, without_history([item for item in new if item.event.type in routes], quiet))


def send(monitor: Monitor, items: Sequence[log.Checked]) -> list[log.Checked]:
    """Returns those that had somewhere to go."""
    routes = publications() if items else {}
    if outgoing := [item for item in items if item.event.type in routes]:
        log.send_records(outgoing, routes)
        deliveries.add([item.event for item in outgoing], routes)
        for event, reason in send_messages(outgoing, routes):
            set_aside(event, RuleFailure.Step.MESSAGE, reason, monitor.id)
    return outgoing


def without_history(items: list[log.Checked], quiet: bool) -> list[log.Checked]:
    """A timer may fire in another batch than its trigger's. It is history if that was, and it was due by the load."""
    if not items or not Quiet.objects.exists():
        return items
    origins = origins_of([item.event.position for item in items], only_triggers=True)
    roots = {}
    for position in (item.event.position for item in items):
        chain = list(triggers_of(position, origins))
        if len(chain) < DEPTH_MAX and origins[chain[-1]].causes:
            roots[position] = origins[chain[-1]].causes[0]
    stretches = Quiet.objects.filter(
        last__gte=min(roots.values(), default=0), first__lte=max(roots.values(), default=0)
    )
    times_us = {event.position: event.time_us for event in stored.at_positions(set(roots.values()))} if quiet else {}

    def is_history(event: Event) -> bool:
        root = roots.get(event.position, 0)
        if loaded := next((stretch for stretch in stretches if stretch.first <= root <= stretch.last), None):
            return quiet or event.time_us <= loaded.loaded_us
        # Of what history sets off for a live trigger, only a timer would have come without it too.
        return quiet and event.time_us <= times_us.get(root, event.time_us)

    return [item for item in items if not is_history(item.event)]


def send_messages(items: Sequence[log.Checked], routes: Mapping[str, list[Route]]) -> list[tuple[Event, str]]:
    """Returns the events whose messages were not taken, and why."""
    senders = [item for item in items if any(isinstance(to, Publication) for to in routes.get(item.event.type, ()))]
    alerts = alerts_for([item.event.position for item in senders], senders[0].type.zone) if senders else {}
    failures: list[tuple[Event, str]] = []
    while senders:
        try:
            with transaction.atomic():
                log.send_messages(senders, routes, {position: {"alert": alert} for position, alert in alerts.items()})
            break
        except log.UndeliveredError as error:
            reasons = [error.reasons.get((item.event.type, item.event.id)) for item in senders]
            failures += [(item.event, str(reason)) for item, reason in zip(senders, reasons, strict=True) if reason]
            senders = [item for item, reason in zip(senders, reasons, strict=True) if not reason]
    return failures


def set_aside(event: Event, step: RuleFailure.Step, reason: str, monitor: int | None = None) -> None:
    about = {"monitor_id": monitor, "step": step, "rule": event.type, "position": event.position}
    RuleFailure.objects.create(**about, reason=storable(reason), failed_at=clock.now())
