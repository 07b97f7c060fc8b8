"""The header that all documents share, and which of a type's fields it follows from."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from bpmn.feel import Variables
from orchestrator.rules.keys import key_in
from orchestrator.rules.marks import MARKS
from orchestrator.rules.periods import Period, around, period_in

DEFAULT_PHASE = "published"
# What a party may do with the documents that concern it, or that it reports.
RIGHTS = ("publish", "read", "nothing")


class Header(NamedTuple):
    concerns: str | None
    reported_by: str | None
    """None for what a rule has derived."""
    period: Period | None
    phase: str


@dataclass(frozen=True)
class Heading:
    """Makes an event type a type of document."""

    concerns: str
    reported_by: str | None = None
    period: tuple[str, ...] = ()
    """No field, one, or those of the first and the last day."""
    months: int = 0
    """How many a date in the period's one field stands for."""
    phases: tuple[str, ...] = ()
    """The first is the default. With none, any word will do."""
    marks: frozenset[str] = frozenset(MARKS)
    parties_may: str = "nothing"
    names_corrected: bool = False
    """A later version must say which one it corrects."""

    @property
    def reporter_field(self) -> str:
        return self.reported_by or self.concerns

    def header(self, fields: Variables, is_derived: bool = False) -> Header:
        concerns = key_in(fields, self.concerns)
        reporter = key_in(fields, self.reported_by) if self.reported_by else None
        phase = fields.get("phase") if "phase" in self.marks else None
        return Header(
            concerns,
            reporter or (None if is_derived else concerns),
            self.period_of(fields),
            phase if type(phase) is str else self.phases[0] if self.phases else DEFAULT_PHASE,
        )

    def period_of(self, fields: Variables) -> Period | None:
        if not self.period:
            return None
        first = period_in(fields.get(self.period[0]), self.months)
        if len(self.period) == 1 or first is None:
            return first
        last = period_in(fields.get(self.period[1]), self.months)
        return Period(first.first, (last or first).last)

    def identifying(self, fields: Variables) -> Variables:
        """Any day of a period stands for it, so two reports on one month are versions of one document."""
        if self.months and type(day := fields.get(self.period[0])) is date:
            first = around(day, self.months).first
            return fields if first == day else fields | {self.period[0]: first}
        return fields

    def body(self, fields: Variables) -> Variables:
        return {name: value for name, value in fields.items() if name not in self.marks}
