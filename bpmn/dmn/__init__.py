"""DMN: decisions, knowledge models and decision services, read from XML, evaluated and analysed.

`files` finds imports, `reader` reads a file's graph, and `box_reader` and `table_reader` the logic in it.
"""

from bpmn.dmn.analysis import analyse
from bpmn.dmn.decision import Decision
from bpmn.dmn.files import DmnFiles, read_decisions
from bpmn.dmn.reader import DmnFile
from bpmn.dmn.running import Evaluation, Outcome
from bpmn.dmn.table import Input, Output, Rule, Table

__all__ = [
    "Decision",
    "DmnFile",
    "DmnFiles",
    "Evaluation",
    "Input",
    "Outcome",
    "Output",
    "Rule",
    "Table",
    "analyse",
    "read_decisions",
]
