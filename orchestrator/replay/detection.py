"""Known fraud that each side has caught, and its false alarms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from orchestrator.events import stored
from orchestrator.events.models import Quiet
from orchestrator.processes.alerts import number
from orchestrator.replay.ledger import Ledger
from orchestrator.replay.period import Period
from orchestrator.replay.report import Both, Detection, Fraud
from orchestrator.rules import Event
from orchestrator.tables.records import chunks

CHUNK = 1000
CONCERNED = """
    SELECT key, is_fraud, is_unknown,
        EXISTS (SELECT 1 FROM flagged f WHERE f.key = k.key AND side = 'live'),
        EXISTS (SELECT 1 FROM flagged f WHERE f.key = k.key AND side = 'draft')
    FROM (SELECT key FROM truth WHERE is_fraud UNION SELECT key FROM flagged) k
    LEFT JOIN truth USING (key) LEFT JOIN aside USING (key) WHERE is_unknown IS NOT 0
"""


def detection_in(ledger: Ledger, period: Period) -> Detection | None:
    """None where nothing is known of any event that matters."""
    found = Detection(Fraud(), Fraud(), Fraud(), Fraud(), Fraud(), Fraud(), Both(0, 0), Both(0, 0), Both(0, 0))
    history = list(Quiet.objects.filter(last__gte=period.first, first__lte=period.last).values_list("first", "last"))

    def was_played(event: Event) -> bool:
        is_history = period.is_recorded and any(first <= event.position <= last for first, last in history)
        return period.holds(event.time_us) and period.first <= event.position <= period.last and not is_history

    for rows in chunks(ledger.rows(CONCERNED), CHUNK):
        events = {f"{each.type} {each.id}": each for each in events_named(row[0] for row in rows if row[1])}
        for name, is_fraud, is_unknown, by_live, by_draft in rows:
            for both in (
                found.flagged,
                *([] if is_fraud else [found.unlabelled if is_fraud is None else found.false_alarms]),
            ):
                both.live, both.draft = both.live + by_live, both.draft + by_draft
            event = events.get(name)
            if is_fraud and event and (by_live or by_draft or was_played(event)):
                is_open = is_unknown and not by_draft
                among = [(found.known, True), (found.live, by_live), (found.draft, by_draft), (found.unknown, is_open)]
                among += [(found.gained, by_draft > by_live), (found.lost, by_live > by_draft and not is_open)]
                amount = float(number(event.fields.get("amount")) or 0)
                for fraud in (fraud for fraud, belongs in among if belongs):
                    fraud.count, fraud.amount = fraud.count + 1, round(fraud.amount + amount, 6)
    return found if found.known.count or found.false_alarms.live or found.false_alarms.draft else None


def events_named(names: Iterable[str]) -> Iterator[Event]:
    """Those that are still there."""
    ids = defaultdict(list)
    for event_type, _, id in (name.partition(" ") for name in names):
        ids[event_type].append(id)
    return (each for name in ids for each in stored.with_ids(name, ids[name]).values() if isinstance(each, Event))
