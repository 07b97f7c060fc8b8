"""What a worker is told of the instance that its job belongs to."""

from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.database import look_up

SMALL_SNAPSHOT_BYTES = 32_000
INSTANCES = """
    SELECT id, business_key, version_id, revision, CASE WHEN octet_length(snapshot) <= %s THEN snapshot END
    FROM orchestrator_instance WHERE id = ANY(%s)
"""


class Owner(NamedTuple):
    business_key: str
    version: int
    revision: int
    snapshot: str
    """Like the revision, that of its root."""


def owners_within(places: list[tuple[int, int]], room_bytes: float) -> Iterator[Owner]:
    """For each instance and its root. A large snapshot is read once, and only while there is room."""
    rows = {row[0]: row for row in look_up(INSTANCES, SMALL_SNAPSHOT_BYTES, list(set().union(*places)))}
    large: dict[int, str] = {}
    for instance, root in places:
        (_, business_key, version, _, _), (_, _, _, revision, small) = rows[instance], rows[root]
        if small is None and root not in large:
            if room_bytes <= 0:
                return
            [(large[root],)] = look_up("SELECT snapshot FROM orchestrator_instance WHERE id = %s", root)
            room_bytes -= len(large[root])
        yield Owner(business_key, version, revision, small or large[root])
