"""Which variables a formula or a script touches. None means that only running it can tell."""

from bpmn.diagram.model import Constant, Formula, Script
from bpmn.expressions import Program
from bpmn.feel import Expression


def reads(formula: Formula | Program | None) -> frozenset[str] | None:
    """All that it may read. An `Expression`'s `needed` lists those that it cannot do without."""
    if formula is None or isinstance(formula, Constant):
        return frozenset()
    return formula.names if isinstance(formula, Expression | Program) else None


def sets(script: Script) -> frozenset[str] | None:
    own = script.formula.sets if isinstance(script.formula, Program) else frozenset[str]()
    return own if own is None or script.result is None else own | {script.result}
