"""A small solution with a screening, a case and a label, and a few hours of its history."""

import pytest

from tests.support.diagrams import message, process

RULES = """
events:
  Pay: {fields: {card: string, amount: number}}
  Label: {labels: Pay, fields: {pay: string, card: string, fraud: boolean}, identity: [pay]}
windows:
  labels: {of: Label, by: card, last: P30D}
features:
  known: {of: Pay, values: {frauds: "count(labels[fraud])"}}
publish:
  Pay: {message: Paid}
"""
LABEL = '=[{type: "Label", pay: alerts[1].event.id, card: alerts[1].event.card, fraud: fraud}]'
SCREEN = (
    process("screen", message("Paid"))
    .service_task("features", "casewright.features")
    .exclusive("risky")
    .when("=event.amount > 100 or features.frauds > 0")
    .throw("alert", message("Alert", "=event.card"), inputs={"alert": "={event: event}"})
    .end("held")
    .at("risky")
    .otherwise()
    .end("paid")
)
CASE = (
    process("case", message("Alert"), outputs={"alerts": "=[alert]"})
    .user_task("review")
    .service_task("label", "casewright.emit", inputs={"events": LABEL})
    .end("closed")
)
SHOP = {"shop.rules.yaml": RULES.encode(), "screen.bpmn": SCREEN.xml(), "case.bpmn": CASE.xml()}


def pay(rig, id, card, amount):
    rig.advance(hours=1)
    return rig.log("Pay", id=id, card=card, amount=amount)


@pytest.fixture
def shop(rig):
    """A verdict of fraud holds the card's later payments, even one of the same instant."""
    rig.deploy(SHOP)
    pay(rig, "large", "C1", 500)
    pay(rig, "before", "C2", 60)
    rig.runs("case")[0].complete("review", fraud=True)
    rig.log("Pay", id="after", card="C1", amount=5)
    pay(rig, "other", "C3", 70)
    return rig
