"""One decision, evaluated after those that it requires."""

from dataclasses import dataclass, field
from functools import cached_property

from bpmn.dmn.hit_policies import MULTIPLE_HIT, evaluate_table
from bpmn.dmn.table import Outcome, Table, evaluate_defined
from bpmn.feel import NOW, Expression, ExpressionError, Scope, Variables


@dataclass(frozen=True, eq=False)
class Decision:
    key: str
    name: str
    variable: str
    logic: Table | Expression
    requires: tuple["Decision", ...] = field(repr=False)

    @property
    def table(self) -> Table | None:
        return self.logic if isinstance(self.logic, Table) else None

    @cached_property
    def prerequisites(self) -> tuple["Decision", ...]:
        """Every decision that it needs, however indirectly, once each and in an order that works."""
        return tuple(dict.fromkeys(step for direct in self.requires for step in (*direct.prerequisites, direct)))

    @cached_property
    def names(self) -> frozenset[str]:
        """All that its expressions and those of its prerequisites may read."""
        expressions = self.logic.expressions() if isinstance(self.logic, Table) else [self.logic]
        return frozenset({NOW}).union(*(part.names for part in expressions), *(other.names for other in self.requires))

    def evaluate(self, scope: Scope) -> Outcome:
        variables = {name: scope[name] for name in self.names if name in scope}
        for required in self.prerequisites:
            variables |= required.as_variables(required.evaluate_alone(variables))
        return self.evaluate_alone(variables)

    def evaluate_alone(self, variables: Variables) -> Outcome:
        try:
            if isinstance(self.logic, Table):
                return evaluate_table(self.logic, variables)
            result = evaluate_defined(self.logic, variables)
        except ExpressionError as error:
            raise ExpressionError(f"decision {self.key}: {error}") from None
        return Outcome(result, (), [{self.variable: result}])

    def as_variables(self, outcome: Outcome) -> Variables:
        """Camunda 7 passes a result on under its outputs' names, Camunda 8 under its id, and DMN under its name."""
        variables = {self.key: outcome.result, self.variable: outcome.result}
        if self.table:
            several = self.table.hit_policy in MULTIPLE_HIT and not self.table.aggregation
            for column in self.table.outputs:
                values = [row[column.name] for row in outcome.rows]
                variables.setdefault(column.name, values if several else next(iter(values), None))
        return variables
