"""The process engine: step(snapshot, command, now) -> snapshot, effects.

SpiffWorkflow moves the tokens. `Instance` is its `Workflow`, `Token` its `Task`, and `specs/` holds a `TaskSpec` for
each kind of element. Nothing here reads a clock or a database.
"""

from bpmn.engine.context import Catalog
from bpmn.engine.snapshot import variables
from bpmn.engine.starts import next_start, starts_on
from bpmn.engine.stepping import Step, Stepper, step
from bpmn.limits import Limits

__all__ = ["Catalog", "Limits", "Step", "Stepper", "next_start", "starts_on", "step", "variables"]
