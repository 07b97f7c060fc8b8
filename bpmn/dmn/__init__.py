"""DMN: decision tables and literal expressions, read from XML and evaluated."""

from bpmn.dmn.decision import Decision
from bpmn.dmn.reader import read_decisions
from bpmn.dmn.table import Input, Outcome, Output, Rule, Table

__all__ = ["Decision", "Input", "Outcome", "Output", "Rule", "Table", "read_decisions"]
