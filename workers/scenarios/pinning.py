"""Parameters that a case fixes, so that it stays true when an analyst changes a threshold."""

from bpmn.errors import Rejection
from orchestrator.catalog.models import Kind
from orchestrator.situations.rewriting import with_value
from orchestrator.solutions.files import kind_of, stem_of
from workers.scenarios.cells import Mismatch
from workers.scenarios.names import Names
from workers.scenarios.sheet import Step
from workers.scenarios.theatre import Draft

LABEL = "Parameters"


def pinned(draft: Draft, steps: list[Step]) -> tuple[Draft, list[Step]]:
    """The solution as the case wants it, and the case's other steps."""
    pins = [step for step in steps if step.label == LABEL]
    if not pins:
        return draft, steps
    files = dict(draft.files)
    names = Names("rule file", ((file, [stem_of(file), file]) for file in files if kind_of(file) == Kind.RULES))
    for step in pins:
        file = names.one(step.cell)
        for name, cell in step.values.items():
            try:
                files[file] = with_value(files[file], name, cell.text)
            except Rejection as rejection:
                raise Mismatch(cell, str(rejection)) from None
    return Draft(files), [step for step in steps if step.label != LABEL]
