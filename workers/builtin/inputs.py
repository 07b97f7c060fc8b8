"""A built-in topic reads one context, so that no other variable of the process can steer it by accident."""

from typing import TypeVar

import msgspec

from bpmn.errors import Rejection
from orchestrator.processes.leases import Job

T = TypeVar("T")


def input_of(job: Job, name: str, shape: type[T]) -> T:
    try:
        return msgspec.convert(job.variables.get(name), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Rejection(f"{job.topic} cannot use the variable `{name}`: {error}") from None
