"""What a user can get wrong. Any other exception is a bug of ours."""

from collections.abc import Iterable
from dataclasses import dataclass


class Rejection(Exception):
    """A wrong or stale request, which changed nothing. Its text is shown to the user as it is."""


class NotFound(Rejection):
    """The request names something that does not exist, or has ended."""


class Forbidden(Rejection):
    """The actor may not do this."""


class Conflict(Rejection):
    """Someone else got there first."""


class TooLarge(Rejection):
    """The input is past a stated limit."""


class Blocked(Rejection):
    """A move or a migration that an instance cannot take, with every reason that was found."""

    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = list(dict.fromkeys(reasons))
        super().__init__("; ".join(self.reasons))


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong in a file, and where."""

    file: str
    message: str
    element: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.message}" if self.element is None else f"{place}: {self.element}: {self.message}"


class InvalidFiles(Rejection):
    """Files that cannot run, with every reason that was found."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__("\n".join(map(str, self.findings)))
