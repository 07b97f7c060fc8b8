"""Camunda's ids are text. Ours are made of the numbers of rows and tokens."""

import re

from bpmn.errors import NotFound
from orchestrator import catalog
from orchestrator.catalog.models import Version

# No row has this id, so a filter by a foreign id matches nothing.
NOTHING = -1
NUMBER = re.compile("[1-9][0-9]{0,17}")


def number(id: str) -> int:
    return int(id) if NUMBER.fullmatch(id) else NOTHING


def existing(id: str) -> int:
    if number(id) == NOTHING:
        raise NotFound(f"nothing has the id {id[:80]!r}")
    return int(id)


def definition(key: str, version_number: int, version: int) -> str:
    return f"{key}:{version_number}:{version}"


def of_version(version: Version) -> str:
    return definition(version.key, version.number, version.id)


def version(id: str) -> int:
    try:
        found = catalog.current().version(number(id.rpartition(":")[2]))
    except NotFound:
        return NOTHING
    return found.id if of_version(found) == id else NOTHING


def execution(instance: int, token: int | None) -> str:
    """A token of an instance, or the instance itself."""
    return f"{instance}-{token}" if token else str(instance)


def instance_and_token(execution: str) -> tuple[int, int | None]:
    instance, dash, token = execution.partition("-")
    return number(instance), number(token) if dash else None


def activity_instance(element: str, instance: int, token: int) -> str:
    return f"{element}:{execution(instance, token)}"
