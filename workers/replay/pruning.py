"""Deleting the events that no window will read again, so that a long period takes no more disk than a short one."""

from orchestrator import scoring
from orchestrator.database import query
from orchestrator.monitors.forgetting import delete_events
from orchestrator.replay.sides import Side
from orchestrator.replay.tape import STRETCH

RUNNING = """
    SELECT count(*), count(e.time_us), min(e.time_us) FROM orchestrator_instance i
    LEFT JOIN orchestrator_event e ON e.position = i.event WHERE i.process = ANY(%s) AND i.ended_at IS NULL
"""


def prune(side: Side, earliest_us: int) -> None:
    """`earliest_us` is the least time among the events that are yet to come."""
    reading = [
        key
        for key, process in side.processes.items()
        if any(reference.key == scoring.FEATURES_TOPIC for reference in process.references)
    ]
    [(running, known, oldest_us)] = query(RUNNING, reading)
    # One that no event started may ask for the features of any.
    if running > known:
        return
    earliest_us = min(earliest_us, oldest_us) if running else earliest_us
    sql = f"SELECT position FROM orchestrator_event WHERE type = %s AND time_us < %s LIMIT {STRETCH}"
    for name in side.inputs:
        reach_us = side.reach_us(name)
        while reach_us is not None and (old := query(sql, name, earliest_us - reach_us)):
            delete_events([position for (position,) in old])
