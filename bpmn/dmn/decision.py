"""A node of the requirements graph, evaluated after those that it requires."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

from bpmn.dmn import python
from bpmn.dmn.boxes import Box, Parameters, function_of
from bpmn.dmn.hit_policies import MULTIPLE_HIT, evaluate_table
from bpmn.dmn.running import RUN, Evaluation, Outcome, Run, briefly
from bpmn.dmn.table import Table
from bpmn.dmn.types import ItemType
from bpmn.feel import NOW, ExpressionError, Function, Scope, Value, Variables
from bpmn.feel.limits import metered, spend, spend_on_value

Kind = Literal["input", "decision", "knowledge", "service"]

CALLS_RECORDED_MAX = 50
INPUTS_TOLD_MAX = 10


@dataclass(frozen=True, eq=False)
class Decision:
    """A decision or a decision service; inside the graph also input data and knowledge models."""

    kind: Kind
    key: str
    name: str
    variable: str
    file: str
    logic: Table | Box | None = field(repr=False)
    """None for input data, and for a decision that is made elsewhere and handed in."""
    type: ItemType | None = None
    """That of its value, or of what a call of it returns."""
    requires: tuple[tuple[str, "Decision"], ...] = field(default=(), repr=False)
    """Each with the name of its import, if it has one. A service requires its output decisions."""
    parameters: Parameters = field(default_factory=dict)
    handed: tuple["Decision", ...] = field(default=(), repr=False)
    """What a service's parameters stand for."""
    version: int | None = None
    """The catalog's id for it, once it is deployed."""

    @property
    def table(self) -> Table | None:
        return self.logic if isinstance(self.logic, Table) else None

    def address(self, asked: "Decision") -> str:
        """Its name in the record of the decision that was asked. Ids are unique only within a file."""
        return self.key if self.file == asked.file else f"{self.file}#{self.key}"

    def graph(self, without: Collection["Decision"] = (), services: bool = False) -> list["Decision"]:
        """All that it needs, once each and in an order that works. A service sees to its own needs."""
        found: dict[Decision, None] = {}

        def visit(node: Decision) -> None:
            for _, required in node.requires:
                if required not in found and required not in without:
                    if services or required.kind != "service":
                        visit(required)
                    found[required] = None

        visit(self)
        return list(found)

    @cached_property
    def plan(self) -> list["Decision"]:
        return self.graph(without=set(self.handed))

    @cached_property
    def names(self) -> frozenset[str]:
        """The variables that it may read, itself or through what it requires."""
        return self.from_outside("names")

    @cached_property
    def needed(self) -> frozenset[str]:
        """Those of them that it does not allow to be missing."""
        return self.from_outside("needed")

    def from_outside(self, which: str) -> frozenset[str]:
        found, made = set(self.parameters), defaultdict[str, set[str]](set)
        for node in (*self.plan, self):
            if node.logic:
                own = {node.variable, *node.parameters} if node.kind == "knowledge" else ()
                bound = (prefix or other.variable for prefix, other in node.requires if prefix or other.logic)
                found |= getattr(node.logic, which).difference(made[node.file], own, bound)
            if node.kind != "input" and (node.logic or node.kind == "service"):
                outputs = node.table.outputs if node.table and node.kind == "decision" else ()
                made[node.file] |= {node.key, node.variable, *(column.name for column in outputs)}
        return frozenset(filter(is_variable, found))

    @cached_property
    def as_spiffs(self) -> "Decision":
        return replace(self, logic=python.as_spiffs(self.table)) if self.table and self.table.may_be_spiffs else self

    def by_output(self, outcome: Outcome) -> Variables:
        """The result as one variable for each output; a list each, if the table gives several rows."""
        if self.table is None:
            return outcome.rows[0]
        several = self.table.hit_policy in MULTIPLE_HIT and not self.table.aggregation
        columns = {column.name: [row[column.name] for row in outcome.rows] for column in self.table.outputs}
        return columns if several else {name: next(iter(values), None) for name, values in columns.items()}

    def evaluate(self, scope: Scope, faults: list[str] | None = None) -> Outcome:
        """A fault raises. Given `faults`, one that the standard makes null is null, and is added there."""
        run = Run(faults)
        outcome = metered(Graph(self, scope, run).outcome, self)
        outcome.required = run.evaluations
        return outcome


