"""Features, ready to evaluate: named values for one event, read from series of earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bpmn.errors import Rejection
from bpmn.feel import NOW, Expression, ExpressionError, Variables
from orchestrator.rules.event_types import Event, EventType
from orchestrator.rules.series import Series
from orchestrator.rules.streams import FIELDS, Stream, row_of
from orchestrator.rules.windows import Window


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

    @cached_property
    def windows(self) -> dict[str, set[Window]]:
        """Those that each feature reads, itself or through other values."""
        readings = (each for stream in self.streams for each in stream.readings)
        read = {name: {window} for window, found in readings for name, *_ in found}
        for name, expression in self.steps:
            read[name] = {window for used in expression.names for window in read.get(used, ())}
        return {name: read[name] for name in self.labels}

    def evaluate(self, event: Event, series_by_stream: Sequence[Series]) -> Variables | Rejection:
        row = row_of(event, self.trigger.fields, self.trigger.zone)
        scope = {FIELDS: event.fields, "event": row, "now": row["time"], NOW: row["time"]}
        for stream, series in zip(self.streams, series_by_stream, strict=True):
            series.read(stream.readings, event.time_us, event.position, scope)
        for name, expression in self.steps:
            try:
                scope[name] = expression(scope)
            except ExpressionError as error:
                return ExpressionError(f"{name} in the feature set {self.name}: {error}")
        return {name: scope[name] for name in self.labels}
