"""Kafka records with no broker: as the bridge hands them in, and as they wait to go out."""

import json
from datetime import UTC, datetime
from itertools import count

from orchestrator.outbox.models import Outgoing
from orchestrator.streams.records import Incoming, fingerprint

TIME = datetime(2027, 1, 4, 10, tzinfo=UTC)
offsets = count()


def record(topic, value, record_id=None):
    """Each call makes another record, even of the same value."""
    content, offset = value if isinstance(value, bytes) else json.dumps(value).encode(), next(offsets)
    return Incoming(topic, 0, offset, None, content, TIME, record_id, fingerprint(topic, 0, offset, 0, content))


def outgoing():
    return [(row.topic, row.key, json.loads(row.value)) for row in Outgoing.objects.order_by("id")]
