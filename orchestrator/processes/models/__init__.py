from orchestrator.processes.models.instances import DeclaredType, Instance, State, Step, Wait, hot_link
from orchestrator.processes.models.messages import Broadcast, HeldMessage, Receipt, Trigger
from orchestrator.processes.models.tasks import Candidate, Task
from orchestrator.processes.models.waits import Incident, Job, Subscription, Timer

__all__ = [
    "Broadcast",
    "Candidate",
    "DeclaredType",
    "HeldMessage",
    "Incident",
    "Instance",
    "Job",
    "Receipt",
    "State",
    "Step",
    "Subscription",
    "Task",
    "Timer",
    "Trigger",
    "Wait",
    "hot_link",
]
