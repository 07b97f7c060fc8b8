"""What a training on the log has to say for itself."""

from datetime import datetime

from msgspec import Struct

from orchestrator.learning.labels import Labelled
from orchestrator.learning.splitting import moment


class Stretch(Struct, frozen=True):
    first: datetime
    last: datetime
    rows: int
    positives: int

    @classmethod
    def of(cls, events: Labelled) -> "Stretch":
        return cls(
            moment(events.times_us.min()), moment(events.times_us.max()), len(events), int(events.outcomes.sum())
        )

    def __str__(self) -> str:
        period = f"{self.first:%Y-%m-%d %H:%M} to {self.last:%Y-%m-%d %H:%M} UTC"
        return f"{self.rows:,} events from {period}, {self.positives:,} of them positive"


class Report(Struct, frozen=True):
    algorithm: str
    inputs: tuple[str, ...]
    training: Stretch
    validation: Stretch
    labels_known_by: datetime
    metrics: dict[str, float]
    """On the validation events. Those that begin with `live_` are the live version's."""
    live_version: str | None
    curve: list[dict[str, float]]
    """On the validation events, as `metrics.curve` gives it."""
    notes: list[str]
    """What was left out, assumed or tried, in sentences."""