class Graph:
    """The values of the nodes in one evaluation. Each call of a service has its own."""

    __slots__ = ("asked", "passed", "run", "values", "variables")

    def __init__(self, asked: Decision, variables: Scope, run: Run) -> None:
        self.asked, self.variables, self.run = asked, variables, run
        self.values: dict[Decision, Value] = {}
        self.passed: dict[tuple[str, str], Value] = {}

    def outcome(self, node: Decision) -> Outcome:
        if node.kind == "decision":
            for required in node.plan:
                self.work_out(required)
            outcome = self.decide(node)
        else:
            outcome = self.call_with_variables(node)
        if type(outcome.result) in (list, dict):
            spend_on_value(outcome.result)
        return outcome

    def call_with_variables(self, node: Decision) -> Outcome:
        if missing := [name for name in node.parameters if name not in self.variables]:
            raise ExpressionError(f"decision {node.key}: {missing[0]} is not defined; set it first")
        given = {name: self.variables[name] for name in node.parameters}
        for required in (*(node.plan if node.kind == "knowledge" else ()), node):
            self.work_out(required)
        read = [wanted.read(given[name]) if wanted else given[name] for name, wanted in node.parameters.items()]
        result = self.values[node].call(read)
        several = node.kind == "service" and len(node.requires) > 1 and type(result) is dict
        name = node.requires[0][1].variable if node.kind == "service" else node.variable
        return Outcome(result, (), [result if several else {name: result}], given)

    def work_out(self, node: Decision) -> None:
        if node.kind == "service":
            self.values[node] = function_of(node.parameters, partial(self.serve, node), {RUN: self.run})
        elif node.kind == "knowledge":
            scope = self.scope_of(node)
            scope[node.variable] = self.values[node] = function_of(node.parameters, partial(self.apply, node), scope)
        elif node.logic:
            outcome = self.decide(node)
            self.values[node] = outcome.result
            self.note(node, outcome)
            self.pass_on(node, outcome)
        elif node.variable in self.variables:
            self.values[node] = self.taken(node)

    def taken(self, node: Decision) -> Value:
        value = self.variables[node.variable]
        if node.type is None:
            return value
        # A component that is missing is named when something reads it.
        return node.type.fitted(node.type.read(value), f"the input {node.variable}", {RUN: self.run}, complete=False)

    def scope_of(self, node: Decision) -> Variables:
        assert node.logic
        variables, passed = self.variables, self.passed
        scope: Variables = {RUN: self.run, NOW: variables.get(NOW)}
        for name in node.logic.names:
            if passed and (node.file, name) in passed:
                scope[name] = passed[node.file, name]
            elif name in variables:
                scope[name] = variables[name]
        imported: dict[str, Variables] = {}
        for prefix, required in node.requires:
            if required in self.values:
                (imported.setdefault(prefix, {}) if prefix else scope)[required.variable] = self.values[required]
        return scope | imported if imported else scope

    def decide(self, node: Decision) -> Outcome:
        if node.logic is None:
            raise ExpressionError(f"decision {node.key}: it has no logic of its own, and is only handed to a service")
        scope = self.scope_of(node)
        try:
            return outcome_of(node, scope)
        except ExpressionError as error:
            read = [f"{name} = {briefly(value)}" for name, value in inputs_of(node.logic, scope).items()]
            told = f". It read {', '.join(read[:INPUTS_TOLD_MAX])}" if read else ""
            raise ExpressionError(f"decision {node.key}: {error}{told}") from None

    def apply(self, knowledge: Decision, scope: Variables) -> Value:
        outcome = outcome_of(knowledge, scope)
        self.note(knowledge, outcome)
        return outcome.result

    def serve(self, service: Decision, arguments: Variables) -> Value:
        inner = Graph(self.asked, self.variables, self.run)
        for node in service.handed:
            inner.values[node] = inner.passed[node.file, node.variable] = arguments[node.variable]
        spend(10 * len(service.plan))
        for node in service.plan:
            inner.work_out(node)
        results = {output.variable: inner.values.get(output) for _, output in service.requires}
        result = results if len(results) > 1 else next(iter(results.values()))
        return service.type.fitted(result, f"the result of {service.name}", arguments) if service.type else result

    def note(self, node: Decision, outcome: Outcome) -> None:
        """A loop may make any number of calls, so only the first are kept."""
        run = self.run
        run.calls += run.depth > 0
        own_depth = 1 if self.asked.kind == "service" and node.kind == "decision" else 0
        if run.calls <= CALLS_RECORDED_MAX or run.depth <= own_depth:
            run.evaluations.append(Evaluation(node.address(self.asked), outcome.inputs, outcome.rules, outcome.result))

    def pass_on(self, node: Decision, outcome: Outcome) -> None:
        """Camunda 7 passes a result on under its outputs' names, Camunda 8 under its id, and DMN under its name."""
        self.passed |= {(node.file, name): value for name, value in node.by_output(outcome).items()}
        self.passed[node.file, node.key] = self.passed[node.file, node.variable] = outcome.result


def outcome_of(node: Decision, scope: Variables) -> Outcome:
    assert node.logic
    if isinstance(node.logic, Table):
        outcome = evaluate_table(node.logic, scope)
    else:
        outcome = Outcome(node.logic.run(scope), (), [], inputs_of(node.logic, scope))
    if node.type:
        outcome.result = node.type.fitted(outcome.result, f"the result of {node.name}", scope)
    if not isinstance(node.logic, Table):
        outcome.rows = [{node.variable: outcome.result}]
    return outcome


def inputs_of(logic: Table | Box, scope: Variables) -> Variables:
    read = sorted(filter(is_variable, logic.names.intersection(scope)))
    return {name: scope[name] for name in read if type(scope[name]) is not Function}


def is_variable(name: str) -> bool:
    """The engine's own entries in a scope, such as the clock, start with a backtick."""
    return not name.startswith("`")
