"""Long-running things: job handlers and runners, the scheduler, monitors, the Kafka bridge, scenarios, training."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bpmn.errors import Rejection as Rejection
    from orchestrator.processes.leases import Job as Job
    from workers.embedded import drain as drain
    from workers.embedded import settle as settle
    from workers.extensions import feed_reader as feed_reader
    from workers.extensions import function as function
    from workers.extensions import provider as provider
    from workers.handlers import BpmnError as BpmnError
    from workers.handlers import handler as handler

_MODULES = {
    "BpmnError": "workers.handlers",
    "Job": "orchestrator.processes.leases",
    "Rejection": "bpmn.errors",
    "drain": "workers.embedded",
    "feed_reader": "workers.extensions",
    "function": "workers.extensions",
    "provider": "workers.extensions",
    "handler": "workers.handlers",
    "settle": "workers.embedded",
}


def __getattr__(name: str) -> object:
    """Imported on first use, as training runs without Django."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(_MODULES[name]), name)
