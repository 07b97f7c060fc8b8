"""A file's rules, ready to evaluate."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from zoneinfo import ZoneInfo

from bpmn.feel import Expression
from orchestrator.rules.event_types import EventType
from orchestrator.rules.series import Series
from orchestrator.rules.streams import Reading, Readings, Stream
from orchestrator.rules.windows import Window

SCORE, DECIDE = "score", "decide"
# The functions that every file is handed. Each takes the name of a model or a decision, and its inputs.
BUILT_IN = (SCORE, DECIDE)


@dataclass(frozen=True, slots=True)
class Formula:
    expression: Expression
    readings: tuple[str, ...]
    """What it may read of windows."""
    is_deferred: bool = False
    """A `let` whose figures are read without it, so that it is worked out only if its list is wanted."""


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
    years: frozenset[int] | None = None
    """Of its trigger's period. None for all."""
    withdraws: bool = False
    hears_withdrawals: bool = False

    @property
    def timing(self) -> tuple[int, str]:
        return self.after_us, self.at.expression.text if self.at else ""

    @property
    def formulas(self) -> list[Formula]:
        parts = [self.at, self.when, *(formula for _, formula in (*self.let, *self.emit)), *self.because]
        return [part for part in parts if isinstance(part, Formula)]

    @property
    def readings(self) -> set[str]:
        return {name for formula in self.formulas for name in formula.readings}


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
    is_yearly: bool = False
    known_years: frozenset[int] | None = None
    """Those that any of the rule's tables for this trigger has rows for. Only the first has it, to tell of others."""
    withdraws: bool = False

    @property
    def always_fires(self) -> bool:
        return all(row.when is None and row.once is None for row in self.rows)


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

    @cached_property
    def companions(self) -> dict[str, tuple[Stream, Readings]]:
        """For each reading, those to make with it: a stream's numbers cost little more together than one alone."""
        found: dict[str, tuple[Stream, Readings]] = {}
        for name, (stream, window, reading) in self.readings.items():
            numbers = [(of, tuple(r for r in all_ if r[1] is not Series.listed)) for of, all_ in stream.readings]
            together = [(window, (reading,))] if reading[1] is Series.listed else numbers
            found[name] = stream, tuple((of, readings) for of, readings in together if readings)
        return found

    @cached_property
    def evidence(self) -> dict[Row, set[tuple[Stream, Window]]]:
        """The windows whose events count as causes when a row fires. Buckets have none."""
        read = {row: [self.readings[name][:2] for name in row.readings] for rows in self.rules.values() for row in rows}
        return {row: {(stream, window) for stream, window in of if not window.bucket} for row, of in read.items()}

    @cached_property
    def inputs(self) -> set[str]:
        """The types that it takes from the log."""
        read = {*self.tables, *(name for stream in self.streams for name in stream.of)}
        return {name for name in read if not self.types[name].is_derived}

    def table(self, rule: str, trigger: str, moment: int) -> Table | None:
        return next((t for t in self.tables.get(trigger, ()) if (t.rule, t.moment) == (rule, moment)), None)
