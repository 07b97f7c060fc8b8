"""The jobs of an instance share their values, with each other and with a cache. A user's handler must not."""

from typing import Any

from msgspec.structs import replace

from bpmn.feel import Variables, from_python
from orchestrator.processes.leases import Job


class OwnVariables(dict[str, Any]):
    """Copies a value when it is first looked up. To copy all, each item of a multi-instance would copy every item."""

    def __init__(self, shared: Variables) -> None:
        super().__init__(shared)
        self._shared = shared

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if type(value) in (list, dict) and value is self._shared.get(name):
            value = self[name] = from_python(value)
        return value

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 - this is get


def with_own_variables(job: Job) -> Job:
    return replace(job, variables=OwnVariables(job.variables))
