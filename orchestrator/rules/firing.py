"""One table, evaluated for one trigger at one time."""

from collections.abc import Callable
from datetime import date, datetime
from hashlib import blake2b

from msgspec import Struct

from bpmn.feel import NOW, ExpressionError, Scope, Value, Variables, to_text
from orchestrator.rules.derivations import Formula, Row, RuleSet, Table
from orchestrator.rules.event_types import Event
from orchestrator.rules.fields import UnfitError, as_date_time
from orchestrator.rules.series import Series, Span
from orchestrator.rules.streams import NO_EVENTS, Stream, row_of
from orchestrator.rules.times import from_us, to_us
from orchestrator.rules.windows import Window

# Later than any position: an evaluator's series hold only what it has taken.
LATEST = 2**63 - 1
CAUSES_MAX = 20

SeriesAt = Callable[[Stream, str, int], Series]
"""That of a key, going back far enough to be read at that time."""


class Derived(Struct, gc=False):
    event: Event
    row: Row | None = None
    """None for an event of a schedule."""
    causes: tuple[int, ...] = ()
    """The positions of its trigger, and then of the latest events in the windows that its row read."""
    because: str = ""


class Look:
    """What the rules see from one trigger at one time. Each window is read once, and only if it is needed."""

    __slots__ = ("again", "now_us", "rules", "scope", "series_at", "spans", "trigger")

    def __init__(
        self, rules: RuleSet, functions: Scope, series_at: SeriesAt, trigger: Event, now_us: int, again: bool = False
    ) -> None:
        self.rules, self.series_at, self.trigger, self.now_us, self.again = rules, series_at, trigger, now_us, again
        row = row_of(trigger, rules.types[trigger.type].fields, rules.zone)
        now = row["time"] if now_us == trigger.time_us else from_us(now_us, rules.zone)
        self.scope: Variables = {**functions, "event": row, "now": now, NOW: now}
        self.spans: dict[tuple[int, int], tuple[Series, Span]] = {}

    def value(self, formula: Formula) -> Value:
        scope = self.scope
        for name in formula.readings:
            if name not in scope:
                stream, window, (_, read, field) = self.rules.readings[name]
                series, span = self.span(stream, window)
                scope[name] = read(series, span, field)
        return formula.expression(scope)

    def span(self, stream: Stream, window: Window) -> tuple[Series, Span]:
        found = self.spans.get(place := (id(stream), id(window)))
        if found is None:
            key, now_us = self.trigger.key(stream.match), self.now_us
            series = NO_EVENTS if key is None else self.series_at(stream, key, now_us - self.again)
            if self.again and now_us == self.trigger.time_us:
                span = series.span_up_to(window, (now_us, self.trigger.position), LATEST)
            else:
                span = series.span(window, now_us, LATEST)
            found = self.spans[place] = series, span
        return found

    def first_match(self, table: Table) -> Row | None:
        """Its `let` names stay in scope."""
        for row in table.rows:
            for name, formula in row.let:
                self.scope[name] = self.value(formula)
            if row.when is None or self.value(row.when) is True:
                return row
        return None

    def derive(self, table: Table) -> Derived | None:
        if (row := self.first_match(table)) is None:
            return None
        sent = {name: self.value(formula) for name, formula in row.emit}
        event = self.rules.types[row.rule].check(
            sent | {"id": id_for(table.moment, self.trigger), "time": self.scope["now"]}
        )
        because = "".join(part if isinstance(part, str) else to_text(self.value(part)) for part in row.because)
        return Derived(event, row, self.causes(row), because or row.description)

    def causes(self, row: Row) -> tuple[int, ...]:
        found = []
        for stream, window, _ in map(self.rules.readings.__getitem__, row.readings):
            series, (first, stop, hidden) = self.span(stream, window)
            latest = range(max(first, stop - CAUSES_MAX), first if window.bucket else stop)
            found += [series.positions[index] for index in latest if index not in hidden]
        return self.trigger.position, *sorted(set(found) - {self.trigger.position})

    def due_us(self, table: Table) -> int:
        row = table.rows[0]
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
