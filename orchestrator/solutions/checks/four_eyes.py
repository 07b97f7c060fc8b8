"""Four-eyes that names a task in another file. A slip there would let a maker check their own work."""

from collections.abc import Iterator

from bpmn.diagram import Element, Process
from bpmn.diagram.human_work import HumanWork
from bpmn.errors import Finding
from orchestrator.catalog.models import Kind
from orchestrator.solutions.checks.surroundings import Surroundings, of_kind
from orchestrator.solutions.parts import Parts


def missing_tasks(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    """Whichever of the two files is the one being deployed."""
    files = {part.artifact.key: part.artifact.file for part in of_kind(parts, Kind.PROCESS)}
    own = [part.definition for part in of_kind(parts, Kind.PROCESS)]
    # Without human work of its own, a solution is spared reading every deployed diagram.
    if not any(is_user_task(element) for process in own for element in process.elements.values()):
        return
    processes = {process.key: process for process in (*around.processes(), *own)}
    for process in processes.values():
        for check, key, id in named_by(process):
            if key in processes and not is_user_task(processes[key].elements.get(id)):
                message = f"the process {key} has no user task {id}, which four-eyes on {process.key}/{check.id} names"
                if process.key in files:
                    yield Finding(files[process.key], message, check.id, check.line)
                elif key in files:
                    yield Finding(files[key], f"{message}; deploy both together")


def missing_processes(parts: Parts, around: Surroundings) -> Iterator[Finding]:
    for part in of_kind(parts, Kind.PROCESS):
        for check, key, _ in named_by(part.definition):
            if (Kind.PROCESS, key) not in parts and (Kind.PROCESS, key) not in around.keys:
                message = f"four-eyes names the process {key}, which is neither in this solution nor deployed"
                yield Finding(part.artifact.file, message, check.id, check.line)


def named_by(process: Process) -> Iterator[tuple[Element, str, str]]:
    """A check, and the process and id of a task that it names."""
    for element in process.elements.values():
        for name in element.work.four_eyes_elsewhere if isinstance(element.work, HumanWork) else ():
            key, _, id = name.rpartition("/")
            yield element, key, id


def is_user_task(element: Element | None) -> bool:
    return element is not None and isinstance(element.work, HumanWork)
