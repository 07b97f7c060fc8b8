"""A party's documents as they stand, for a process to reason on."""

from datetime import date

from django.conf import settings

from bpmn.errors import NotFound
from bpmn.feel import Variables, loads
from orchestrator.database import query
from orchestrator.events.filing import document_types
from orchestrator.rules import Event
from orchestrator.rules.document import unknown
from orchestrator.rules.withdrawals import is_withdrawal

STANDING = """FROM orchestrator_filing f JOIN orchestrator_event e ON e.position = f.position
    WHERE f.number IN (
        SELECT number FROM orchestrator_filing WHERE concerns = %s AND type = %s
        UNION SELECT number FROM orchestrator_filing WHERE reported_by = %s AND type = %s
    ) AND e.time_us IS NOT NULL AND (f.first_day IS NULL OR (f.last_day >= %s AND f.first_day <= %s))
    AND NOT EXISTS (
        SELECT 1 FROM orchestrator_event v WHERE v.document = e.document AND v.document IS NOT NULL
        AND (v.time_us, v.position) > (e.time_us, e.position)
    )"""


def standing_documents(type_name: str, party: str, since: date, until: date) -> list[Variables]:
    """The current versions that concern the party or that it reported, and whose periods touch those days."""
    types = document_types()
    if type_name not in types:
        raise NotFound(unknown("type of document", type_name, types))
    wanted = (party, type_name, party, type_name, since.toordinal(), until.toordinal())
    [(size,)] = query(f"SELECT coalesce(sum(length(e.fields)), 0) {STANDING}", *wanted)
    settings.LIMITS.check("variables_bytes", int(size), "the size of these documents in bytes")
    order = "coalesce(f.first_day, 0), e.time_us, e.position"
    rows = query(f"SELECT e.event_id, e.time_us, e.fields, e.position {STANDING} ORDER BY {order}", *wanted)
    events = (Event(type_name, id_, time_us, loads(fields), position) for id_, time_us, fields, position in rows)
    return [event.as_variables(types[type_name].zone) for event in events if not is_withdrawal(event, types[type_name])]
