"""The check, with what a solution leaves to others."""

from collections.abc import Collection
from dataclasses import dataclass

from bpmn.errors import Finding
from orchestrator.solutions.checks import Surroundings, references, variables
from orchestrator.solutions.deploying import check, read_something
from orchestrator.solutions.files import Solution


@dataclass(frozen=True)
class Review:
    warnings: list[Finding]
    handlers: dict[str, list[str]]
    """The topics that none serves, each with its elements."""
    variables: dict[str, list[str]]
    """By process, the variables that it reads and leaves to its start, a worker or a message to set."""


def review(solution: Solution, topics: Collection[str]) -> Review:
    """As `lint`. Raises with the errors."""
    parts, warnings = read_something(solution)
    warnings += check(parts, Surroundings(), topics)
    processes = variables.by_process(parts, Surroundings())
    unset = {each.process.key: names for _, each in processes if (names := each.from_outside())}
    return Review(warnings, references.handlers_to_write(parts, topics), unset)
