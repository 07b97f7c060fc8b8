"""What can be done with a task, besides claiming, assigning and completing it."""

from datetime import datetime

from orchestrator.processes.commands import OnTask


class SnoozeTask(OnTask, frozen=True):
    """Keep it out of the queues until then, or until new evidence comes. None wakes it."""

    until: datetime | None
    reason: str = ""


class SeeEvidence(OnTask, frozen=True):
    """The actor has had the case before them. Only its assignee's look puts out the dot."""

    evidence: int
    """`Task.evidence`, as it was shown."""


class EscalateTask(OnTask, frozen=True):
    """Hand it to the groups that its diagram names, if it is overdue."""
