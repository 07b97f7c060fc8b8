"""Features, ready to evaluate: named values for one event, read from series of earlier ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bpmn.errors import Rejection
from bpmn.feel import NOW, Expression, ExpressionError, Value, Variables
from orchestrator.rules.event_types import Event, EventType
from orchestrator.rules.series import Series, Span
from orchestrator.rules.windows import Window

# A name that expressions use, the method of Series that gives its value, and the field that it reads.
Reading = tuple[str, Callable[[Series, Span, str], Value], str]


def row_of(event: Event, fields: Iterable[str], zone: ZoneInfo) -> Variables:
    """With declared fields only: in a filter, an extra one could take the place of a name such as `now`."""
    row = event.envelope(zone)
    for name in fields:
        row[name] = event.fields.get(name)
    return row


@dataclass(frozen=True, eq=False, slots=True)
class Stream:
    """What some windows share: the same events, split into one series for each key."""

    of: tuple[str, ...]
    by: str
    zone: ZoneInfo
    fields: tuple[str, ...]
    condition: Expression | None
    summed: tuple[str, ...]
    keeps_rows: bool
    readings: tuple[tuple[Window, tuple[Reading, ...]], ...]
    longest: tuple[Window, ...]
    """The windows of which one always starts first."""

    def offer(self, series: Series, event: Event) -> None:
        if event.time_us >= series.since_us and (self.condition is None or self.condition(event.fields) is True):
            series.add(event, row_of(event, self.fields, self.zone) if self.keeps_rows else None)

    def earliest_us(self, series: Series | None, trigger: Event) -> int:
        """How far back the series must go for this trigger, as far as can be told from what it holds."""
        earliest_us = now_us = trigger.time_us
        for window in self.longest:
            if not window.count:
                start_us = window.start_us(now_us)
            elif series is None:
                start_us = now_us - window.reach_us
            else:
                span = series.span(window, now_us, trigger.position)
                start_us = series.times[span[0]] if series.count(span) == window.count else series.since_us - 1
            earliest_us = min(earliest_us, start_us)
        return earliest_us


@dataclass(frozen=True, eq=False)
class FeatureSet:
    name: str
    trigger: EventType
    labels: dict[str, str]
    """For each feature, what to call it in front of people."""
    streams: tuple[Stream, ...]
    steps: tuple[tuple[str, Expression], ...]

    @property
    def of(self) -> str:
        return self.trigger.name

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.labels)

    def evaluate(self, event: Event, series_by_stream: Sequence[Series]) -> Variables | Rejection:
        row = row_of(event, self.trigger.fields, self.trigger.zone)
        scope = {"event": row, "now": row["time"], NOW: row["time"]}
        for stream, series in zip(self.streams, series_by_stream, strict=True):
            for window, readings in stream.readings:
                span = series.span(window, event.time_us, event.position)
                for name, read, field in readings:
                    scope[name] = read(series, span, field)
        for name, expression in self.steps:
            try:
                scope[name] = expression(scope)
            except ExpressionError as error:
                return ExpressionError(f"{name} in the feature set {self.name}: {error}")
        return {name: scope[name] for name in self.labels}
