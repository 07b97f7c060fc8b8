"""Features, ready to evaluate: named values for one event, read from series of earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from bpmn.errors import Rejection
from bpmn.feel import NOW, Expression, ExpressionError, Variables
from orchestrator.rules.event_types import Event, EventType
from orchestrator.rules.series import Series
from orchestrator.rules.streams import FIELDS, Stream, row_of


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
        scope = {FIELDS: event.fields, "event": row, "now": row["time"], NOW: row["time"]}
        for stream, series in zip(self.streams, series_by_stream, strict=True):
            series.read(stream.readings, event.time_us, event.position, scope)
        for name, expression in self.steps:
            try:
                scope[name] = expression(scope)
            except ExpressionError as error:
                return ExpressionError(f"{name} in the feature set {self.name}: {error}")
        return {name: scope[name] for name in self.labels}
