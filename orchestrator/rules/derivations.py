"""A file's rules, ready to evaluate."""

from collections.abc import Mapping
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bpmn.feel import Expression
from orchestrator.rules.event_types import EventType
from orchestrator.rules.streams import Reading, Stream
from orchestrator.rules.windows import Window


@dataclass(frozen=True, slots=True)
class Formula:
    expression: Expression
    readings: tuple[str, ...]
    """What it reads of windows, which must be in scope."""


@dataclass(frozen=True, slots=True)
class Once:
    by: str
    per_us: int


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    rule: str
    number: int
    line: int
    each: tuple[str, ...]
    after_us: int
    at: Formula | None
    let: tuple[tuple[str, Formula], ...]
    when: Formula | None
    once: Once | None
    emit: tuple[tuple[str, Formula], ...]
    because: tuple[str | Formula, ...]
    """Why it fired, in words with values between them."""
    description: str

    @property
    def timing(self) -> tuple[int, str]:
        return self.after_us, self.at.expression.text if self.at else ""

    @property
    def readings(self) -> set[str]:
        formulas = [self.when, *(formula for _, formula in (*self.let, *self.emit)), *self.because]
        return {name for formula in formulas if isinstance(formula, Formula) for name in formula.readings}


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """The rows of one rule that one type of event sets off at one moment. The first that matches fires."""

    rule: str
    trigger: str
    moment: int
    """0 for at once; the rule's delays count from 1, in the order written."""
    rows: tuple[Row, ...]
    streams: tuple[Stream, ...]
    own_output: tuple[Stream, ...]


@dataclass(frozen=True, slots=True)
class Reader:
    """Tables that read a stream through some windows, and where to find their triggers by its key."""

    table: Table
    triggers: Stream
    windows: tuple[Window, ...]


@dataclass(frozen=True, eq=False)
class RuleSet:
    zone: ZoneInfo
    types: Mapping[str, EventType]
    rules: Mapping[str, tuple[Row, ...]]
    tables: Mapping[str, tuple[Table, ...]]
    """By the type of their trigger."""
    readings: Mapping[str, tuple[Stream, Window, Reading]]
    outputs: Mapping[Row, Stream]
    """For each row with `once`, its rule's earlier events."""
    readers: Mapping[Stream, tuple[Reader, ...]]
    streams: tuple[Stream, ...]
    functions: tuple[str, ...]
    """The names of those that it must be handed."""

    @property
    def inputs(self) -> set[str]:
        """The types that it takes from the log."""
        read = {*self.tables, *(name for stream in self.streams for name in stream.of)}
        return {name for name in read if not self.types[name].is_derived}

    def table(self, rule: str, trigger: str, moment: int) -> Table | None:
        return next((t for t in self.tables.get(trigger, ()) if (t.rule, t.moment) == (rule, moment)), None)
