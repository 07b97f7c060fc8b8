"""What a draft can start from."""

from collections.abc import Mapping

from bpmn.errors import Conflict, NotFound, Rejection
from orchestrator.examples import examples
from orchestrator.people.actors import Actor
from orchestrator.solutions.deploying import is_deployed, live_versions
from orchestrator.solutions.drafts.deployed import deployed_files, last_deployment
from orchestrator.solutions.drafts.editing import start
from orchestrator.solutions.drafts.models import SolutionDraft
from orchestrator.solutions.files import Solution, is_sheet, read_folder, stem_of
from orchestrator.solutions.sheets import solution_with_sheet


def from_nothing(solution: str, first_files: Mapping[str, bytes], by: Actor) -> SolutionDraft:
    if is_deployed(solution):
        raise Conflict(f"{solution} is live already; choose another name, or edit that solution")
    return start(solution, first_files, by)


def from_example(name: str, by: Actor) -> SolutionDraft:
    if name not in examples():
        raise NotFound(f"there is no example {name}; choose among {', '.join(examples())}")
    return start(name, read_folder(examples()[name]), by)


def from_live(solution: str, by: Actor, changed: Mapping[str, bytes] | None = None) -> SolutionDraft:
    base = last_deployment(solution)
    return start(solution, {**deployed_files(solution, base), **(changed or {})}, by, base)


def from_upload(upload: Solution, by: Actor) -> SolutionDraft:
    """As in a deployment, the files join what is live of their solution. They need not be valid."""
    if not upload.files:
        raise Rejection("there is nothing to start from: choose some files, a folder or a zip")
    owners = (version.deployment.solution for version in live_versions().values() if version.file in upload.files)
    name = upload.name or next(owners, None) or solution_with_sheet(list(filter(is_sheet, upload.files)))
    return from_live(name or stem_of(next(iter(upload.files))), by, upload.files)
