"""Scenario sheets and Try: a solution's own code, run on a throw-away database and a virtual clock.

These functions work in a helper process, so they are safe to call from a running server.
"""

from collections.abc import Mapping, Sequence

from django.conf import settings

from bpmn.errors import InvalidFiles
from workers.scenarios.helpers import ask
from workers.scenarios.results import Action, Report, State

__all__ = ["Action", "Report", "State", "as_column", "require_passing", "run_sheets", "try_out"]

Files = Mapping[str, bytes]


def run_sheets(files: Files) -> Report:
    """Raises where the solution cannot be deployed, or a sheet cannot be read."""
    report: Report = ask("run_sheets", settings.LIMITS.scenario_seconds, dict(files))
    return report


def require_passing(files: Files) -> None:
    if failures := run_sheets(files).failures:
        raise InvalidFiles(failures)


def try_out(files: Files, actions: Sequence[Action]) -> State:
    """Where these actions lead, from an empty installation. Nothing is kept between two calls but for speed."""
    state: State = ask("try_out", settings.LIMITS.scenario_seconds, dict(files), list(actions))
    return state


def as_column(files: Files, actions: Sequence[Action], name: str, sheet: bytes = b"") -> bytes:
    """A CSV sheet whose last column does these actions and expects what they lead to now. It has been seen to pass."""
    csv: bytes = ask("as_column", settings.LIMITS.scenario_seconds, dict(files), list(actions), name, sheet)
    return csv
