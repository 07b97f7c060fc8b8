"""What a monitor does for its file's measures before each batch of rules."""

from collections.abc import Callable
from enum import Enum, auto

from orchestrator.database import look_up
from orchestrator.events import index_keys
from orchestrator.measures import storing
from orchestrator.measures.filling import fillings
from orchestrator.measures.models import StoredMeasure
from orchestrator.rules import RuleFile

DROPPED_INDEXES_MAX = 20


class Kept(Enum):
    IDLE = auto()
    CAUGHT_UP = auto()
    WORKED = auto()
    """There may be more to do."""
    HOLDS_UP_RULES = auto()
    """A measure that a rule reads is still behind."""


def keep_up(file: str, rules: RuleFile, position: int, hold: Callable[[], bool]) -> Kept:
    """One batch for each measure that is behind that position. `hold` takes the file's lease, if there is work."""
    if not rules.measures and not look_up("SELECT 1 FROM orchestrator_storedmeasure WHERE file = %s LIMIT 1", file):
        return Kept.IDLE
    rows = {row.digest: row for row in StoredMeasure.objects.filter(file=file)}
    wanted = fillings(file, rules, rows, position)
    behind = [filling for filling in wanted if filling.is_behind]
    dropped = [row for row in rows.values() if all(row.id != filling.row.id for filling in wanted)]
    if not behind and not dropped:
        return Kept.IDLE
    # Mending finds events by their keys.
    index_keys(rules)
    kept = Kept.WORKED if dropped else Kept.CAUGHT_UP
    for filling in behind:
        if not hold():
            return Kept.HOLDS_UP_RULES
        if not filling.step() and kept is not Kept.HOLDS_UP_RULES:
            kept = Kept.HOLDS_UP_RULES if filling.measure in rules.measures_read else Kept.WORKED
    if dropped and hold():
        storing.delete_some(dropped[0], DROPPED_INDEXES_MAX)
    return kept


def forget_all_but(files: list[str]) -> None:
    """Within the transaction that removes the others."""
    for row in StoredMeasure.objects.exclude(file__in=files):
        while StoredMeasure.objects.filter(id=row.id).exists():
            storing.delete_some(row, 1000)
