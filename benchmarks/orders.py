"""The work that `peers` gives everyone: an order of five variables goes through three service tasks."""

from typing import Any

STEPS = ("reserve", "charge", "ship")
DIAGRAM = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn">
  <process id="{0}" isExecutable="true">
    <startEvent id="start"/>
    <serviceTask id="reserve" camunda:type="external" camunda:topic="{1}"/>
    <serviceTask id="charge" camunda:type="external" camunda:topic="{2}"/>
    <serviceTask id="ship" camunda:type="external" camunda:topic="{3}"/>
    <endEvent id="end"/>
    <sequenceFlow id="flow1" sourceRef="start" targetRef="reserve"/>
    <sequenceFlow id="flow2" sourceRef="reserve" targetRef="charge"/>
    <sequenceFlow id="flow3" sourceRef="charge" targetRef="ship"/>
    <sequenceFlow id="flow4" sourceRef="ship" targetRef="end"/>
  </process>
</definitions>"""
"""Takes the process's key and the three topics."""


def order(number: int) -> dict[str, Any]:
    return {
        "orderId": f"order-{number:08d}",
        "quantity": number % 9 + 1,
        "amount": number % 500 + 0.25,
        "express": number % 2 == 0,
        "note": "Leave at the front desk. " * 6,
    }


def result_of(step: str, variables: dict[str, Any]) -> dict[str, Any]:
    return {step: variables["quantity"]}
