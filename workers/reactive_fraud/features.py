"""Answers "Calc Features". It stands in for a bank's own service: what a transaction lacks, it makes up."""

from bpmn.feel import Variables, to_text
from orchestrator.examples.reactive_simulator import simulated

ACTION = "Calc Features"


def calculate(commands: list[Variables]) -> list[Variables]:
    return [{"id": command["id"], "action": "Features Calculated", "data": features(command)} for command in commands]


def features(command: Variables) -> Variables:
    made_up, _ = simulated(to_text(command["id"]))
    data = command.get("data")
    given = {name.lower(): to_text(value) for name, value in data.items()} if isinstance(data, dict) else {}
    return {name: given.get(name, value) for name, value in made_up.items()}
