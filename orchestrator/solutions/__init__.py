"""Solutions: files that are checked together and deployed at once."""

from orchestrator.solutions.deploying import Deployed, Renew, deploy, is_deployed, lint
from orchestrator.solutions.files import Solution, find_solution, from_files
from orchestrator.solutions.removing import remove
from orchestrator.solutions.reviewing import review

__all__ = [
    "Deployed",
    "Renew",
    "Solution",
    "deploy",
    "find_solution",
    "from_files",
    "is_deployed",
    "lint",
    "remove",
    "review",
]
