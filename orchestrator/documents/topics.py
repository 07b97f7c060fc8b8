"""Lanes as Kafka topics. Each is read like any other, and its entries and its cursor commit together to the outbox."""

from hashlib import blake2b

from bpmn.feel import to_json
from orchestrator import outbox
from orchestrator.database import query, transactional
from orchestrator.documents import lanes
from orchestrator.documents.models import LaneCursor
from orchestrator.documents.rights import reader
from orchestrator.documents.versions import as_json
from orchestrator.events.declared import live_rules
from orchestrator.events.filing import file_earlier_events
from orchestrator.people.actors import SYSTEM
from orchestrator.rules.headings import Lane

# The rest waits in the log. In the outbox, a long lane would count as backlog and shut writers out.
WAITING_MAX = 2000


def tend_lanes() -> bool:
    """One batch for each. Says whether there was work, and only reads where there is none."""
    worked = file_earlier_events()
    declared = {digest(topic, lane): (topic, lane) for rules in live_rules() for topic, lane in rules.lanes.items()}
    if declared:
        end, cursors = lanes.last_cursor(), dict(query("SELECT lane, after FROM orchestrator_lanecursor"))
        for name, (topic, lane) in declared.items():
            if cursors.get(name, 0) < end and has_room(topic):
                worked |= hand_over(name, topic, lane)
    return worked


def digest(topic: str, lane: Lane) -> str:
    return blake2b(to_json([topic, lane.type, lane.party]).encode(), digest_size=16).hexdigest()


def has_room(topic: str) -> bool:
    return not query("SELECT 1 FROM orchestrator_outgoing WHERE topic = %s LIMIT 1 OFFSET %s", topic, WAITING_MAX - 1)


@transactional
def hand_over(name: str, topic: str, lane: Lane) -> bool:
    cursor, _ = LaneCursor.objects.select_for_update().get_or_create(lane=name)
    page = lanes.newer(reader(SYSTEM), lane, cursor.after, lanes.PAGE_ENTRIES_MAX)
    outbox.append((topic, entry.about.header.concerns or "", to_json(as_json(entry))) for entry in page.entries)
    cursor.after = page.cursor
    cursor.save()
    return page.has_more
