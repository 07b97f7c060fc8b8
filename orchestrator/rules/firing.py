"""One table, evaluated for one trigger at one time."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from hashlib import blake2b

from msgspec import Struct

from bpmn.feel import NOW, ExpressionError, Function, Scope, Value, Variables, to_text
from orchestrator.rules.derivations import DECIDE, Formula, Row, RuleSet, Table
from orchestrator.rules.event_types import Event
from orchestrator.rules.fields import UnfitError, as_date_time
from orchestrator.rules.recent import Recent
from orchestrator.rules.series import Series, Span
from orchestrator.rules.streams import FIELDS, NO_EVENTS, Stream, row_of
from orchestrator.rules.times import from_us, to_us
from orchestrator.rules.windows import Window
from orchestrator.rules.withdrawals import WITHDRAWN, is_withdrawal, withdrawal_of
from orchestrator.rules.years import year_of

# Later than any position: an evaluator's series hold only what it has taken.
LATEST = 2**63 - 1
CAUSES_MAX = 20
NONE_DEFERRED: Mapping[str, Formula] = {}

SeriesAt = Callable[[Stream, str, int], Series]
"""That of a key, going back far enough to be read at that time."""


class Derived(Struct, gc=False):
    event: Event
    row: Row | None = None
    """None for an event of a schedule."""
    causes: tuple[int, ...] = ()
    """The positions of its trigger, and then of the latest events in the windows that its row read."""
    because: str = ""


class Look(dict[str, Value]):
    """What the rules see from one trigger at one time. It is their scope, and finds each value when first asked."""

    __slots__ = ("again", "deferred", "functions", "now_us", "rules", "series_at", "trigger")

    # Expressions call `get`, which would not turn to `__missing__`.
    get = dict.__getitem__  # type: ignore[assignment]

    def __init__(
        self, rules: RuleSet, functions: Scope, series_at: SeriesAt, trigger: Event, now_us: int, again: bool = False
    ) -> None:
        self.rules, self.functions, self.series_at = rules, functions, series_at
        self.trigger, self.now_us, self.again = trigger, now_us, again
        self[FIELDS] = trigger.fields
        self.deferred = NONE_DEFERRED

    @property
    def scope(self) -> Variables:
        return self

    def __missing__(self, name: str) -> Value:
        if companions := self.rules.companions.get(name):
            stream, readings = companions
            series = self._series(stream)
            if not self.again:
                series.read(readings, self.now_us, LATEST, self)
            for window, wanted in readings if self.again else ():
                span = self._span(series, window)
                self.update({each: read(series, span, field) for each, read, field in wanted})
        elif name == "event":
            self[name] = row_of(self.trigger, self.rules.types[self.trigger.type].fields, self.rules.zone)
        elif name in ("now", NOW):
            self[name] = from_us(self.now_us, self.rules.zone)
        elif name in self.deferred:
            self[name] = self.deferred[name].expression(self)
        elif name == DECIDE and name in self.functions:
            return Function(self.functions[name].parameters, self._decide)
        else:
            return self.functions.get(name)
        return self[name]

    def _decide(self, arguments: Sequence[Value]) -> Value:
        """The decision's `now()` is the rule's."""
        key, inputs = arguments
        return self.functions[DECIDE].call([key, inputs | {NOW: self[NOW]} if type(inputs) is dict else inputs])

    def value(self, formula: Formula) -> Value:
        return formula.expression(self)

    def span(self, stream: Stream, window: Window) -> tuple[Series, Span]:
        series = self._series(stream)
        return series, self._span(series, window)

    def _series(self, stream: Stream) -> Series:
        key = self.trigger.key(stream.match)
        return NO_EVENTS if key is None else self.series_at(stream, key, self.now_us - self.again)

    def _span(self, series: Series, window: Window) -> Span:
        if self.again and self.now_us == self.trigger.time_us:
            return series.span_up_to(window, (self.now_us, self.trigger.position), LATEST)
        return series.span(window, self.now_us, LATEST)

    def first_match(self, table: Table) -> Row | None:
        """Its `let` names stay in scope."""
        rows = self.rows_in_force(table) if table.is_yearly else table.rows
        if WITHDRAWN in self.trigger.fields and is_withdrawal(self.trigger, self.rules.types[self.trigger.type]):
            rows = tuple(row for row in rows if row.hears_withdrawals)
        for row in rows:
            if row.let:
                self.enter(row)
            if row.when is None or row.when.expression(self) is True:
                return row
        return None

    def enter(self, row: Row) -> None:
        for name, formula in row.let:
            if formula.is_deferred:
                self.pop(name, None)
                self.deferred = {**self.deferred, name: formula}
            else:
                self[name] = formula.expression(self)

    def rows_in_force(self, table: Table) -> tuple[Row, ...]:
        if not table.is_yearly:
            return table.rows
        year = year_of(self.trigger, self.rules.types[self.trigger.type])
        if table.known_years is not None and year not in table.known_years:
            raise ExpressionError(f"there are no rules for {year}; add a row with `year: {year}`, and try again")
        return tuple(row for row in table.rows if row.years is None or year in row.years)

    def withdrawal(self, table: Table, recent: Recent) -> Derived | None:
        """Of the finding that the table would have replaced, had a row matched."""
        if (row := next((row for row in self.rows_in_force(table) if row.withdraws), None)) is None:
            return None
        made = self.rules.types[row.rule]
        naming = {name: formula for name, formula in row.emit if name in made.identity}
        if any(name in formula.expression.names for name, _ in row.let for formula in naming.values()):
            self.enter(row)
        named = Event(made.name, "", 0, {name: formula.expression(self) for name, formula in naming.items()})
        versions = [version for version, _ in recent.versions([str(made.document(named))])]
        if not versions or is_withdrawal(finding := versions[-1], made):
            return None
        # A late trigger knows less than the one that led to the finding.
        is_at_once = self.now_us == self.trigger.time_us
        if (finding.time_us, finding.position) > (self.now_us, self.trigger.position if is_at_once else LATEST):
            return None
        why = f"Withdrawn, as it no longer holds after {self.trigger.type} {self.trigger.id}."
        event = Event(made.name, id_for(table.moment, self.trigger), self.now_us, withdrawal_of(finding, made, why))
        return Derived(event, row, (self.trigger.position, finding.position), why)

    def derive(self, table: Table) -> Derived | None:
        row = self.first_match(table)
        return self.fire(row, table) if row else None

    def once_key(self, row: Row) -> str | None:
        """That of the event which the row would derive, where it can be told without making the event."""
        if row.once is None:
            return None
        if not row.once.by:
            return ""
        for name, formula in row.emit:
            if name == row.once.by and self.rules.types[row.rule].fields[name].kind in ("string", "any"):
                return key if type(key := formula.expression(self)) is str and key else None
        return None

    def fire(self, row: Row, table: Table) -> Derived:
        sent = {name: formula.expression(self) for name, formula in row.emit}
        sent["id"], sent["time"] = id_for(table.moment, self.trigger), self["now"]
        made = self.rules.types[row.rule]
        event = made.check(sent)
        # An identity that is too long must fail here, while it is still only this rule's failure.
        made.document(event)
        because = "".join(part if isinstance(part, str) else to_text(self.value(part)) for part in row.because)
        return Derived(event, row, self.causes(row), because or row.description)

    def causes(self, row: Row) -> tuple[int, ...]:
        found: set[int] = set()
        for stream, window in self.rules.evidence[row]:
            series, (first, stop, hidden) = self.span(stream, window)
            first = max(first, stop - CAUSES_MAX)
            if hidden:
                found.update(series.positions[index] for index in range(first, stop) if index not in hidden)
            else:
                found.update(series.positions[first:stop])
        return self.trigger.position, *sorted(found - {self.trigger.position})

    def due_us(self, table: Table) -> int:
        row = table.rows[0]
        # What no row applies to needs no timer, and a year with no rules is told at once.
        if table.is_yearly and not self.rows_in_force(table):
            return self.trigger.time_us
        if row.at is None:
            return self.trigger.time_us + row.after_us
        at = self.value(row.at)
        try:
            if type(at) not in (date, datetime):
                raise UnfitError("a date or a date and time")
            return max(self.trigger.time_us, to_us(as_date_time(at, self.rules.zone)))
        except UnfitError as wanted:
            raise ExpressionError(f"`at` must be {wanted}; found {to_text(at)[:40] or 'null'}") from None


def id_for(moment: int, trigger: Event) -> str:
    return blake2b(f"{moment} {trigger.type} {trigger.id}".encode(), digest_size=12).hexdigest()
