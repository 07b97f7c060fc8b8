"""A small solution that scores payments, for tests of model versions."""

from datetime import timedelta
from functools import cache
from itertools import count

from orchestrator.events import log_events
from orchestrator.rollout.following import catch_up
from orchestrator.scoring.versions import register
from orchestrator.solutions import deploy, find_solution, from_files
from tests.support.mojos import mojo_files, split, zipped

RULES = b"""
events:
  Payment:
    fields: {amount: number, age: optional number, note: optional string}
  Chargeback:
    labels: Payment
    fields: {payment: string, fraud: boolean}
    identity: [payment]
features:
  payment_features:
    of: Payment
    values:
      amount: event.amount
      age: if event.note = null then event.age else event.note
publish:
  Payment: {message: Paid}
"""

DIAGRAM = b"""
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0"
             id="d" targetNamespace="t">
  <message id="paid" name="Paid"/>
  <process id="screen" isExecutable="true">
    <startEvent id="start"><messageEventDefinition messageRef="paid"/></startEvent>
    <serviceTask id="features">
      <extensionElements><zeebe:taskDefinition type="casewright.features"/></extensionElements>
    </serviceTask>
    <serviceTask id="score">
      <extensionElements>
        <zeebe:taskDefinition type="casewright.score"/>
        <zeebe:taskHeaders><zeebe:header key="model" value="risk"/></zeebe:taskHeaders>
      </extensionElements>
    </serviceTask>
    <businessRuleTask id="decide">
      <extensionElements>
        <zeebe:calledDecision decisionId="card_decision" resultVariable="decision"/>
      </extensionElements>
    </businessRuleTask>
    <endEvent id="end"/>
    <sequenceFlow id="a" sourceRef="start" targetRef="features"/>
    <sequenceFlow id="b" sourceRef="features" targetRef="score"/>
    <sequenceFlow id="c" sourceRef="score" targetRef="decide"/>
    <sequenceFlow id="e" sourceRef="decide" targetRef="end"/>
  </process>
</definitions>
""".strip()


def model(limit, inputs=("amount",)):
    return _model(limit, tuple(inputs))


# A zip holds the time, so one made later would be another version.
@cache
def _model(limit, inputs):
    """Scores 0.12 where the first input is below the limit, and else 0.73."""
    return zipped(mojo_files(dict.fromkeys(inputs), [split(0, limit, -2, 1)], ("0", "1")))


FILES = {
    "shop.rules.yaml": RULES,
    "screen.bpmn": DIAGRAM,
    "card_decision.dmn": find_solution("card_fraud").files["card_decision.dmn"],
    "risk.zip": model(100),
}


class Shop:
    def __init__(self, rig):
        self.rig, self.ids = rig, count(1)
        self.deploy()

    def deploy(self, changed=None):
        return deploy(from_files(FILES | (changed or {}), "shop"))

    def register(self, limit, inputs=("amount",), card=None):
        return register("risk", model(limit, inputs), card)

    def pay(self, amount, **fields):
        """Returns the instance's variables."""
        return self.rig.log("Payment", id=f"p{next(self.ids)}", amount=amount, **fields).variables

    def send(self, amounts, days_ago=0, **fields):
        """Returns the ids. Nothing is scored yet."""
        common = {"type": "Payment", "time": self.rig.now - timedelta(days_ago), **fields}
        events = [{"id": f"p{next(self.ids)}", "amount": amount, **common} for amount in amounts]
        assert not any(isinstance(result, Exception) for result in log_events(events))
        return [event["id"] for event in events]

    def pay_all(self, amounts, days_ago=0, **fields):
        ids = self.send(amounts, days_ago, **fields)
        self.settle()
        return ids

    def label(self, payment, fraud, **fields):
        label = {"type": "Chargeback", "id": f"l{next(self.ids)}", "time": self.rig.now, "payment": payment}
        assert not isinstance(log_events([label | {"fraud": fraud} | fields])[0], Exception)

    def settle(self):
        self.rig.settle()
        catch_up()
