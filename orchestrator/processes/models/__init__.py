from orchestrator.processes.models.instances import DeclaredType, Instance, State, Step, Wait, hot_link
from orchestrator.processes.models.messages import (
    Broadcast,
    ExpiredMessage,
    HeldMessage,
    Receipt,
    SuspendedVersion,
    Trigger,
)
from orchestrator.processes.models.tasks import Candidate, Task
from orchestrator.processes.models.topics import Topic, TopicSample
from orchestrator.processes.models.waits import Incident, Job, Subscription, Timer

__all__ = [
    "Broadcast",
    "Candidate",
    "DeclaredType",
    "ExpiredMessage",
    "HeldMessage",
    "Incident",
    "Instance",
    "Job",
    "Receipt",
    "State",
    "Step",
    "Subscription",
    "SuspendedVersion",
    "Task",
    "Timer",
    "Topic",
    "TopicSample",
    "Trigger",
    "Wait",
    "hot_link",
]
