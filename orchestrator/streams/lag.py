"""Consumer lag, stored by the bridge so that a page need not ask the broker."""

from collections.abc import Mapping

from orchestrator import clock
from orchestrator.database import insert_rows, transactional
from orchestrator.streams.models import Lag

UPDATE = """ON CONFLICT (topic, number) DO UPDATE SET
    position = excluded.position, records = excluded.records, noted_at = excluded.noted_at,
    moved_at = CASE WHEN orchestrator_lag.records > 0 AND orchestrator_lag.position = excluded.position
                    THEN orchestrator_lag.moved_at ELSE excluded.moved_at END"""


@transactional
def note_lag(offsets: Mapping[tuple[str, int], tuple[int, int]]) -> None:
    """By topic and number: the next offset to read, and where the partition ends."""
    now = clock.now()
    rows = [(*partition, at, max(0, end - at), now, now) for partition, (at, end) in sorted(offsets.items())]
    insert_rows(Lag, ("topic", "number", "position", "records", "moved_at", "noted_at"), rows, UPDATE)
