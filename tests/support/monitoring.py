"""Small rule files to run monitors on."""

from datetime import timedelta
from textwrap import dedent

from orchestrator.events import log_events
from orchestrator.people.actors import Actor, Role
from workers.rig import START

ANALYST = Actor("ann", frozenset({Role.ADMIN}))
PAY = "events: {Pay: {fields: {card: string, amount: number}}}\n"
WATCH = """
windows: {latest: {of: Pay, by: card, last: 1}}
rules:
  Large:
    each: Pay
    when: event.amount > 100
    emit: {card: event.card}
    because: "{event.card} paid {event.amount}"
  Silent: {each: Pay, after: P2D, when: "latest[-1].id = event.id", emit: {card: event.card}}
"""


def deploy(rig, text=WATCH, name="watch", **files):
    return rig.deploy({f"{name}.rules.yaml": (PAY + dedent(text)).encode(), **files})


def pay(day, card="C-1", amount=1):
    """`day` counts from the start of the rig's clock."""
    return {"type": "Pay", "id": f"{card} {day}", "time": START + timedelta(day), "card": card, "amount": amount}


def log(*events, **options):
    """Without running the rules."""
    assert not [result for result in log_events(events, **options) if isinstance(result, Exception)]


def cards(rig, event_type):
    return [event["card"] for event in rig.events(event_type)]
