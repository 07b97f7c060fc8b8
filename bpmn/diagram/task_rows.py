"""What a process shows in the rows of a queue."""

from dataclasses import dataclass, field

from bpmn.diagram import formulas
from bpmn.diagram.tags import Refusal, Tag
from bpmn.feel import Expression

COLUMN = "casewright:column:"
COLUMNS_MAX = 8


@dataclass(frozen=True)
class RowFacts:
    """Those that are None come from the variable `alerts`."""

    score: Expression | None = None
    amount: Expression | None = None
    reason: Expression | None = None
    columns: dict[str, Expression] = field(default_factory=dict)
    """By label."""


def read_row_facts(process: Tag) -> RowFacts:
    written = {name: source for name, source in process.properties().items() if source}
    score, amount, reason = (
        formulas.expression(process, written[name]) if name in written else None
        for name in ("casewright:score", "casewright:amount", "casewright:reason")
    )
    columns = {
        name.removeprefix(COLUMN).strip(): formulas.expression(process, source)
        for name, source in written.items()
        if name.startswith(COLUMN)
    }
    if len(columns) > COLUMNS_MAX or "" in columns:
        raise Refusal(process, f"a process may have {COLUMNS_MAX} columns at most, each named as in {COLUMN}Country")
    return RowFacts(score, amount, reason, columns)
