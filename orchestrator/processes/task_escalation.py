"""Overdue tasks go to the groups that their diagram names."""

from orchestrator import clock
from orchestrator.database import query
from orchestrator.processes.applying import apply
from orchestrator.processes.task_commands import EscalateTask

OVERDUE = """
    SELECT id FROM orchestrator_task
    WHERE state = 'active' AND escalate_to IS NOT NULL AND due <= %s AND NOT suspended ORDER BY due LIMIT 500
"""


def escalate_overdue() -> bool:
    """One batch; says whether any was escalated. Where there is none, it only reads."""
    return None in apply([EscalateTask(id) for (id,) in query(OVERDUE, clock.now())])
