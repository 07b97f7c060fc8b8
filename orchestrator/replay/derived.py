"""What came of rules. The stored history and a replay's database are read alike."""

from collections import Counter
from collections.abc import Collection

from bpmn.feel import dumps
from orchestrator.database import query
from orchestrator.events import stored
from orchestrator.events.models import Quiet
from orchestrator.monitors.causes import origins_of, triggers_of
from orchestrator.replay.outcomes import DERIVED, Outcome, events_at
from orchestrator.replay.period import Period
from orchestrator.replay.sides import Side
from orchestrator.rules.evaluator import SHIFT

DERIVATIONS = """
    SELECT d.position, d.place, e.type, e.time_us FROM orchestrator_derivation d
    JOIN orchestrator_event e ON e.position = d.position JOIN orchestrator_monitor m ON m.id = d.monitor_id
    WHERE d.position > %s AND d.position <= %s AND m.key = ANY(%s) AND e.time_us + 0 >= %s AND e.time_us + 0 < %s
"""


def derived_in(
    after: int, last: int, side: Side, labelled: Collection[str], period: Period
) -> tuple[Counter[str], list[Outcome]]:
    """In a stretch of the log, what its rules derived in the period: counts by type, and the decisions."""
    rows = query(DERIVATIONS, after, last, list(side.rules), period.from_us, period.to_us)
    if not rows:
        return Counter(), []
    origins = origins_of([position for position, *_ in rows], only_triggers=True)
    behind = {at: next(iter(origins[[*triggers_of(at, origins)][-1]].causes), 0) for at, *_ in rows}
    loads = list(Quiet.objects.filter(loaded_us__gte=min(time_us for *_, time_us in rows), first__lte=last))

    def is_history(position: int, place: int, time_us: int) -> bool:
        """It came of an event that was loaded as history, and was due by then. So it was published to nobody."""
        source = behind[position] or place >> SHIFT
        return any(load.first <= source <= load.last and time_us <= load.loaded_us for load in loads)

    kinds = {position: kind for position, place, kind, time_us in rows if not is_history(position, place, time_us)}
    decisions = [position for position, kind in kinds.items() if kind in side.decisive]
    names = events_at([behind[position] for position in decisions])
    outcomes = []
    for event in stored.at_positions(decisions):
        name, (about, *_) = f"{event.type} {event.id}", names.get(behind[event.position], (None,))
        values = {field: [dumps(value)] for field, value in event.fields.items()}
        flags = about if about and about.partition(" ")[0] in labelled else name
        outcomes.append(Outcome(name, DERIVED, event.type, event.type, values, flags, about))
    return Counter(kinds.values()), outcomes
