import pytest

from tests.support.diagrams import message, process
from tests.support.instances import deploy

RULES = b"""
events:
  Pay: {fields: {card: string, amount: number}}
  Refund: {}
consume:
  pay: {event: Pay}
  money: {event: [Pay, Refund]}
  orders: {by: action, messages: {placed: Placed, paid: Paid}, ignore: ping, correlate: order}
  payments: {message: Paid, correlate: order, id: ref}
publish:
  Pay: {message: Screen}
"""


@pytest.fixture
def rig(rig):
    rig.deploy({"shop.rules.yaml": RULES})
    order = process("order", message("Placed")).catch("payment", message("Paid")).end("paid")
    deploy(rig, order, process("screen", message("Screen")).service_task("look", "outside").end())
    return rig
